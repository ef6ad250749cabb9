#include "tui/pages/timeline_page.h"

#include <string.h>

#include "base/quantity.h"
#include "tui/narrowing.h"
#include "tui/pages/timeline.h"
#include "tui/screen.h"
#include "tui/subject.h"

enum { HOTTEST_LISTED = 100 };

static bool has_times(const struct screen *screen)
{
    return !(screen->session->profile->traits & STREAM_TIMELESS);
}

static void rebuild(struct page *page, struct screen *screen)
{
    struct timeline *timeline = (struct timeline *)page;
    timeline_list_tracks(timeline, screen);
    free(timeline->hottest_term);
    timeline->hottest_term = NULL;
}

/* What the hottest functions are those of; "" for all that the filter keeps. */
static char *hottest_term(const struct timeline *timeline, const struct screen *screen,
                          const char **title)
{
    struct row subject = timeline_subject(timeline, screen);
    struct interval window = timeline->window;
    if (screen_has_range(screen)) {
        *title = subject.thread != NO_ID ? "the selection, this thread" : "the selection";
        return narrowing_range_term(screen, &subject);
    }
    if (window.start_ns < window.stop_ns) {
        *title = "sight";
        return memory_format("time in %s..%s", quantity_time(window.start_ns).text,
                             quantity_time(window.stop_ns).text);
    }
    *title = *screen->session->selection->filter ? "what the filter keeps" : "the whole run";
    return memory_string("");
}

static void build_hottest(struct timeline *timeline, struct screen *screen)
{
    const char *title;
    char *term = hottest_term(timeline, screen, &title);
    bool current = timeline->hottest_term && !strcmp(term, timeline->hottest_term);
    free(timeline->hottest_term);
    timeline->hottest_term = term;
    if (current)
        return;
    struct error error = {0};
    struct table table = {0};
    const struct selection *selection = screen->session->selection;
    struct selection *narrowed = *term ? screen_select_within(screen, term, &error) : NULL;
    /* What makes one instance of a timer long is as often waiting as work. */
    bool by_wall =
        screen->metric == METRIC_WALL || (timeline_current(timeline)->kind == TRACK_TIMER &&
                                          timeline_subject(timeline, screen).instance != NO_ID &&
                                          selection->profile->traits & STREAM_STATES);
    struct view_request request = {.metric = by_wall ? METRIC_WALL : METRIC_CPU,
                                   .limit = HOTTEST_LISTED};
    if ((*term && !narrowed) ||
        !view_build(view_find("functions", &error), narrowed ? narrowed : selection, &request,
                    &table, &error))
        table.if_empty = table_keep_text(&table, error.message);
    else if (narrowed && !table.rows.count)
        table.if_empty = *selection->filter ? "Nothing that the filter keeps ran here."
                                            : "Nothing ran here; w counts waiting too.";
    table.title = table_format(&table, "%s in %s", by_wall ? "Wall time" : "CPU time", title);
    table_free(&timeline->hottest.table);
    list_replace(&timeline->hottest, &table);
    if (narrowed)
        selection_destroy(narrowed);
}

static void set_title(struct timeline *timeline, const struct screen *screen)
{
    struct interval range = screen->session->range;
    struct row subject = timeline_subject(timeline, screen);
    struct quantity_text length = quantity_duration(range.stop_ns - range.start_ns);
    if (subject.instance != NO_ID) {
        char *term = subject_instance_term(screen->session->profile, &subject);
        page_set_title(&timeline->page, "%s: %s from %s", term, length.text,
                       quantity_time(range.start_ns).text);
        free(term);
    } else if (screen_has_range(screen)) {
        page_set_title(&timeline->page, "%s %s from %s",
                       timeline->selecting ? "Selecting" : "Selected", length.text,
                       quantity_time(range.start_ns).text);
    } else {
        int column = time_axis_column(timeline->axis, timeline->caret_ns);
        page_set_title(&timeline->page, "Timeline at %s, %s a column",
                       quantity_time(time_axis_time(timeline->axis, column)).text,
                       quantity_duration(timeline->axis.column_ns).text);
    }
}

static void draw(struct page *page, struct screen *screen, struct rect area)
{
    struct timeline *timeline = (struct timeline *)page;
    if (!has_times(screen)) {
        page_set_title(page, "Timeline");
        rect_take_top(&area, area.height > 4);
        pen_paragraph(area, ROLE_WARNING, "These samples have no times, so there is no timeline.");
        return;
    }
    timeline->selecting &= screen_has_range(screen) || timeline->dragging;
    build_hottest(timeline, screen);
    timeline_draw(timeline, screen, area);
    set_title(timeline, screen);
}

