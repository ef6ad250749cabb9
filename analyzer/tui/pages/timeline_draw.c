#include <stdio.h>

#include "base/clock.h"
#include "base/quantity.h"
#include "tui/pages/timeline.h"
#include "tui/widgets/track.h"
#include "views/text_fit.h"

enum { CHART_ROWS_MAX = 4, HOTTEST_ROWS_LEAST = 3 };

/* The first track is a chart of several rows, which stays in place as the others scroll. */
void timeline_lay_out(struct timeline *timeline, const struct page_context *context,
                      struct rect area)
{
    const struct profile *profile = context->session->profile;
    int others = (int)MIN(timeline->tracks.count - 1, 1000);
    rect_take_top(&area, 1);
    int for_hottest = area.height >= 8 ? MAX(area.height / 3, HOTTEST_ROWS_LEAST + 1) : 0;
    int spare = area.height - for_hottest - others;
    timeline->chart_rows = MAX(area.height >= 10 ? 2 : 1, MIN(spare - 1, CHART_ROWS_MAX));
    timeline->tracks_area =
        rect_take_top(&area, MIN(timeline->chart_rows + others, area.height - for_hottest));
    timeline->hottest_area = area;
    timeline->gutter = MAX(MIN(area.width / 5 + 1, 26), 9);

    int columns = area.width - timeline->gutter;
    struct interval window = timeline->window;
    timeline->axis =
        window.start_ns < window.stop_ns
            ? time_axis_over(window.start_ns, window.stop_ns - window.start_ns, columns)
            : time_axis_whole(profile, columns);

    struct scroll *scroll = &timeline->scroll;
    bool on_chart = !scroll->cursor;
    scroll->cursor = MAX(scroll->cursor, 1);
    scroll_fit(scroll, timeline->tracks.count, timeline->tracks_area.height - timeline->chart_rows);
    scroll->top = MAX(scroll->top, 1);
    scroll->cursor = on_chart ? 0 : scroll->cursor;
}

size_t timeline_track_at(const struct timeline *timeline, int y)
{
    int row = y - timeline->tracks_area.y;
    if (row < 0 || row >= timeline->tracks_area.height)
        return timeline->tracks.count;
    if (row < timeline->chart_rows)
        return 0;
    return MIN(timeline->scroll.top + (size_t)(row - timeline->chart_rows), timeline->tracks.count);
}

static void update_activity(struct timeline *timeline, const struct page_context *context)
{
    struct rect area = timeline->tracks_area;
    ARRAY(uint32_t) threads = {0};
    for (int y = area.y; y < area.y + area.height; y++) {
        size_t index = timeline_track_at(timeline, y);
        if (index < timeline->tracks.count && timeline->tracks.items[index].kind == TRACK_THREAD)
            array_push(&threads, timeline->tracks.items[index].id);
    }
    activity_update(&timeline->activity, context->session->selection,
                    &(struct activity_request){timeline->axis, context->filter_generation,
                                               timeline->function, threads.items, threads.count,
                                               timeline->idle_threads.items,
                                               timeline->idle_threads.count});
    resource_charts_update(&timeline->resources, context->session->selection, timeline->axis,
                           context->filter_generation);
    array_free(&threads);
}

static struct style track_style(const struct track *track)
{
    if (track->kind == TRACK_LABEL)
        return theme_series(track->id);
    if (track->kind == TRACK_TIMER)
        return theme_series(UINT32_MAX - 4 - track->id);
    return theme_style(track->kind == TRACK_FUNCTION ? ROLE_HOT : ROLE_PLAIN);
}

/* What the full height of a track of memory or I/O stands for. */
static void format_peak(const struct timeline *timeline, enum resource_chart chart, char *text,
                        size_t size)
{
    double bytes = (double)resource_charts_peak(&timeline->resources, chart);
    if (chart != CHART_RESIDENT)
        bytes *= (double)NS_PER_SECOND / (double)timeline->axis.column_ns;
    snprintf(text, size, " %s%s", quantity_size((int64_t)MIN(bytes, (double)QUANTITY_MAX_NS)).text,
             chart == CHART_RESIDENT ? "" : "/s");
}

static void draw_name(const struct timeline *timeline, const struct track *track,
                      const struct page_context *context, struct pen pen)
{
    char number[48] = "";
    if (track->kind == TRACK_RESOURCE && pen_room(&pen) >= 16)
        format_peak(timeline, track->id, number, sizeof number);
    if (track->kind == TRACK_IDLE)
        snprintf(number, sizeof number, pen_room(&pen) >= 16 ? " %zu threads" : " %zu",
                 timeline->idle_threads.count);
    if (track->kind == TRACK_THREAD && pen_room(&pen) >= 14) {
        const struct profile_thread *thread = &context->session->profile->threads.items[track->id];
        if (thread->rank != RECORD_NO_RANK)
            snprintf(number, sizeof number, " r%d", thread->rank);
        else
            snprintf(number, sizeof number, " %d", thread->id.tid);
    }
    if (track->kind == TRACK_LABEL || track->kind == TRACK_TIMER)
        context_draw_filter_mark(&pen, context, track->name);
    struct pen name = pen_split(&pen, pen_room(&pen) - pen_measure(number));
    struct buffer text = {0};
    (track->kind == TRACK_FUNCTION ? text_fit_function : text_fit_start)(&text, track->name,
                                                                         (size_t)pen_room(&name));
    name.sought = context->sought;
    pen_styled(&name, track_style(track), buffer_text(&text));
    pen_text(&pen, ROLE_FAINT, number);
    buffer_free(&text);
}

