/* The two groups of intervals that `why` compares. */
#pragma once

#include "analysis/why/why.h"

enum group { GROUP_SLOW, GROUP_TYPICAL, GROUP_COUNT };

struct why_groups {
    struct index_list members[GROUP_COUNT]; /* instances, by start time */
    double mean_ns[GROUP_COUNT];
    int64_t spread_ns; /* from the shortest typical interval to the longest */
    bool slow_are_slowest;
};

/* Ranks the closed intervals of `why->subject` that start in the selection. Also fills in what
 * `why` says about counts and durations. */
struct why_groups why_groups_pick(const struct selection *selection, const struct selector *slow,
                                  struct why *why);
void why_groups_free(struct why_groups *groups);
