#include "tui/widgets/activity.h"

#include <string.h>

#include "analysis/fold.h"
#include "base/clock.h"

struct time_axis time_axis_over(int64_t start_ns, int64_t span_ns, int columns)
{
    columns = MAX(columns, 1);
    int64_t column_ns = (MAX(span_ns, 1) - 1) / columns + 1, grain_ns = 1;
    while (column_ns / grain_ns >= 1000)
        grain_ns *= 10;
    if (column_ns < INT64_MAX - grain_ns)
        column_ns = (column_ns + grain_ns - 1) / grain_ns * grain_ns;
    return (struct time_axis){start_ns / grain_ns * grain_ns, column_ns, columns};
}

struct time_axis time_axis_whole(const struct profile *profile, int columns)
{
    int64_t span_ns = MAX(profile->duration_ns, 1);
    if (profile->recording) {
        span_ns = 10 * NS_PER_SECOND;
        while (span_ns <= profile->duration_ns && span_ns < INT64_MAX / 2)
            span_ns += span_ns / 3;
    }
    return time_axis_over(0, span_ns, columns);
}

int64_t time_axis_time(struct time_axis axis, int column)
{
    int64_t time_ns;
    if (__builtin_mul_overflow(axis.column_ns, column, &time_ns) ||
        __builtin_add_overflow(time_ns, axis.origin_ns, &time_ns))
        return column < 0 ? 0 : INT64_MAX;
    return time_ns;
}

int time_axis_column(struct time_axis axis, int64_t time_ns)
{
    if (time_ns < axis.origin_ns)
        return -1;
    return (int)MIN((time_ns - axis.origin_ns) / axis.column_ns, axis.columns);
}

void activity_free(struct activity *activity)
{
    array_free(&activity->threads);
    array_free(&activity->group);
    array_free(&activity->cells);
}

static struct activity_cell *row_cells(const struct activity *activity, size_t row)
{
    return activity->cells.items + row * (size_t)activity->request.axis.columns;
}

const struct activity_cell *activity_row(const struct activity *activity, size_t row)
{
    return row_cells(activity, row);
}

int64_t activity_peak_ns(const struct activity *activity, size_t row)
{
    int64_t peak_ns = 0;
    for (int column = 0; column < activity->request.axis.columns; column++)
        peak_ns = MAX(peak_ns, row_cells(activity, row)[column].cpu_ns);
    return peak_ns;
}

int64_t activity_scale_ns(const struct activity *activity)
{
    int64_t peak_ns = activity_peak_ns(activity, ACTIVITY_ALL);
    return MAX(peak_ns, activity->request.axis.column_ns / 10);
}

/* A damaged experiment may hold weights whose sum overflows. */
static void add_ns(int64_t *sum, int64_t ns)
{
    *sum = (int64_t)((uint64_t)*sum + (uint64_t)ns);
}

/* Close up, a column holds so few samples that one more or less would make the chart ragged. */
static bool is_close_up(const struct activity *activity, const struct profile *profile)
{
    return activity->request.axis.column_ns / 16 < profile->period_ns;
}

struct activity_tally {
    struct activity *activity;
    const struct selection *selection;
    const bool *holding;  /* by stack, or NULL */
    const uint32_t *rows; /* by thread; 0 for one that has none */
};

static inline void add_to_cell(struct activity_cell *cell, int64_t ns, bool kept, bool in_kernel)
{
    add_ns(&cell->cpu_ns, ns);
    add_ns(&cell->kept_ns, ns & -(int64_t)kept); /* as a branch, it would often be mispredicted */
    add_ns(&cell->kept_kernel_ns, kept && in_kernel ? ns : 0);
}

