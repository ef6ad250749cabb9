/* The memory and I/O of the processes that a filter keeps, in each column of a time axis.
 * A zeroed set of charts is empty and ready. */
#pragma once

#include "tui/widgets/activity.h"

enum resource_chart {
    CHART_RESIDENT, /* the highest sum in the column */
    CHART_READ,
    CHART_WRITTEN,
    CHART_GROWTH, /* of resident memory, leaving out what was given back */
    CHART_COUNT,
};

struct resource_charts {
    struct time_axis axis;
    uint64_t generation, filter_generation; /* that they were made for */
    ARRAY(int64_t) bytes;                   /* by chart, then by column */
};

void resource_charts_update(struct resource_charts *charts, const struct selection *selection,
                            struct time_axis axis, uint64_t filter_generation);
void resource_charts_free(struct resource_charts *charts);

/* One figure for each column. */
const int64_t *resource_charts_row(const struct resource_charts *charts, enum resource_chart chart);
int64_t resource_charts_peak(const struct resource_charts *charts, enum resource_chart chart);
/* Whether any process of the experiment has anything to show there. */
bool resource_charts_have(const struct profile *profile, enum resource_chart chart);
