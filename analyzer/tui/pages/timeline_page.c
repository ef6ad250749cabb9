#include "tui/pages/timeline_page.h"

#include <assert.h>
#include <string.h>

#include "analysis/idleness.h"
#include "analysis/metric_text.h"
#include "base/quantity.h"
#include "tui/pages/timeline.h"
#include "views/catalog.h"

enum { HOTTEST_LISTED = 100 };

static bool has_times(const struct page_context *context)
{
    return !(context->session->profile->traits & STREAM_TIMELESS);
}

static void rebuild(struct page *page, struct page_context *context)
{
    struct timeline *timeline = (struct timeline *)page;
    timeline_list_tracks(timeline, context);
    free(timeline->hottest_term);
    timeline->hottest_term = NULL;
}

/* What the hottest functions are those of; "" for all that the filter keeps. */
static char *hottest_term(const struct timeline *timeline, const struct page_context *context,
                          const char **title)
{
    struct row subject = timeline_subject(timeline, context);
    struct interval window = timeline->window;
    if (context_has_range(context)) {
        *title = subject.thread != NO_ID ? "the selection, this thread" : "the selection";
        return subject_range_term(context->session, &subject);
    }
    if (window.start_ns < window.stop_ns) {
        *title = "sight";
        return memory_format("time in %s..%s", quantity_time(window.start_ns).text,
                             quantity_time(window.stop_ns).text);
    }
    *title = *context->session->selection->filter ? "what the filter keeps" : "the whole run";
    return memory_string("");
}

static bool is_on_memory(const struct timeline *timeline)
{
    return timeline_current(timeline)->kind == TRACK_RESOURCE &&
           timeline_current(timeline)->id == CHART_RESIDENT;
}

/* In place of CPU time, what best explains the cursor's track: page faults for a rise in memory,
 * and for one instance of a timer its waiting too. */
static enum metric hottest_metric(const struct timeline *timeline,
                                  const struct page_context *context)
{
    const struct profile *profile = context->session->profile;
    struct error lacking;
    enum metric faults;
    if (context->metric != METRIC_CPU)
        return context->metric;
    if (is_on_memory(timeline) && profile_find_metric(profile, "page-faults", &faults, &lacking))
        return faults;
    bool on_instance = timeline_current(timeline)->kind == TRACK_TIMER &&
                       timeline_subject(timeline, context).instance != NO_ID;
    return on_instance && profile_has_metric(profile, METRIC_WALL) ? METRIC_WALL : METRIC_CPU;
}

static void add_blocked(void *context, const struct span_piece *piece)
{
    *(double *)context +=
        piece->state == THREAD_BLOCKED ? (double)(piece->stop_ns - piece->start_ns) : 0;
}

/* Makes `table` the places of the waits view, if a CPU was in use for under half of the range, and
 * waits that were not idle took longer. */
static bool list_waits(const struct selection *selection, struct interval range, const char *title,
                       struct table *table)
{
    if (selection->cpu.value >= (range.stop_ns - range.start_ns) / 2)
        return false;
    struct selection working = *selection;
    working.without_idle = true;
    double blocked_ns = 0;
    idleness_each_wait(&working, add_blocked, &blocked_ns);
    struct table waits = {0};
    if (blocked_ns <= (double)selection->cpu.value ||
        !view_build(&waits_view, selection, &(struct view_request){0}, &waits, &(struct error){0}))
        return false;
    *table = *waits.parts.items[0];
    *waits.parts.items[0] = (struct table){0};
    table_free(&waits);
    table->title = table_format(table, "Waiting in %s", title);
    return true;
}

static void build_hottest(struct timeline *timeline, struct page_context *context)
{
    const char *title;
    char *term = hottest_term(timeline, context, &title);
    enum metric metric = hottest_metric(timeline, context);
    bool current = timeline->hottest_term && metric == timeline->hottest_metric &&
                   !strcmp(term, timeline->hottest_term);
    free(timeline->hottest_term);
    timeline->hottest_term = term;
    timeline->hottest_metric = metric;
    if (current)
        return;
    struct error error = {0};
    struct table table = {0};
    const struct selection *selection = context->session->selection;
    struct selection *narrowed = *term ? context_select_within(context, term, &error) : NULL;
    struct view_request request = {.metric = metric, .limit = HOTTEST_LISTED};
    request.without_idle = context->metric == METRIC_WALL && !context->counts_idle;
    bool shows_waits = narrowed && context->metric == METRIC_CPU && !is_on_memory(timeline) &&
                       list_waits(narrowed, context->session->range, title, &table);
    if (!shows_waits &&
        ((*term && !narrowed) ||
         !view_build(&functions_view, narrowed ? narrowed : selection, &request, &table, &error)))
        table.if_empty = table_keep_text(&table, error.message);
    else if (narrowed && !table.rows.count && request.metric < METRIC_BUILTIN_COUNT)
        table.if_empty = *selection->filter ? "Nothing that the filter keeps ran here."
                                            : "Nothing ran here; w counts waiting too.";
    if (!shows_waits)
        table.title = table_format(&table, "%s in %s",
                                   request.metric == METRIC_WALL
                                       ? "Wall time"
                                       : metric_title(selection->profile, request.metric),
                                   title);
    table_free(&timeline->hottest.table);
    list_replace(&timeline->hottest, &table);
    if (narrowed)
        selection_destroy(narrowed);
}

