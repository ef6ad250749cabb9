/* The durations of `why` as a chart, which is finer and shorter than the printed table of them. */
#pragma once

#include "tui/terminal/pen.h"
#include "views/view.h"

enum { WHY_CHART_LEAST_ROWS = 2, WHY_CHART_MOST_ROWS = 5 };

/* Builds what the view does, with the chart's numbers in place of that table. */
bool why_chart_build(const struct selection *selection, const struct view_request *request,
                     struct table *table, struct error *error);
bool why_chart_is_in(const struct table *table);
void why_chart_draw(const struct table *table, struct rect area);
