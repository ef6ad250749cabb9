/* Exact order statistics and histograms of many values. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Takes time in proportion to the count, whatever the values. */
void distribution_sort(int64_t *values, size_t count);

/* The index, among `count` sorted values, of the least one that so many thousandths of them do not
 * exceed. It is always a value that occurred. */
static inline size_t distribution_rank(size_t count, unsigned thousandths)
{
    size_t rank = (count * thousandths + 999) / 1000;
    return rank ? rank - 1 : 0;
}

/* Bins from `lowest` to `highest`: of equal width, or of equal ratio where the range is wide. */
struct histogram_scale {
    double lowest, highest;
    size_t bin_count;
    bool logarithmic;
};

struct histogram_scale histogram_scale_for(double lowest, double highest, size_t bin_count);
/* Where a bin begins; with `bin_count`, where the last ends. */
double histogram_edge(const struct histogram_scale *scale, size_t bin);
size_t histogram_bin(const struct histogram_scale *scale, double value);
