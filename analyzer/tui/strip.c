#include "tui/strip.h"

#include "tui/widgets/track.h"

enum { GUTTER_LEAST = 8 };

void strip_free(struct strip *strip)
{
    activity_free(&strip->activity);
}

static bool is_timeless(const struct page_context *context)
{
    return context->session->profile->traits & STREAM_TIMELESS;
}

int strip_height(const struct page_context *context, int terminal_height)
{
    size_t label_rows = terminal_height < 18 ? 1 : (size_t)terminal_height / 8;
    if (is_timeless(context))
        return 0;
    return 1 + (int)MIN(context->session->profile->labels->count, label_rows);
}

/* By label, whether it has a row of its own: those in the filter first, then the newest. */
static bool *choose_labels(const struct page_context *context, int rows)
{
    const struct label_set *labels = context->session->profile->labels;
    bool *chosen = memory_zeroed(labels->count, sizeof *chosen);
    size_t room = (size_t)MAX(labels->count > (size_t)rows ? rows - 1 : rows, 0);
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = labels->count; i-- > 0 && room;) {
            if (chosen[i] ||
                (!pass && !filter_state_role(&context->session->filter, labels->items[i].name)))
                continue;
            chosen[i] = true;
            room--;
        }
    }
    return chosen;
}

static int gutter_width(const struct label_set *labels, const bool *chosen, int width)
{
    int gutter = GUTTER_LEAST;
    for (size_t i = 0; i < labels->count; i++)
        if (chosen[i])
            gutter = MAX(gutter, MIN(pen_measure(labels->items[i].name) + 2, width / 6));
    return gutter;
}

static void draw_labels(const struct strip *strip, const struct page_context *context,
                        struct rect area, const bool *chosen, const struct track_frame *frame)
{
    const struct label_set *labels = context->session->profile->labels;
    int gutter = strip->left - area.x, row = 0;
    uint8_t *other_marks = memory_zeroed((size_t)frame->axis.columns, 1);
    size_t others = 0;
    for (size_t i = 0; i < labels->count; i++) {
        struct instances instances = {.label = &labels->items[i]};
        if (!chosen[i]) {
            track_mark_instances(other_marks, frame, &instances);
            others++;
            continue;
        }
        struct pen pen = pen_at(area, row++), name = pen_split(&pen, gutter - 1);
        context_draw_filter_mark(&name, context, labels->items[i].name);
        pen_styled(&name, theme_series((uint32_t)i), labels->items[i].name);
        pen_skip(&pen, 1);
        track_draw_instances(pen, frame, &instances, theme_series((uint32_t)i),
                             filter_state_role(&context->session->filter, labels->items[i].name) ==
                                 FILTER_EXCLUDE);
    }
    if (others) {
        struct pen pen = pen_at(area, row), name = pen_split(&pen, gutter);
        pen_format(&name, ROLE_FAINT, row ? "%zu more" : "labels", others);
        track_draw_marks(pen, frame, other_marks, theme_style(ROLE_PLAIN));
    }
    free(other_marks);
}

/* Which samples a timer keeps can change long after they were counted. */
static void update_activity(struct strip *strip, struct page_context *context)
{
    const struct selection *selection = context->session->selection;
    struct activity_request request = {strip->axis, context->filter_generation, NO_ID};
    bool grew = strip->activity.generation != selection->profile->generation &&
                strip->activity.request.filter_generation == context->filter_generation;
    activity_update(&strip->activity, selection, &request);
    uint64_t kept_ns = 0;
    for (int column = 0; column < strip->axis.columns; column++)
        kept_ns += (uint64_t)activity_row(&strip->activity, ACTIVITY_ALL)[column].kept_ns;
    if (grew && selection->by_name && kept_ns != (uint64_t)selection->cpu.value) {
        request.filter_generation = ++context->filter_generation;
        activity_update(&strip->activity, selection, &request);
    }
}

void strip_draw(struct strip *strip, struct page_context *context, struct rect area,
                struct interval window)
{
    const struct profile *profile = context->session->profile;
    strip->area = area;
    if (!area.height)
        return;
    bool *chosen = choose_labels(context, area.height - 1);
    int gutter = gutter_width(profile->labels, chosen, area.width);
    strip->left = area.x + gutter;
    strip->axis = time_axis_whole(profile, area.width - gutter);
    update_activity(strip, context);

    struct track_frame frame = {
        strip->axis, profile->duration_ns, &context->kept_times, context->session->range, window,
        -1};
    struct pen pen = pen_at(rect_take_top(&area, 1), 0), name = pen_split(&pen, gutter);
    pen_text(&name, ROLE_FAINT, "cpu");
    track_draw_chart(pen, &frame, activity_row(&strip->activity, ACTIVITY_ALL),
                     activity_scale_ns(&strip->activity), ROLE_ACCENT, 0, 1);
    draw_labels(strip, context, area, chosen, &frame);
    free(chosen);
}

bool strip_click(struct strip *strip, const struct mouse *mouse, struct interval *range)
{
    int column = MAX(0, MIN(mouse->x - strip->left, strip->axis.columns - 1));
    *range = (struct interval){0};
    if (mouse->gesture == MOUSE_PRESS) {
        strip->dragging = rect_contains(strip->area, mouse->x, mouse->y);
        strip->anchor = column;
        return strip->dragging;
    }
    if (!strip->dragging)
        return false;
    strip->dragging = mouse->gesture == MOUSE_DRAG;
    *range = (struct interval){time_axis_time(strip->axis, MIN(column, strip->anchor)),
                               time_axis_time(strip->axis, MAX(column, strip->anchor) + 1)};
    return true;
}