static inline void add_to_column(const struct activity_tally *tally, size_t sample, int column,
                                 int64_t ns)
{
    const struct profile *profile = tally->selection->profile;
    uint32_t stack = profile->samples.stack[sample];
    uint32_t row = tally->rows[profile->samples.thread[sample]];
    bool kept = selection_keeps(tally->selection, sample);
    add_to_cell(row_cells(tally->activity, ACTIVITY_ALL) + column, ns, kept, false);
    if (tally->holding && tally->holding[stack])
        add_to_cell(row_cells(tally->activity, ACTIVITY_FUNCTION) + column, ns, kept, false);
    if (row)
        add_to_cell(row_cells(tally->activity, row) + column, ns, kept,
                    profile->stack_marks.items[stack] & MARK_KERNEL);
    if (row >= ACTIVITY_FIRST_THREAD && profile->stack_marks.items[stack] & MARK_MPI)
        add_ns(&row_cells(tally->activity, row)[column].mpi_ns, ns);
}

/* The strip is redrawn at every change of filter, and needs neither stacks nor threads. */
static struct activity_cell sum_of(const struct selection *selection, size_t sample, size_t end)
{
    const struct profile *profile = selection->profile;
    struct activity_cell sum = {0};
    for (; sample < end; sample++)
        add_to_cell(&sum, profile->weights.items[profile->samples.weight[sample]].value,
                    selection_keeps(selection, sample), false);
    return sum;
}

/* Shares a sample among the columns that its period reaches. */
static void spread_over_columns(const struct activity_tally *tally, size_t sample, int column,
                                int64_t ns)
{
    const struct profile *profile = tally->selection->profile;
    struct time_axis axis = tally->activity->request.axis;
    int64_t time_ns = profile->samples.time_ns[sample];
    for (; ns > 0 && ns <= profile->period_ns && column < axis.columns - 1; column++) {
        int64_t stop_ns = time_axis_time(axis, column + 1), part_ns = MIN(ns, stop_ns - time_ns);
        add_to_column(tally, sample, column, part_ns);
        ns -= part_ns;
        time_ns = stop_ns;
    }
    add_to_column(tally, sample, column, ns > profile->period_ns ? ns : MIN(ns, axis.column_ns));
}

static void add_samples(struct activity *activity, const struct selection *selection, int first)
{
    const struct profile *profile = selection->profile;
    const struct profile_samples *samples = &profile->samples;
    struct time_axis axis = activity->request.axis;
    uint32_t function = activity->request.function;
    bool *holding = function == NO_ID ? NULL : fold_stacks_holding(profile, function);
    uint32_t *rows = memory_zeroed(profile->threads.count, sizeof *rows);
    for (size_t i = 0; i < activity->threads.count; i++)
        rows[activity->threads.items[i]] = ACTIVITY_FIRST_THREAD + (uint32_t)i;

    array_each (thread, &activity->group)
        rows[*thread] = ACTIVITY_GROUP;

    const struct activity_tally tally = {activity, selection, holding, rows};
    bool close_up = is_close_up(activity, profile);
    size_t sample = profile_sample_at(profile, time_axis_time(axis, first));
    for (int column = first; column < axis.columns; column++) {
        size_t end = profile_sample_at(profile, time_axis_time(axis, column + 1));
        if (!close_up && !holding && !activity->threads.count && !activity->group.count) {
            row_cells(activity, ACTIVITY_ALL)[column] = sum_of(selection, sample, end);
            sample = end;
        }
        for (; sample < end; sample++) {
            int64_t ns = profile->weights.items[samples->weight[sample]].value;
            if (close_up)
                spread_over_columns(&tally, sample, column, ns);
            else
                add_to_column(&tally, sample, column, ns);
        }
    }
    free(rows);
    free(holding);
}

