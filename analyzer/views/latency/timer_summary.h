/* The distribution of some events of one timer, delta or probe, as cells in its units. */
#pragma once

#include "profile/profile.h"
#include "views/table.h"

enum { TIMER_SUMMARY_BINS = 16 };

enum timer_figure {
    FIGURE_SUM,
    FIGURE_MIN,
    FIGURE_MEAN,
    FIGURE_P50,
    FIGURE_P90,
    FIGURE_P95,
    FIGURE_P99,
    FIGURE_P999,
    FIGURE_MAX,
    FIGURE_STDDEV,
    FIGURE_COUNT,
};

struct timer_summary {
    size_t count;
    struct cell figures[FIGURE_COUNT];
    uint64_t bins[TIMER_SUMMARY_BINS]; /* from the least value to the greatest */
    bool logarithmic;
    uint32_t greatest; /* the first event with the greatest value */
};

/* At least one event of a timer: those at `indexes`, in order, or if that is NULL those whose entry
 * in `groups` is not NO_ID. */
struct event_subset {
    const struct profile_timer *timer;
    const uint32_t *indexes;
    const uint32_t *groups;
    size_t count;
};

/* It goes through the events a few times, and needs no memory for each. */
struct timer_summary timer_summary_of(const struct event_subset *subset);