/* What the chart's full height stands for, beside its top row. */
static void draw_scale(const struct timeline *timeline, struct pen pen)
{
    char text[32];
    snprintf(text, sizeof text, "%.0f%%",
             100 *
                 cell_share(activity_scale_ns(&timeline->activity), timeline->axis.column_ns).real);
    pen_right(&pen, theme_style(ROLE_FAINT), text);
}

static void draw_tracks(const struct timeline *timeline, const struct page_context *context,
                        const struct track_frame *frame)
{
    const struct activity *activity = &timeline->activity;
    int64_t scale_ns = activity_scale_ns(activity);
    size_t thread_row = ACTIVITY_FIRST_THREAD;
    for (int row = 0; row < timeline->tracks_area.height; row++) {
        struct pen pen = pen_at(timeline->tracks_area, row);
        size_t index = timeline_track_at(timeline, pen.y);
        if (index == timeline->tracks.count)
            break;
        const struct track *track = &timeline->tracks.items[index];
        struct pen name = pen_split(&pen, timeline->gutter - 1);
        pen_skip(&pen, 1);
        if (!row && timeline->chart_rows > 1)
            draw_scale(timeline, name);
        if (row >= timeline->chart_rows - 1) {
            if (index == timeline->scroll.cursor)
                pen_highlight(&name, ROLE_CURSOR);
            draw_name(timeline, track, context, name);
        }
        struct instances instances;
        if (track->kind == TRACK_CPU)
            track_draw_chart(pen, frame, activity_row(activity, ACTIVITY_ALL), scale_ns,
                             ROLE_ACCENT, row, timeline->chart_rows);
        else if (track->kind == TRACK_FUNCTION)
            track_draw_chart(pen, frame, activity_row(activity, ACTIVITY_FUNCTION),
                             activity_peak_ns(activity, ACTIVITY_FUNCTION), ROLE_HOT, 0, 1);
        else if (track->kind == TRACK_RESOURCE)
            track_draw_figures(pen, frame, resource_charts_row(&timeline->resources, track->id),
                               resource_charts_peak(&timeline->resources, track->id),
                               track->id == CHART_RESIDENT ? ROLE_WARM : ROLE_FASTER);
        else if (track->kind == TRACK_IDLE)
            track_draw_thread(pen, frame, activity_row(activity, ACTIVITY_GROUP));
        else if (track->kind == TRACK_THREAD)
            track_draw_thread(pen, frame, activity_row(activity, thread_row++));
        else if (timeline_instances(track, context->session->profile, &instances))
            track_draw_instances(pen, frame, &instances, track_style(track),
                                 filter_state_role(&context->session->filter, track->name) ==
                                     FILTER_EXCLUDE);
    }
}

static void draw_legend(struct pen pen, const struct profile *profile)
{
    const struct {
        enum role role;
        const char *glyph, *name;
        unsigned trait;
    } entries[] = {
        {ROLE_RUNNING, theme_column_glyph(7), "running", STREAM_STATES},
        {ROLE_KERNEL, theme_column_glyph(7), "kernel",
         theme_has_colour() ? STREAM_KERNEL | STREAM_STATES : 0},
        {ROLE_PREEMPTED, theme_glyph(GLYPH_PREEMPTED), "preempted", STREAM_STATES},
        {ROLE_BLOCKED, theme_glyph(GLYPH_BLOCKED), "blocked", STREAM_STATES},
        {ROLE_MPI, theme_glyph(GLYPH_MPI), "MPI", profile->has_mpi ? STREAM_STATES : 0},
    };
    int width = 0;
    for (size_t i = 0; i < COUNT_OF(entries); i++)
        width += profile->traits & entries[i].trait ? pen_measure(entries[i].name) + 4 : 0;
    if (width > pen_room(&pen))
        return;
    pen_skip(&pen, pen_room(&pen) - width);
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        if (!(profile->traits & entries[i].trait))
            continue;
        pen_format(&pen, entries[i].role, "  %s", entries[i].glyph);
        pen_format(&pen, ROLE_FAINT, " %s", entries[i].name);
    }
}

static void draw_hottest(struct timeline *timeline, const struct page_context *context)
{
    struct rect area = timeline->hottest_area;
    if (area.height < HOTTEST_ROWS_LEAST)
        return;
    rect_take_top(&area, area.height > 6);
    struct pen pen = pen_at(rect_take_top(&area, 1), 0);
    pen_text(&pen, ROLE_STRONG, timeline->hottest.table.title);
    draw_legend(pen, context->session->profile);
    list_draw(&timeline->hottest, area, NULL);
}

void timeline_draw(struct timeline *timeline, struct page_context *context, struct rect area)
{
    const struct session *session = context->session;
    timeline_lay_out(timeline, context, area);
    update_activity(timeline, context);
    struct track_frame frame = {timeline->axis, session->profile->duration_ns, &context->kept_times,
                                session->range,
                                .caret = time_axis_column(timeline->axis, timeline->caret_ns)};
    struct pen ruler = pen_at(area, 0), corner = pen_split(&ruler, timeline->gutter);
    size_t shown = (size_t)MAX(timeline->tracks_area.height - timeline->chart_rows + 1, 1);
    if (shown < timeline->tracks.count)
        pen_format(&corner, ROLE_FAINT, "%zu/%zu", timeline->scroll.cursor + 1,
                   timeline->tracks.count);
    track_draw_ruler(ruler, &frame);
    draw_tracks(timeline, context, &frame);
    draw_hottest(timeline, context);
}
