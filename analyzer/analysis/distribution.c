#include "analysis/distribution.h"

#include <math.h>
#include <string.h>

#include "base/array.h"
#include "base/times.h"

enum { DIGIT_BITS = 11, DIGIT_COUNT = 1 << DIGIT_BITS, FEW_VALUES = 256, WIDE_RATIO = 20 };

static size_t digit_of(int64_t value, int64_t lowest, unsigned shift)
{
    return ((uint64_t)value - (uint64_t)lowest) >> shift & (DIGIT_COUNT - 1);
}

static void sort_by_digit(const int64_t *from, int64_t *to, size_t count, int64_t lowest,
                          unsigned shift)
{
    size_t next[DIGIT_COUNT + 1] = {0};
    for (size_t i = 0; i < count; i++)
        next[digit_of(from[i], lowest, shift) + 1]++;
    for (size_t digit = 1; digit < DIGIT_COUNT; digit++)
        next[digit] += next[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[next[digit_of(from[i], lowest, shift)]++] = from[i];
}

void distribution_sort(int64_t *values, size_t count)
{
    if (count < FEW_VALUES) {
        if (count > 1)
            qsort(values, count, sizeof *values, times_compare);
        return;
    }
    int64_t lowest = values[0], highest = values[0];
    for (size_t i = 1; i < count; i++) {
        lowest = MIN(lowest, values[i]);
        highest = MAX(highest, values[i]);
    }
    uint64_t range = (uint64_t)highest - (uint64_t)lowest;
    int64_t *spare = memory_resize(NULL, count, sizeof *spare), *from = values;
    for (unsigned shift = 0; shift < 64 && range >> shift; shift += DIGIT_BITS) {
        int64_t *to = from == values ? spare : values;
        sort_by_digit(from, to, count, lowest, shift);
        from = to;
    }
    if (from != values)
        memcpy(values, from, count * sizeof *values);
    free(spare);
}

struct histogram_scale histogram_scale_for(double lowest, double highest, size_t bin_count)
{
    return (struct histogram_scale){lowest, highest, bin_count,
                                    .logarithmic = lowest > 0 && highest > WIDE_RATIO * lowest};
}

double histogram_edge(const struct histogram_scale *scale, size_t bin)
{
    double part = (double)bin / (double)scale->bin_count;
    if (bin == scale->bin_count)
        return scale->highest;
    return scale->logarithmic ? scale->lowest * pow(scale->highest / scale->lowest, part)
                              : scale->lowest + (scale->highest - scale->lowest) * part;
}

size_t histogram_bin(const struct histogram_scale *scale, double value)
{
    double part = scale->logarithmic
                      ? log(value / scale->lowest) / log(scale->highest / scale->lowest)
                      : (value - scale->lowest) / (scale->highest - scale->lowest);
    if (!(part > 0))
        return 0;
    return (size_t)fmin(part * (double)scale->bin_count, (double)(scale->bin_count - 1));
}
