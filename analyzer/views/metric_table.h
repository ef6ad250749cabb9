/* What view_build does to the table of any view that takes a metric. Such a view is written for
 * time: each of its durations, changes and errors is in fact an amount of the chosen metric. */
#pragma once

#include "views/view.h"

/* Sets ROW_ESTIMATED where estimates are a notable part of a row's self or total figure. */
void metric_table_mark_estimates(struct table *table, const struct view *view,
                                 const struct selection *selection,
                                 const struct view_request *request);
/* Gives the amounts the metric's unit. If that is no time, keys end in `value` and not in `ns`. */
void metric_table_set_unit(struct table *table, const struct profile_metric *metric);
