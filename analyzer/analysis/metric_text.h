/* How a metric and its values read in a sentence. */
#pragma once

#include "base/quantity.h"
#include "profile/profile.h"

/* `12.3 ms`, `1.50 MiB` or `26,380` */
static inline struct quantity_text metric_value_text(const struct profile *profile,
                                                     enum metric metric, int64_t value)
{
    enum timer_units units = profile->metrics.items[metric].units;
    return (units == UNITS_NANOSECONDS ? quantity_duration
            : units == UNITS_BYTES     ? quantity_size
                                       : quantity_count)(value);
}

/* `CPU time`, `wall time` or `page-faults`; it may be outside text. */
static inline const char *metric_title(const struct profile *profile, enum metric metric)
{
    return metric == METRIC_CPU    ? "CPU time"
           : metric == METRIC_WALL ? "wall time"
                                   : profile->metrics.items[metric].record.name;
}
