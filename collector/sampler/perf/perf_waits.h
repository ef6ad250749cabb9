/* Where threads wait. With privilege the kernel captures a stack at every switch. Without, and for
 * whatever that missed, a blocked thread's stack is read through /proc while it stands still. */
#pragma once

#include "base/clock.h"
#include "sampler/perf/perf_tasks.h"

struct perf_waits {
    ARRAY(uint64_t) peeked; /* how far each ring of PERF_ROLE_TASKS has been searched */
    int64_t rest_until_ns;  /* the exact stacks are off, since they came too fast */
    bool hidden_noticed;
};

void perf_waits_free(struct perf_waits *waits);

/* Writes the exact stack, if there is one, of a thread that has just left the `place`th CPU. */
void perf_waits_on_switch(struct perf_waits *waits, struct perf_tasks *tasks, size_t place,
                          struct ledger_thread *thread, int64_t time_ns);
/* Looks at the threads that are blocked and have no stack. Call it with the rings just drained. */
void perf_waits_look(struct perf_waits *waits, struct perf_tasks *tasks, int64_t drained_ns);
/* How soon to look again, so that a wait of 10 ms is found while it lasts. */
int64_t perf_waits_interval_ns(const struct perf_tasks *tasks);