static bool is_drawn(const struct timeline *timeline)
{
    return timeline->activity.cells.count;
}

static bool act(struct page *page, struct screen *screen, enum action action)
{
    struct timeline *timeline = (struct timeline *)page;
    return is_drawn(timeline) && (timeline_act_on_time(timeline, screen, action) ||
                                  timeline_act_on_intervals(timeline, screen, action) ||
                                  scroll_act(&timeline->scroll, action));
}

static void press(struct timeline *timeline, struct screen *screen, const struct mouse *mouse,
                  int64_t time_ns)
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
    screen->session->range = (struct interval){0};
    timeline_put_caret(timeline, screen, time_ns);
    timeline->anchor_ns = timeline->caret_ns;
}

static bool click(struct page *page, struct screen *screen, const struct mouse *mouse)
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
        timeline_zoom(timeline, screen->session->profile,
                      mouse->gesture == MOUSE_WHEEL_UP ? 1 / 1.5 : 1.5, time_ns);
        timeline_put_caret(timeline, screen, time_ns);
        return true;
    }
    if (mouse->gesture == MOUSE_PRESS) {
        press(timeline, screen, mouse, time_ns);
    } else if (timeline->dragging) {
        timeline->selecting |= mouse->gesture == MOUSE_DRAG;
        timeline_put_caret(timeline, screen, time_ns);
        timeline->dragging = timeline->selecting = mouse->gesture == MOUSE_DRAG;
    }
    return false;
}

static bool search(struct page *page, struct screen *screen, const char *sought, int direction)
{
    struct timeline *timeline = (struct timeline *)page;
    (void)screen;
    for (size_t step = 0; step < timeline->tracks.count; step++) {
        size_t track = scroll_search_row(&timeline->scroll, direction, step);
        if (pen_find(timeline->tracks.items[track].name, sought)) {
            scroll_jump(&timeline->scroll, track);
            return true;
        }
    }
    return false;
}

static void subject(const struct page *page, const struct screen *screen, struct row *subject)
{
    *subject = timeline_subject((const struct timeline *)page, screen);
}

static void release(struct page *page)
{
    struct timeline *timeline = (struct timeline *)page;
    array_free(&timeline->tracks);
    array_free(&timeline->thread_order);
    string_pool_free(&timeline->label_names);
    list_free(&timeline->hottest);
    activity_free(&timeline->activity);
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

/* From another view it opens on top, so that going back returns there. */
static struct timeline *bring_to_front(struct screen *screen)
{
    if (!(navigation_page(&screen->navigation)->situation & IN_TIMELINE))
        navigation_visit(screen, TAB_TIMELINE);
    screen_catch_up(screen);
    struct timeline *timeline = (struct timeline *)navigation_page(&screen->navigation);
    timeline_lay_out(timeline, screen, screen->layout.page);
    return timeline;
}

static bool is_about(const struct track *track, const struct row *subject, const char *label)
{
    if (label)
        return track->kind == TRACK_LABEL && !strcasecmp(track->name, label);
    if (subject->timer != NO_ID)
        return track->kind == TRACK_TIMER && track->id == subject->timer;
    if (subject->function != NO_ID)
        return track->kind == TRACK_FUNCTION;
    return track->kind == TRACK_THREAD && track->id == subject->thread;
}

void timeline_page_show(struct screen *screen, const struct row *subject)
{
    char *label = subject->label ? memory_string(subject->label) : NULL;
    struct timeline *timeline = bring_to_front(screen);
    if (subject->function != NO_ID) {
        timeline->function = subject->function;
        timeline_list_tracks(timeline, screen);
    }
    array_each (track, &timeline->tracks)
        if (is_about(track, subject, label))
            scroll_jump(&timeline->scroll, (size_t)(track - timeline->tracks.items));
    free(label);
    if (subject->instance == NO_ID)
        return;
    timeline_select_instance(timeline, screen, subject->instance);
    struct interval range = screen->session->range;
    if (screen_has_range(screen) && (range.stop_ns - range.start_ns) / 8 < timeline->axis.column_ns)
        timeline_zoom_to(timeline, screen->session->profile, range);
}

void timeline_page_select(struct screen *screen, struct interval range)
{
    struct timeline *timeline = bring_to_front(screen);
    timeline->selecting = false;
    timeline_put_caret(timeline, screen, range.start_ns);
    range.stop_ns = MIN(range.stop_ns, screen->session->profile->duration_ns);
    screen->session->range = range;
}
