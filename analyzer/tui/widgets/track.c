#include "tui/widgets/track.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/quantity.h"
#include "base/search.h"

static bool touches(const struct track_frame *frame, int column, struct interval interval)
{
    return interval.start_ns < interval.stop_ns &&
           interval.start_ns < time_axis_time(frame->axis, column + 1) &&
           interval.stop_ns > time_axis_time(frame->axis, column);
}

static bool is_dropped(const struct track_frame *frame, int column)
{
    return !interval_set_overlap_ns(frame->kept, time_axis_time(frame->axis, column),
                                    time_axis_time(frame->axis, column + 1));
}

static void draw_column(struct pen *pen, const struct track_frame *frame, int column,
                        struct style style, const char *glyph)
{
    if (column == frame->caret) {
        style = theme_style(ROLE_STRONG);
        glyph = theme_glyph(GLYPH_CARET);
    }
    if (touches(frame, column, frame->range)) {
        style = theme_style_on(style, ROLE_RANGE);
        glyph = *glyph == ' ' && !theme_has_colour() ? theme_glyph(GLYPH_RANGE) : glyph;
    }
    pen_repeat(pen, style, glyph, 1);
}

/* In eighths of a row; anything at all shows. */
static int height_of(int64_t ns, int64_t peak_ns, int rows)
{
    if (ns <= 0 || peak_ns <= 0)
        return 0;
    return MAX((int)lround(MIN((double)ns / (double)peak_ns, 1) * rows * 8), 1);
}

/* The little that is kept of the column in which a dropped stretch ends would look like a lull. */
static bool is_sliver(const struct track_frame *frame, const struct activity_cell *cells,
                      int column)
{
    bool before = column > 0 && is_dropped(frame, column - 1);
    bool after =
        time_axis_time(frame->axis, column + 1) < frame->end_ns && is_dropped(frame, column + 1);
    return before != after && cells[column].kept_ns < cells[column].cpu_ns / 2;
}

void track_draw_chart(struct pen pen, const struct track_frame *frame,
                      const struct activity_cell *cells, int64_t peak_ns, enum role role, int row,
                      int rows)
{
    for (int column = 0; column < frame->axis.columns; column++) {
        const struct activity_cell *cell = &cells[column];
        bool kept = cell->kept_ns && !is_sliver(frame, cells, column);
        int height = height_of(kept ? cell->kept_ns : cell->cpu_ns, peak_ns, rows);
        struct style style = theme_style(kept ? role : ROLE_FAINT);
        if (touches(frame, column, frame->window))
            style.emphasis |= UNDERLINE;
        draw_column(&pen, frame, column, style, theme_column_glyph(height - (rows - 1 - row) * 8));
    }
}

void track_draw_figures(struct pen pen, const struct track_frame *frame, const int64_t *figures,
                        int64_t peak, enum role role)
{
    for (int column = 0; column < frame->axis.columns; column++)
        draw_column(&pen, frame, column, theme_style(is_dropped(frame, column) ? ROLE_FAINT : role),
                    theme_column_glyph(height_of(figures[column], peak, 1)));
}

static const char *thread_glyph(const struct activity_cell *cell, int64_t column_ns,
                                enum role *role)
{
    const int64_t *state_ns = cell->state_ns;
    int64_t running_ns = state_ns[THREAD_RUNNING];
    if (!running_ns && !state_ns[THREAD_PREEMPTED] && !state_ns[THREAD_BLOCKED])
        running_ns = cell->cpu_ns;
    if (cell->mpi_ns >
        running_ns / 2 + (state_ns[THREAD_PREEMPTED] + state_ns[THREAD_BLOCKED]) / 2) {
        *role = ROLE_MPI;
        return theme_glyph(GLYPH_MPI);
    }
    if (state_ns[THREAD_PREEMPTED] > MAX(running_ns * 3 / 4, state_ns[THREAD_BLOCKED] / 2)) {
        *role = ROLE_PREEMPTED;
        return theme_glyph(GLYPH_PREEMPTED);
    }
    if (state_ns[THREAD_BLOCKED] && running_ns < column_ns / 16) {
        *role = ROLE_BLOCKED;
        return theme_glyph(GLYPH_BLOCKED);
    }
    *role = cell->kept_kernel_ns > cell->kept_ns / 2 ? ROLE_KERNEL : ROLE_RUNNING;
    return theme_column_glyph(height_of(running_ns, column_ns, 1));
}

void track_draw_thread(struct pen pen, const struct track_frame *frame,
                       const struct activity_cell *cells)
{
    for (int column = 0; column < frame->axis.columns; column++) {
        enum role role;
        const char *glyph = thread_glyph(&cells[column], frame->axis.column_ns, &role);
        bool dropped = cells[column].cpu_ns ? !cells[column].kept_ns : is_dropped(frame, column);
        draw_column(&pen, frame, column, theme_style(dropped ? ROLE_FAINT : role), glyph);
    }
}

size_t track_instance_from(const struct instances *instances, int64_t time_ns)
{
    return search_first(i, instances_count(instances),
                        instances_get(instances, i).start_ns >= time_ns);
}

