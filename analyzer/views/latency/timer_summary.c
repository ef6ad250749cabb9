#include "views/latency/timer_summary.h"

#include <math.h>
#include <string.h>

#include "analysis/distribution.h"
#include "base/search.h"

/* Values are ranked as integers. This turns the bits of a double into one that sorts as the double
 * does, and back. */
static int64_t reorder(int64_t value, enum timer_units units)
{
    return units == UNITS_REAL && value < 0 ? value ^ INT64_MAX : value;
}

static double real_of(int64_t key, enum timer_units units)
{
    double real = (double)key;
    if (units == UNITS_REAL)
        memcpy(&real, &(int64_t){reorder(key, units)}, sizeof real);
    return real;
}

static struct cell finite_cell(double real)
{
    return isfinite(real) ? cell_real(real) : (struct cell){0};
}

/* A pass over the events, which begins as {subset}. */
struct event_pass {
    const struct event_subset *subset;
    size_t next;
    uint32_t index;
    int64_t key;
};

static inline bool pass_next(struct event_pass *pass)
{
    const struct event_subset *subset = pass->subset;
    size_t end = subset->indexes ? subset->count : subset->timer->events.count;
    while (!subset->indexes && pass->next < end && subset->groups[pass->next] == NO_ID)
        pass->next++;
    if (pass->next == end)
        return false;
    pass->index = subset->indexes ? subset->indexes[pass->next] : (uint32_t)pass->next;
    pass->key =
        reorder(profile_event_at(subset->timer, pass->index).value, subset->timer->record.units);
    pass->next++;
    return true;
}

struct key_range {
    int64_t lowest, highest;
};

static struct cell key_cell(int64_t key, enum timer_units units)
{
    return units == UNITS_REAL ? finite_cell(real_of(key, units)) : cell_integer(key);
}

/* A radix selection. Each pass counts the next digit of the keys that begin as a wanted one does,
 * and so learns one more digit of it. */
static void add_percentiles(struct timer_summary *summary, const struct event_subset *subset,
                            struct key_range range)
{
    enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS, WANTED = FIGURE_P999 - FIGURE_P50 + 1 };
    static const unsigned thousandths[WANTED] = {500, 900, 950, 990, 999};
    uint64_t found[WANTED] = {0}, width = (uint64_t)range.highest - (uint64_t)range.lowest;
    size_t ranks[WANTED];
    for (size_t i = 0; i < WANTED; i++)
        ranks[i] = distribution_rank(summary->count, thousandths[i]);
    int shift = width ? (63 - __builtin_clzll(width)) / DIGIT_BITS * DIGIT_BITS : -1;
    for (; shift >= 0; shift -= DIGIT_BITS) {
        size_t counts[WANTED][DIGITS] = {0};
        for (struct event_pass pass = {subset}; pass_next(&pass);) {
            uint64_t head = ((uint64_t)pass.key - (uint64_t)range.lowest) >> shift;
            for (size_t i = 0; i < WANTED; i++)
                if (head >> DIGIT_BITS == found[i])
                    counts[i][head % DIGITS]++;
        }
        for (size_t i = 0; i < WANTED; i++) {
            size_t digit = 0;
            while (ranks[i] >= counts[i][digit])
                ranks[i] -= counts[i][digit++];
            found[i] = found[i] << DIGIT_BITS | digit;
        }
    }
    for (size_t i = 0; i < WANTED; i++)
        summary->figures[FIGURE_P50 + i] =
            key_cell((int64_t)(found[i] + (uint64_t)range.lowest), subset->timer->record.units);
}

/* Returns the mean. */
static double add_sum_and_extremes(struct timer_summary *summary, const struct event_subset *subset,
                                   struct key_range *range)
{
    enum timer_units units = subset->timer->record.units;
    __int128 exact_sum = 0;
    long double real_sum = 0;
    *range = (struct key_range){INT64_MAX, INT64_MIN};
    for (struct event_pass pass = {subset}; pass_next(&pass);) {
        if (units == UNITS_REAL)
            real_sum += real_of(pass.key, units);
        else
            exact_sum += pass.key;
        if (pass.key > range->highest || range->lowest > range->highest)
            summary->greatest = pass.index;
        *range = (struct key_range){MIN(range->lowest, pass.key), MAX(range->highest, pass.key)};
    }
    bool is_exact = units != UNITS_REAL && exact_sum == (int64_t)exact_sum;
    double sum = (double)real_sum + (double)exact_sum, mean = sum / (double)summary->count;
    summary->figures[FIGURE_SUM] = is_exact ? cell_integer((int64_t)exact_sum) : finite_cell(sum);
    summary->figures[FIGURE_MEAN] = finite_cell(mean);
    summary->figures[FIGURE_MIN] = key_cell(range->lowest, units);
    summary->figures[FIGURE_MAX] = key_cell(range->highest, units);
    return mean;
}

static void add_spread(struct timer_summary *summary, const struct event_subset *subset,
                       struct key_range range, double mean)
{
    enum timer_units units = subset->timer->record.units;
    struct histogram_scale scale = histogram_scale_for(
        real_of(range.lowest, units), real_of(range.highest, units), TIMER_SUMMARY_BINS);
    double edges[TIMER_SUMMARY_BINS - 1], squares = 0;
    for (size_t bin = 0; bin < COUNT_OF(edges); bin++)
        edges[bin] = histogram_edge(&scale, bin + 1);
    size_t edge_count = scale.lowest == scale.highest ? 0 : COUNT_OF(edges);
    for (struct event_pass pass = {subset}; pass_next(&pass);) {
        double real = real_of(pass.key, units);
        squares += (real - mean) * (real - mean);
        summary->bins[search_first(bin, edge_count, real < edges[bin])]++;
    }
    summary->logarithmic = scale.logarithmic;
    summary->figures[FIGURE_STDDEV] = finite_cell(sqrt(squares / (double)summary->count));
}

struct timer_summary timer_summary_of(const struct event_subset *subset)
{
    struct timer_summary summary = {.count = subset->count};
    struct key_range range;
    double mean = add_sum_and_extremes(&summary, subset, &range);
    add_spread(&summary, subset, range, mean);
    add_percentiles(&summary, subset, range);
    for (size_t i = 0; i < FIGURE_COUNT; i++)
        summary.figures[i] = cell_in_units(summary.figures[i], subset->timer->record.units);
    return summary;
}
