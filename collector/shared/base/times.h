/* Ordering times and durations. */
#pragma once

#include <stdint.h>
#include <stdlib.h>

#include "base/array.h"

/* For sorting int64_t. */
static inline int times_compare(const void *first, const void *second)
{
    return COMPARE(*(const int64_t *)first, *(const int64_t *)second);
}

/* Sorts them. `count` is at least 1. */
static inline int64_t times_median(int64_t *times_ns, size_t count)
{
    qsort(times_ns, count, sizeof *times_ns, times_compare);
    return times_ns[count / 2];
}
