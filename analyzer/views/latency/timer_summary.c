#include "views/latency/timer_summary.h"

#include <math.h>
#include <string.h>

#include "analysis/distribution.h"

/* Values are sorted as integers. This turns the bits of a double into one that sorts as the double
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

static void add_order_statistics(struct timer_summary *summary, const int64_t *keys,
                                 enum timer_units units)
{
    static const unsigned thousandths[] = {
        [FIGURE_MIN] = 0,   [FIGURE_P50] = 500,  [FIGURE_P90] = 900, [FIGURE_P95] = 950,
        [FIGURE_P99] = 990, [FIGURE_P999] = 999, [FIGURE_MAX] = 1000};
    for (enum timer_figure figure = FIGURE_MIN; figure <= FIGURE_MAX; figure++) {
        int64_t key = keys[distribution_rank(summary->count, thousandths[figure])];
        if (figure != FIGURE_MEAN)
            summary->figures[figure] =
                units == UNITS_REAL ? finite_cell(real_of(key, units)) : cell_integer(key);
    }
}

static void add_moments(struct timer_summary *summary, const int64_t *keys, enum timer_units units)
{
    __int128 exact_sum = 0;
    long double real_sum = 0;
    for (size_t i = 0; i < summary->count; i++) {
        if (units == UNITS_REAL)
            real_sum += real_of(keys[i], units);
        else
            exact_sum += keys[i];
    }
    bool is_exact = units != UNITS_REAL && exact_sum == (int64_t)exact_sum;
    double sum = (double)real_sum + (double)exact_sum, mean = sum / (double)summary->count;

    double squares = 0;
    for (size_t i = 0; i < summary->count; i++) {
        double deviation = real_of(keys[i], units) - mean;
        squares += deviation * deviation;
    }
    summary->figures[FIGURE_SUM] = is_exact ? cell_integer((int64_t)exact_sum) : finite_cell(sum);
    summary->figures[FIGURE_MEAN] = finite_cell(mean);
    summary->figures[FIGURE_STDDEV] = finite_cell(sqrt(squares / (double)summary->count));
}

static void add_histogram(struct timer_summary *summary, const int64_t *keys,
                          enum timer_units units)
{
    size_t count = summary->count, next = 0;
    struct histogram_scale scale = histogram_scale_for(
        real_of(keys[0], units), real_of(keys[count - 1], units), TIMER_SUMMARY_BINS);
    summary->logarithmic = scale.logarithmic;
    for (size_t bin = 0; bin < TIMER_SUMMARY_BINS; bin++) {
        size_t first = next;
        double edge = histogram_edge(&scale, bin + 1);
        bool takes_all = bin + 1 == TIMER_SUMMARY_BINS || scale.lowest == scale.highest;
        while (next < count && (takes_all || real_of(keys[next], units) < edge))
            next++;
        summary->bins[bin] = next - first;
    }
}

struct timer_summary timer_summary_of(const struct profile_timer *timer, const uint32_t *events,
                                      size_t count)
{
    enum timer_units units = timer->record.units;
    int64_t *keys = memory_resize(NULL, count, sizeof *keys);
    size_t greatest = 0;
    for (size_t i = 0; i < count; i++) {
        keys[i] = reorder(timer->events.items[events[i]].value, units);
        greatest = keys[i] > keys[greatest] ? i : greatest;
    }
    distribution_sort(keys, count);

    struct timer_summary summary = {.count = count, .greatest = events[greatest]};
    add_order_statistics(&summary, keys, units);
    add_moments(&summary, keys, units);
    add_histogram(&summary, keys, units);
    for (size_t i = 0; i < FIGURE_COUNT; i++)
        summary.figures[i] = cell_in_units(summary.figures[i], units);
    free(keys);
    return summary;
}