static void set_title(struct timeline *timeline, const struct page_context *context)
{
    struct interval range = context->session->range;
    struct row subject = timeline_subject(timeline, context);
    struct quantity_text length = quantity_duration(range.stop_ns - range.start_ns);
    if (subject.instance != NO_ID) {
        char *term = subject_instance_term(context->session->profile, &subject);
        page_set_title(&timeline->page, "%s: %s from %s", term, length.text,
                       quantity_time_to(range.start_ns, range.stop_ns - range.start_ns).text);
        free(term);
    } else if (context_has_range(context)) {
        page_set_title(&timeline->page, "%s %s from %s",
                       timeline->selecting ? "Selecting" : "Selected", length.text,
                       quantity_time_to(range.start_ns, range.stop_ns - range.start_ns).text);
    } else {
        int column = time_axis_column(timeline->axis, timeline->caret_ns);
        page_set_title(
            &timeline->page, "Timeline at %s, %s a column",
            quantity_time_to(time_axis_time(timeline->axis, column), timeline->axis.column_ns).text,
            quantity_duration(timeline->axis.column_ns).text);
    }
}

static void draw(struct page *page, struct page_context *context, struct rect area)
{
    struct timeline *timeline = (struct timeline *)page;
    if (!has_times(context)) {
        page_set_title(page, "Timeline");
        rect_take_top(&area, area.height > 4);
        pen_paragraph(area, ROLE_WARNING, "These samples have no times, so there is no timeline.");
        return;
    }
    timeline->selecting &= context_has_range(context) || timeline->dragging;
    build_hottest(timeline, context);
    timeline_draw(timeline, context, area);
    set_title(timeline, context);
    if (is_on_memory(timeline) && timeline->hottest_metric == METRIC_CPU &&
        context_has_range(context) && !context->message.count)
        context_say(context, ROLE_PLAIN,
                    "To see which code took the memory, record with -e page-faults.");
    page->situation = IN_TIMELINE | (timeline_current(timeline)->kind == TRACK_IDLE ? ON_IDLE : 0);
}

static bool is_drawn(const struct timeline *timeline)
{
    return timeline->activity.cells.count;
}

static bool act(struct page *page, struct page_context *context, enum action action)
{
    struct timeline *timeline = (struct timeline *)page;
    return is_drawn(timeline) && (timeline_act_on_time(timeline, context, action) ||
                                  timeline_act_on_intervals(timeline, context, action) ||
                                  scroll_act(&timeline->scroll, action));
}

static void press(struct timeline *timeline, struct page_context *context,
                  const struct mouse *mouse, int64_t time_ns)
{
    size_t track = timeline_track_at(timeline, mouse->y);
    if (track < timeline->tracks.count)
        timeline->scroll.cursor = track;
    bool on_ruler = mouse->y == timeline->tracks_area.y - 1;
    timeline->dragging = (on_ruler || track < timeline->tracks.count) &&
                         mouse->x >= timeline->tracks_area.x + timeline->gutter;
    if (!timeline->dragging)
        return;
    timeline->selecting = false;
    context->session->range = (struct interval){0};
    timeline_put_caret(timeline, context, time_ns);
    timeline->anchor_ns = timeline->caret_ns;
}

static bool click(struct page *page, struct page_context *context, const struct mouse *mouse)
{
    struct timeline *timeline = (struct timeline *)page;
    if (!is_drawn(timeline))
        return false;
    int column = mouse->x - timeline->tracks_area.x - timeline->gutter;
    int64_t time_ns =
        time_axis_time(timeline->axis, MAX(0, MIN(column, timeline->axis.columns - 1)));
    if (mouse->gesture == MOUSE_WHEEL_UP || mouse->gesture == MOUSE_WHEEL_DOWN) {
        if (column < 0)
            return false;
        timeline_zoom(timeline, context->session->profile,
                      mouse->gesture == MOUSE_WHEEL_UP ? 1 / 1.5 : 1.5, time_ns);
        timeline_put_caret(timeline, context, time_ns);
        return true;
    }
    if (mouse->gesture == MOUSE_PRESS) {
        press(timeline, context, mouse, time_ns);
    } else if (timeline->dragging) {
        timeline->selecting |= mouse->gesture == MOUSE_DRAG;
        timeline_put_caret(timeline, context, time_ns);
        timeline->dragging = timeline->selecting = mouse->gesture == MOUSE_DRAG;
    }
    return false;
}

