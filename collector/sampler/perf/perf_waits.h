/* Where threads wait. With privilege the kernel captures a stack at every switch. Without, and for
 * whatever that missed, a blocked thread's stack is read through /proc while it stands still.
 *
 * A wait is looked at for certain once it is mature. The younger ones are mostly over before anyone
 * could look, so they are sampled, as often as a budget allows. If the mature ones outrun their own
 * budget, the age of maturity rises until they fit. */
#pragma once

#include "base/clock.h"
#include "base/string_pool.h"
#include "sampler/perf/cost_budget.h"
#include "sampler/perf/perf_tasks.h"

struct perf_waits {
    /* A look finds whichever wait its thread is in by then, whose switch may not have been read.
     * So what it saw is kept until the next drain. */
    ARRAY(struct pending_wait) seen;
    ARRAY(struct frame_record) frames;
    struct string_pool names;
    struct cost_budget young_budget, mature_budget;
    int64_t mature_ns;
    size_t young_count; /* at the last look */
    unsigned short random_state[3];
    int64_t rest_until_ns; /* the exact stacks are off, since they came too fast */
    bool eager;            /* the young budget is still its first allowance */
    bool hidden_noticed;
};

struct perf_waits perf_waits_begin(int64_t now_ns);
void perf_waits_free(struct perf_waits *waits);

/* Writes the exact stack, if `ring` has one, of a thread that has just left its CPU. */
void perf_waits_on_switch(struct perf_waits *waits, struct perf_tasks *tasks,
                          struct perf_ring *ring, struct ledger_thread *thread, int64_t time_ns);
/* Looks at the threads that have blocked or woken lately. Call it with the rings just drained. */
void perf_waits_look(struct perf_waits *waits, struct perf_tasks *tasks, int64_t drained_ns);
/* Writes what the last look saw, once the records of that time have been read. */
void perf_waits_write_seen(struct perf_waits *waits, struct perf_tasks *tasks);
/* How soon to look again, so that a wait of 10 ms is found while it lasts. */
int64_t perf_waits_interval_ns(const struct perf_waits *waits, const struct perf_tasks *tasks);
