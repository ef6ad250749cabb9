/* Inside this folder: adds what has a time (samples, spans, events) and keeps it in time order. */
#pragma once

#include "profile/loader.h"

void time_order_reserve_samples(struct profile_samples *samples, size_t more);
/* `state` may include STATE_CARRIED_OVER. */
void time_order_add_state(struct profile *profile, uint32_t thread, int64_t time_ns,
                          unsigned state);
void time_order_place_wait(struct profile *profile, uint32_t thread, int64_t time_ns,
                           uint32_t stack);
/* Also takes the stretches of paused timers, and joins them to their totals. */
void time_order_add_event(struct profile *profile, uint32_t timer, struct profile_event event);

/* Sorts in the samples and events that were added since the last call. */
void time_order_settle(struct profile *profile);
void time_order_free(struct profile *profile);