static bool search(struct page *page, struct page_context *context, const char *sought,
                   int direction)
{
    struct timeline *timeline = (struct timeline *)page;
    array_each (id, &timeline->idle_threads) {
        if (pen_find(context->session->profile->threads.items[*id].name, sought)) {
            timeline_list_idle(timeline, context);
            break;
        }
    }
    for (size_t step = 0; step < timeline->tracks.count; step++) {
        size_t track = scroll_search_row(&timeline->scroll, direction, step);
        if (pen_find(timeline->tracks.items[track].name, sought)) {
            scroll_jump(&timeline->scroll, track);
            return true;
        }
    }
    return false;
}

static void subject(const struct page *page, const struct page_context *context,
                    struct row *subject)
{
    *subject = timeline_subject((const struct timeline *)page, context);
}

static void release(struct page *page)
{
    struct timeline *timeline = (struct timeline *)page;
    array_free(&timeline->tracks);
    array_free(&timeline->thread_order);
    string_pool_free(&timeline->label_names);
    list_free(&timeline->hottest);
    array_free(&timeline->idle_threads);
    activity_free(&timeline->activity);
    resource_charts_free(&timeline->resources);
    free(timeline->hottest_term);
}

struct page *timeline_page_create(void)
{
    static const struct page_kind kind = {rebuild, draw, act, click, search, subject, release};
    struct timeline *timeline =
        (struct timeline *)page_create(&kind, sizeof *timeline, IN_TIMELINE);
    timeline->function = timeline->instance = NO_ID;
    timeline->hottest.passive = true;
    return &timeline->page;
}

struct interval timeline_page_window(const struct page *page)
{
    return ((const struct timeline *)page)->window;
}

static struct timeline *laid_out(struct page *page, const struct page_context *context,
                                 struct rect area)
{
    assert(page->situation & IN_TIMELINE && page->state == PAGE_CURRENT);
    timeline_lay_out((struct timeline *)page, context, area);
    return (struct timeline *)page;
}

static bool is_about(const struct track *track, const struct row *subject)
{
    if (subject->label)
        return track->kind == TRACK_LABEL && !strcasecmp(track->name, subject->label);
    if (subject->timer != NO_ID)
        return track->kind == TRACK_TIMER && track->id == subject->timer;
    if (subject->function != NO_ID)
        return track->kind == TRACK_FUNCTION;
    return track->kind == TRACK_THREAD && track->id == subject->thread;
}

void timeline_page_show(struct page *page, struct page_context *context, struct rect area,
                        const struct row *subject)
{
    struct timeline *timeline = laid_out(page, context, area);
    if (subject->function != NO_ID) {
        timeline->function = subject->function;
        timeline_list_tracks(timeline, context);
    }
    array_each (id, &timeline->idle_threads) {
        if (*id == subject->thread && !subject->label && subject->timer == NO_ID) {
            timeline_list_idle(timeline, context);
            break;
        }
    }
    array_each (track, &timeline->tracks)
        if (is_about(track, subject))
            scroll_jump(&timeline->scroll, (size_t)(track - timeline->tracks.items));
    if (subject->instance != NO_ID) {
        timeline_select_instance(timeline, context, subject->instance);
    } else if (subject->thread != NO_ID && subject->holder.stop_ns) {
        timeline_page_select(page, context, area,
                             (struct interval){subject->holder.start_ns, subject->holder.stop_ns});
    } else {
        return;
    }
    struct interval range = context->session->range;
    if (context_has_range(context) &&
        (range.stop_ns - range.start_ns) / 8 < timeline->axis.column_ns)
        timeline_zoom_to(timeline, context->session->profile, range);
}

void timeline_page_select(struct page *page, struct page_context *context, struct rect area,
                          struct interval range)
{
    struct timeline *timeline = laid_out(page, context, area);
    timeline->selecting = false;
    timeline_put_caret(timeline, context, range.start_ns);
    range.stop_ns = MIN(range.stop_ns, context->session->profile->duration_ns);
    context->session->range = range;
}
