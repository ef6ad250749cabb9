/* Each change between two readings is spread evenly over the time between them. Resident memory is
 * the running sum of all processes' changes, kept in steps finer than a column, so that processes
 * that follow one another within a column are not added together. */
#include "tui/widgets/resource_charts.h"

#include <math.h>

#include "base/quantity.h"
#include "base/search.h"

enum { STEPS_PER_COLUMN = 16 };

struct chart_sums {
    double origin_ns, step_ns;
    size_t steps;
    double resident_before; /* the axis begins */
    double *changes;        /* by chart, then by step */
};

static void spread(struct chart_sums *sums, enum resource_chart chart, int64_t start_ns,
                   int64_t stop_ns, int64_t bytes)
{
    double from = ((double)start_ns - sums->origin_ns) / sums->step_ns;
    double to = MAX(((double)stop_ns - sums->origin_ns) / sums->step_ns, from + 1e-3);
    if (!bytes || to <= from || from >= (double)sums->steps)
        return;
    double per_step = (double)bytes / (to - from);
    if (chart == CHART_RESIDENT && from < 0)
        sums->resident_before += per_step * (MIN(to, 0) - from);
    for (size_t step = (size_t)MAX(from, 0); step < sums->steps && (double)step < to; step++)
        sums->changes[chart * sums->steps + step] +=
            per_step * (MIN(to, (double)step + 1) - MAX(from, (double)step));
}

static int64_t resident_after(const struct profile_reading *reading)
{
    return reading->flags & PROCESS_ENDED ? 0 : MAX(reading->figures[PROCESS_RESIDENT], 0);
}

static void add_process(struct chart_sums *sums, const struct profile_process *process,
                        struct time_axis axis)
{
    const struct profile_reading *readings = process->readings.items;
    size_t first = search_first(i, process->readings.count, readings[i].time_ns >= axis.origin_ns);
    if (first)
        sums->resident_before += (double)resident_after(&readings[first - 1]);
    for (size_t i = first; i < process->readings.count; i++) {
        const struct profile_reading *reading = &readings[i];
        struct profile_reading before =
            i ? reading[-1] : (struct profile_reading){reading->time_ns};
        if (before.time_ns >= time_axis_time(axis, axis.columns))
            return;
        bool sudden = reading->flags & (PROCESS_ENDED | PROCESS_AFTER_GAP);
        int64_t change = resident_after(reading) - resident_after(&before);
        spread(sums, CHART_RESIDENT, sudden ? reading->time_ns : before.time_ns, reading->time_ns,
               change);
        if (!sudden && before.figures[PROCESS_RESIDENT] > 0)
            spread(sums, CHART_GROWTH, before.time_ns, reading->time_ns, MAX(change, 0));
        spread(sums, CHART_READ, before.time_ns, reading->time_ns,
               profile_reading_growth(&before, reading, PROCESS_READ));
        spread(sums, CHART_WRITTEN, before.time_ns, reading->time_ns,
               profile_reading_growth(&before, reading, PROCESS_WRITTEN));
    }
}

static void fill_columns(struct resource_charts *charts, const struct chart_sums *sums,
                         int64_t end_ns)
{
    size_t columns = (size_t)charts->axis.columns;
    array_resize(&charts->bytes, CHART_COUNT * columns);
    for (enum resource_chart chart = 0; chart < CHART_COUNT; chart++) {
        const double *change = sums->changes + chart * sums->steps;
        double level = sums->resident_before;
        for (size_t column = 0; column < columns; column++) {
            level = chart == CHART_RESIDENT ? level : 0;
            double highest = level;
            for (int step = 0; step < STEPS_PER_COLUMN; step++) {
                level += *change++;
                highest = MAX(highest, level);
            }
            bool recorded = time_axis_time(charts->axis, (int)column) < end_ns;
            charts->bytes.items[chart * columns + column] =
                recorded ? llround(MIN(MAX(highest, 0), (double)QUANTITY_MAX_NS)) : 0;
        }
    }
}

void resource_charts_update(struct resource_charts *charts, const struct selection *selection,
                            struct time_axis axis, uint64_t filter_generation)
{
    const struct profile *profile = selection->profile;
    if (charts->generation == profile->generation &&
        charts->filter_generation == filter_generation &&
        charts->axis.origin_ns == axis.origin_ns && charts->axis.column_ns == axis.column_ns &&
        charts->axis.columns == axis.columns)
        return;
    charts->axis = axis;
    charts->generation = profile->generation;
    charts->filter_generation = filter_generation;
    struct chart_sums sums = {(double)axis.origin_ns, (double)axis.column_ns / STEPS_PER_COLUMN,
                              (size_t)axis.columns * STEPS_PER_COLUMN};
    sums.changes = memory_zeroed(CHART_COUNT * sums.steps, sizeof *sums.changes);
    bool *kept = selection_processes(selection);
    for (size_t id = 0; id < profile->processes.count; id++)
        if (kept[id])
            add_process(&sums, &profile->processes.items[id], axis);
    fill_columns(charts, &sums, profile->duration_ns);
    free(kept);
    free(sums.changes);
}

void resource_charts_free(struct resource_charts *charts)
{
    array_free(&charts->bytes);
}

const int64_t *resource_charts_row(const struct resource_charts *charts, enum resource_chart chart)
{
    return charts->bytes.items + chart * (size_t)charts->axis.columns;
}

int64_t resource_charts_peak(const struct resource_charts *charts, enum resource_chart chart)
{
    int64_t peak = 0;
    for (int column = 0; column < charts->axis.columns; column++)
        peak = MAX(peak, resource_charts_row(charts, chart)[column]);
    return peak;
}

bool resource_charts_have(const struct profile *profile, enum resource_chart chart)
{
    enum process_figure figure = chart == CHART_READ      ? PROCESS_READ
                                 : chart == CHART_WRITTEN ? PROCESS_WRITTEN
                                                          : PROCESS_RESIDENT;
    /* The last reading of a brief process may be empty. */
    array_each (process, &profile->processes)
        for (size_t i = process->readings.count - MIN(process->readings.count, 2);
             i < process->readings.count; i++)
            if (process->readings.items[i].figures[figure] > 0)
                return true;
    return false;
}
