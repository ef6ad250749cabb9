/* Inside this folder: adds what is known about waits to the threads' spans, and estimates the rest
 * from it. hotspan-latency(7) describes the estimates. */
#pragma once

#include "profile/loader.h"

/* For the wait that the thread was in at `time_ns`. The record's object is one of the profile's,
 * and its deadline counts from the experiment's zero. */
void waits_add_object(struct profile *profile, uint32_t thread, int64_t time_ns,
                      const struct wait_record *record, bool borrowed);
/* Of the waits that ended in that stretch, so much was spent awake and waiting for a CPU. */
void waits_add_latency(struct profile *profile, struct wake_latency latency);

/* The stack for time off the CPU that is put down to a sample with that stack; or STACK_EMPTY. */
uint32_t waits_estimate_from_sample(struct profile *profile, uint32_t stack);

/* Works on the spans that have changed in this refresh. Call it after time_order_settle. */
void waits_settle(struct profile *profile);
/* Names the new locks by their variables. */
void waits_name_locks(struct profile *profile, struct progress *progress);
void waits_free(struct profile *profile);
