/* Tells a thread that was preempted at its sample from one that ran on for a while.
 *
 * Even the first kind leaves its CPU only once the kernel has copied its stack and woken the
 * reader. That takes from ten to a hundred microseconds, depending on the machine and its load.
 * Those delays lie close together, while the others spread over milliseconds. So the limit is a
 * multiple of the lower quartile of the recent delays. */
#pragma once

#include <stdbool.h>
#include <sys/param.h>

#include "base/clock.h"

#define LEAST_DELAY_LIMIT_NS (50 * NS_PER_US)
#define MOST_DELAY_LIMIT_NS (250 * NS_PER_US)

/* A zeroed one is ready. */
struct delay_limit {
    int64_t limit_ns;
};

/* Whether a delay is within the limit, which learns from it. */
static inline bool delay_limit_admits(struct delay_limit *limit, int64_t delay_ns)
{
    enum { QUARTILES_PER_LIMIT = 2, STEPS = 32 };
    if (delay_ns > MOST_DELAY_LIMIT_NS)
        return false;
    int64_t step_ns = limit->limit_ns / STEPS;
    limit->limit_ns += delay_ns * QUARTILES_PER_LIMIT > limit->limit_ns ? step_ns : -3 * step_ns;
    limit->limit_ns = MIN(MAX(limit->limit_ns, LEAST_DELAY_LIMIT_NS), MOST_DELAY_LIMIT_NS);
    return delay_ns <= limit->limit_ns;
}
