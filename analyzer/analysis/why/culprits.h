/* Picks, for each stack, the one function that its CPU time is best said to be in.
 *
 * Naming leaves would scatter a cause: a rehash shows as some hashing, some malloc and some memcpy.
 * Naming the root would say nothing. The culprit is the outermost function that behaves as one
 * thing, which is to say that slow intervals run more of all of it, and not just of one callee. */
#pragma once

#include "analysis/why/why_groups.h"

struct culprit_evidence {
    const struct profile *profile;
    const struct weight *stacks[GROUP_COUNT]; /* by stack id: CPU time in all of the group */
    size_t interval_counts[GROUP_COUNT];
    const uint32_t *slow_counts; /* by function id: the slow intervals in which it was sampled */
};

struct culprit {
    uint32_t function;
    bool inherited; /* it does nearly all the work of a caller that was the culprit first */
};

/* By stack id, for the caller to free. */
struct culprit *culprits_find(const struct culprit_evidence *evidence);
