/* How evenly each row's time is spread over ranks, processes or threads: the columns of --by. */
#pragma once

#include "analysis/fold.h"
#include "analysis/nesting.h"
#include "views/view.h"

/* For self time, and then for total time. */
enum { SPREAD_COLUMN_COUNT = 12 };

struct spread_of_time {
    int64_t lowest_ns, mean_ns, highest_ns;
    uint32_t lowest_thread, highest_thread; /* a thread of the group that has it */
};

struct spread {
    struct spread_of_time self, total;
};

/* The groups are all recorded ranks, or the processes or threads with anything in the selection.
 * One that has no time in a row counts as zero for it. */
struct spreads {
    struct spread *items;
    size_t group_count;
};

/* By function id. */
struct spreads spread_functions(const struct selection *selection,
                                const struct view_request *request);
/* By place among the rows of a call tree, which are in depth-first order. */
struct spreads spread_tree(const struct selection *selection, const struct view_request *request,
                           const struct table *tree);
/* By timer id. Deltas and probes have none. */
struct spreads spread_timers(const struct selection *selection, const struct view_request *request,
                             const struct nesting *nesting);

/* Sets the columns from `first` on, which the view has left zeroed. People see one of the two sets.
 */
void spread_set_columns(struct table *table, size_t first, const struct view_request *request,
                        bool shows_total);
/* `cells` begins at the first of those columns. */
void spread_fill(struct cell *cells, const struct spread *spread, const struct profile *profile,
                 enum view_by by);
/* Adds to the headline, and frees the spreads. */
void spread_finish(struct table *table, struct spreads *spreads, const struct view_request *request,
                   bool shows_total);
