/* Sums of times that a crafted experiment could otherwise make overflow. */
#pragma once

#include <stdint.h>

static inline int64_t saturating_sum(int64_t first, int64_t second)
{
    int64_t sum;
    if (__builtin_add_overflow(first, second, &sum))
        return second > 0 ? INT64_MAX : INT64_MIN;
    return sum;
}

static inline void saturating_add(int64_t *sum, int64_t more)
{
    *sum = saturating_sum(*sum, more);
}