static void add_spans(struct activity *activity, const struct profile *profile, size_t index,
                      int column)
{
    const struct profile_thread *thread = &profile->threads.items[activity->threads.items[index]];
    struct activity_cell *cells = row_cells(activity, ACTIVITY_FIRST_THREAD + index);
    struct time_axis axis = activity->request.axis;
    int64_t left_ns = time_axis_time(axis, column), right_ns = time_axis_time(axis, column + 1);
    size_t span = profile_span_at(thread, left_ns);
    while (span < thread->spans.count && column < axis.columns) {
        const struct profile_span *here = &thread->spans.items[span];
        int64_t end_ns = profile_span_end_ns(profile, thread, span);
        int64_t start_ns = MAX(here->start_ns, left_ns), stop_ns = MIN(end_ns, right_ns);
        if (stop_ns > start_ns && here->state <= THREAD_BLOCKED)
            cells[column].state_ns[here->state] += stop_ns - start_ns;
        if (stop_ns > start_ns && profile->stack_marks.items[here->stack] & MARK_MPI &&
            thread->mpi_role != MPI_ROLE_BACKGROUND)
            add_ns(&cells[column].mpi_ns, stop_ns - start_ns);
        if (end_ns <= right_ns) {
            span++;
        } else {
            left_ns = right_ns;
            right_ns = time_axis_time(axis, ++column + 1);
        }
    }
}

static bool same_ids(const uint32_t *first, const uint32_t *second, size_t count)
{
    return !count || memcmp(first, second, count * sizeof *first) == 0;
}

static bool asks_the_same(const struct activity *activity, const struct activity_request *request)
{
    const struct activity_request *former = &activity->request;
    return activity->cells.count && former->filter_generation == request->filter_generation &&
           former->function == request->function && former->axis.columns == request->axis.columns &&
           former->axis.origin_ns == request->axis.origin_ns &&
           former->axis.column_ns == request->axis.column_ns &&
           activity->threads.count == request->thread_count &&
           same_ids(activity->threads.items, request->threads, request->thread_count) &&
           activity->group.count == request->group_count &&
           same_ids(activity->group.items, request->group, request->group_count);
}

/* The first column that no longer holds. */
static int first_stale_column(const struct activity *activity, const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    if (activity->generation == profile->generation)
        return activity->request.axis.columns;
    if (is_close_up(activity, profile))
        return 0;
    int64_t from_ns = activity->threads.count
                          ? profile_changed_from_ns(profile, activity->generation)
                          : profile_samples_changed_from_ns(profile, activity->generation);
    from_ns = MIN(from_ns, activity->duration_ns);
    array_each (stream, &profile->streams)
        if (stream->recording)
            from_ns = MIN(from_ns, stream->end_ns);
    /* A timer's event is known only once it stops, and then selects samples already counted. */
    if (selection->by_name)
        from_ns -= MIN(from_ns, 2 * NS_PER_SECOND);
    return MAX(time_axis_column(activity->request.axis, from_ns), 0);
}

void activity_update(struct activity *activity, const struct selection *selection,
                     const struct activity_request *request)
{
    int first = asks_the_same(activity, request) ? first_stale_column(activity, selection) : 0;
    size_t rows = ACTIVITY_FIRST_THREAD + request->thread_count;
    size_t columns = (size_t)request->axis.columns;
    activity->request = *request;
    activity->request.threads = activity->request.group = NULL;
    activity->generation = selection->profile->generation;
    activity->duration_ns = selection->profile->duration_ns;
    if ((size_t)first == columns)
        return;
    array_resize(&activity->threads, request->thread_count);
    for (size_t i = 0; i < request->thread_count; i++)
        activity->threads.items[i] = request->threads[i];
    array_resize(&activity->group, request->group_count);
    for (size_t i = 0; i < request->group_count; i++)
        activity->group.items[i] = request->group[i];
    array_resize(&activity->cells, rows * columns);
    for (size_t row = 0; row < rows; row++)
        memset(row_cells(activity, row) + first, 0,
               (columns - (size_t)first) * sizeof(struct activity_cell));
    add_samples(activity, selection, first);
    for (size_t i = 0; i < request->thread_count; i++)
        add_spans(activity, selection->profile, i, first);
}
