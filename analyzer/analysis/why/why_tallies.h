/* The time that each candidate cause took in each interval of the two groups, summed up. */
#pragma once

#include "analysis/statistics.h"
#include "analysis/why/why_groups.h"

struct tally {
    struct why_cause cause; /* named and placed, with its counts; the rest is not yet filled in */
    struct moments ns[GROUP_COUNT];
};

struct why_tallies {
    ARRAY_OF(struct tally);
    uint64_t slow_samples;
    bool many_threads;
};

/* The tallies are the caller's to free with array_free, and their causes' paths too.
 * Returns false, with none, if it was interrupted. */
bool why_tallies_count(const struct selection *selection, const struct instances *subject,
                       const struct why_groups *groups, struct progress *progress,
                       struct why_tallies *tallies);

/* Whether its time is estimated from samples, rather than measured or left over. */
static inline bool tally_is_sampled(const struct tally *tally)
{
    return tally->cause.state == TIME_USER || tally->cause.state == TIME_KERNEL;
}