/* The latest stop among instances [first, end), of which at most the last `limit` are read. */
static int64_t latest_stop_ns(const struct instances *instances, size_t first, size_t end,
                              size_t limit)
{
    int64_t stop_ns = INT64_MIN;
    for (size_t i = end - MIN(end - first, limit); i < end; i++)
        stop_ns = MAX(stop_ns, instances_get(instances, i).stop_ns);
    return stop_ns;
}

void track_mark_instances(uint8_t *marks, const struct track_frame *frame,
                          const struct instances *instances)
{
    enum { EVENTS_PER_COLUMN = 64, EVENTS_BEFORE = 4096 };
    bool exact = instances->label;
    size_t first = track_instance_from(instances, frame->axis.origin_ns);
    int64_t reach_ns = latest_stop_ns(instances, 0, first, exact ? SIZE_MAX : EVENTS_BEFORE);
    for (int column = 0; column < frame->axis.columns; column++) {
        int64_t left_ns = time_axis_time(frame->axis, column);
        int64_t right_ns = time_axis_time(frame->axis, column + 1);
        size_t end = MAX(track_instance_from(instances, right_ns), first);
        size_t limit = exact ? SIZE_MAX : EVENTS_PER_COLUMN;
        reach_ns = MAX(reach_ns, latest_stop_ns(instances, first, end, limit));
        if (end > first || reach_ns > left_ns)
            marks[column] |= TRACK_COVERED;
        if (reach_ns == LABEL_OPEN && right_ns >= frame->end_ns) {
            marks[column] |= TRACK_OPEN_END;
            return;
        }
        if (reach_ns > left_ns && reach_ns < left_ns + frame->axis.column_ns / 2)
            marks[column] |= TRACK_LAST;
        first = end;
    }
}

void track_draw_marks(struct pen pen, const struct track_frame *frame, const uint8_t *marks,
                      struct style style)
{
    for (int column = 0; column < frame->axis.columns; column++) {
        bool dropped = marks[column] & TRACK_EXCLUDED ||
                       (marks[column] && time_axis_time(frame->axis, column) < frame->end_ns &&
                        is_dropped(frame, column));
        enum glyph glyph = marks[column] & TRACK_OPEN_END ? GLYPH_OPEN_END
                           : dropped                      ? GLYPH_INTERVAL_DROPPED
                           : marks[column] & TRACK_LAST   ? GLYPH_INTERVAL_PART
                                                          : GLYPH_INTERVAL;
        draw_column(&pen, frame, column, dropped ? theme_style(ROLE_FAINT) : style,
                    marks[column] ? theme_glyph(glyph) : " ");
    }
}

void track_draw_instances(struct pen pen, const struct track_frame *frame,
                          const struct instances *instances, struct style style, bool excluded)
{
    uint8_t *marks = memory_zeroed((size_t)frame->axis.columns, 1);
    track_mark_instances(marks, frame, instances);
    for (int column = 0; excluded && column < frame->axis.columns; column++)
        marks[column] |= marks[column] ? TRACK_EXCLUDED : 0;
    track_draw_marks(pen, frame, marks, style);
    free(marks);
}

/* The least round step that is at least `least_ns`. */
static int64_t round_step_ns(int64_t least_ns)
{
    static const int64_t seconds[] = {10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600};
    static const int64_t digits[] = {1, 2, 5};
    for (int64_t power = 1; power <= NS_PER_SECOND; power *= 10)
        for (size_t i = 0; i < COUNT_OF(digits); i++)
            if (digits[i] * power >= least_ns)
                return digits[i] * power;
    for (size_t i = 0; i < COUNT_OF(seconds); i++)
        if (seconds[i] * NS_PER_SECOND >= least_ns)
            return seconds[i] * NS_PER_SECOND;
    return (least_ns / (3600 * NS_PER_SECOND) + 1) * 3600 * NS_PER_SECOND;
}

void track_draw_ruler(struct pen pen, const struct track_frame *frame)
{
    struct time_axis axis = frame->axis;
    int spacing = axis.column_ns < 100 * NS_PER_US ? 16 : axis.column_ns < 100 * NS_PER_MS ? 11 : 9;
    int64_t step_ns = round_step_ns(MIN(axis.column_ns, INT64_MAX / 64) * spacing);
    int left = pen.x;
    for (int column = 0; column < axis.columns; column++) {
        int64_t start_ns = time_axis_time(axis, column);
        int64_t ahead_ns = (step_ns - start_ns % step_ns) % step_ns;
        if (ahead_ns >= axis.column_ns || left + column < pen.x || start_ns > QUANTITY_MAX_NS)
            continue;
        struct quantity_text time = quantity_time(start_ns + ahead_ns);
        pen_skip(&pen, left + column - pen.x);
        if ((int)strlen(time.text) < pen_room(&pen))
            pen_format(&pen, ROLE_FAINT, "%s%s", theme_glyph(GLYPH_DIVIDER), time.text);
    }
}
