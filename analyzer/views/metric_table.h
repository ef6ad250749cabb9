/* What view_build does to the table of any view that takes a metric. Such a view is written for
 * time: each of its durations, changes and errors is in fact an amount of the chosen metric. */
#pragma once

#include "views/view.h"

/* Whether a figure counts as an estimate. Below a twentieth, they move it less than sampling does.
 */
static inline bool metric_table_is_estimate(int64_t estimated, int64_t whole)
{
    return whole && estimated > whole / 20;
}

/* Sets ROW_ESTIMATED where a row's self or total figure is one. */
void metric_table_mark_estimates(struct table *table, const struct view *view,
                                 const struct selection *selection,
                                 const struct view_request *request);
/* Gives the amounts the metric's unit. If that is no time, keys end in `value` and not in `ns`. */
void metric_table_set_unit(struct table *table, const struct profile *profile, enum metric metric);
