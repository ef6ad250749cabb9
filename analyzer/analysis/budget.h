/* Divides threads' elapsed time among the states. */
#pragma once

#include "analysis/idleness.h"
#include "analysis/thread_time.h"

struct budget {
    int64_t ns[TIME_STATE_COUNT];
    int64_t idle_ns;    /* part of the blocked time */
    int64_t running_ns; /* by the spans, where there are any */
};

/* Adds a stretch of one thread. `idleness` may be NULL. */
void budget_add_stretch(struct budget *budget, const struct thread_time *time,
                        const struct idleness *idleness, uint32_t thread, int64_t start_ns,
                        int64_t stop_ns);
/* After the last stretch: makes user, kernel and unsampled time add up to the running time. */
void budget_settle(struct budget *budget);
int64_t budget_elapsed_ns(const struct budget *budget);
