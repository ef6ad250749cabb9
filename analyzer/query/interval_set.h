/* Sets of time: sorted, disjoint, half-open intervals. A zeroed set is empty and ready. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"

struct interval {
    int64_t start_ns, stop_ns;
};

struct interval_set {
    ARRAY_OF(struct interval);
    bool unsettled;
    size_t settled_count; /* while it is unsettled: so many at its start are in order */
};

/* Takes intervals in any order; call interval_set_settle before reading the set.
 * Those that come by start time are merged at once and need no sorting. */
void interval_set_add(struct interval_set *set, int64_t start_ns, int64_t stop_ns);
void interval_set_settle(struct interval_set *set);
void interval_set_free(struct interval_set *set);

/* The index of the first interval that stops after `time_ns`, or the count. */
size_t interval_set_seek(const struct interval_set *set, int64_t time_ns);
/* How much of [start_ns, stop_ns) the set covers. */
int64_t interval_set_overlap_ns(const struct interval_set *set, int64_t start_ns, int64_t stop_ns);

/* Each changes `set` in place. The whole of time is [0, INT64_MAX). */
void interval_set_unite(struct interval_set *set, const struct interval_set *other);
void interval_set_intersect(struct interval_set *set, const struct interval_set *other);
void interval_set_complement(struct interval_set *set);
