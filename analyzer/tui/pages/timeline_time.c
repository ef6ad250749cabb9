#include "base/quantity.h"
#include "tui/pages/timeline.h"

static int64_t axis_span_ns(struct time_axis axis)
{
    return MIN(time_axis_time(axis, axis.columns) - axis.origin_ns, QUANTITY_MAX_NS);
}

static void set_window(struct timeline *timeline, const struct profile *profile, int64_t start_ns,
                       int64_t span_ns)
{
    int columns = MAX(timeline->axis.columns, 1);
    struct time_axis whole = time_axis_whole(profile, columns);
    span_ns = MAX(span_ns, columns);
    if (span_ns >= profile->duration_ns) {
        timeline->window = (struct interval){0};
        timeline->axis = whole;
        return;
    }
    start_ns = MAX(MIN(start_ns, axis_span_ns(whole) - span_ns), 0);
    timeline->window = (struct interval){start_ns, start_ns + span_ns};
    timeline->axis = time_axis_over(start_ns, span_ns, columns);
}

void timeline_zoom(struct timeline *timeline, const struct profile *profile, double factor,
                   int64_t centre_ns)
{
    double span_ns = MIN((double)axis_span_ns(timeline->axis) * factor, (double)QUANTITY_MAX_NS);
    double before_ns = MIN((double)(centre_ns - timeline->axis.origin_ns) * factor, span_ns);
    set_window(timeline, profile, centre_ns - (int64_t)MAX(before_ns, 0), (int64_t)span_ns);
}

void timeline_zoom_to(struct timeline *timeline, const struct profile *profile,
                      struct interval range)
{
    int64_t span_ns = MIN(range.stop_ns - range.start_ns, QUANTITY_MAX_NS / 2);
    set_window(timeline, profile, range.start_ns - span_ns / 4, span_ns + span_ns / 2);
}

static int64_t column_start_ns(struct time_axis axis, int64_t time_ns)
{
    int64_t into_ns = (time_ns - axis.origin_ns) % axis.column_ns;
    return MAX(time_ns - (into_ns < 0 ? into_ns + axis.column_ns : into_ns), 0);
}

static void bring_into_sight(struct timeline *timeline, const struct profile *profile,
                             int64_t time_ns)
{
    struct time_axis axis = timeline->axis;
    int column = time_axis_column(axis, time_ns);
    if (column >= 0 && column < axis.columns)
        return;
    int before = column < 0 ? axis.columns / 4 : axis.columns * 3 / 4;
    set_window(timeline, profile, column_start_ns(axis, time_ns) - before * axis.column_ns,
               axis_span_ns(axis));
}

void timeline_put_caret(struct timeline *timeline, struct page_context *context, int64_t time_ns)
{
    const struct profile *profile = context->session->profile;
    timeline->caret_ns = MAX(MIN(time_ns, profile->duration_ns - 1), 0);
    bring_into_sight(timeline, profile, timeline->caret_ns);
    if (!timeline->selecting)
        return;
    struct time_axis axis = timeline->axis;
    int64_t first_ns = column_start_ns(axis, MIN(timeline->anchor_ns, timeline->caret_ns));
    int64_t last_ns = column_start_ns(axis, MAX(timeline->anchor_ns, timeline->caret_ns));
    context->session->range =
        (struct interval){first_ns, MIN(last_ns + axis.column_ns, profile->duration_ns)};
}

void timeline_select_instance(struct timeline *timeline, struct page_context *context, size_t index)
{
    const struct profile *profile = context->session->profile;
    struct instances instances;
    if (!timeline_instances(timeline_current(timeline), profile, &instances) ||
        index >= instances_count(&instances))
        return;
    struct instance instance = instances_get(&instances, index);
    timeline->selecting = false;
    timeline->instance = (uint32_t)index;
    context->session->range = timeline_instance_range(&instance, profile);
    timeline_put_caret(timeline, context, instance.start_ns);
}

static void move(struct timeline *timeline, struct page_context *context, int columns)
{
    int column = time_axis_column(timeline->axis, timeline->caret_ns);
    timeline_put_caret(timeline, context, time_axis_time(timeline->axis, column + columns));
}

static void toggle_selecting(struct timeline *timeline, struct page_context *context)
{
    timeline->selecting = !timeline->selecting;
    timeline->anchor_ns = timeline->caret_ns;
    timeline_put_caret(timeline, context, timeline->caret_ns);
}

/* Goes on from whichever end of the selection the caret is at, or else begins a new one. */
static void extend(struct timeline *timeline, struct page_context *context, int columns)
{
    struct interval range = context->session->range;
    int caret = time_axis_column(timeline->axis, timeline->caret_ns);
    bool was_selecting = timeline->selecting, has_range = context_has_range(context);
    if (!was_selecting)
        timeline->anchor_ns =
            has_range && caret == time_axis_column(timeline->axis, range.stop_ns - 1)
                ? range.start_ns
            : has_range && caret == time_axis_column(timeline->axis, range.start_ns)
                ? range.stop_ns - 1
                : timeline->caret_ns;
    timeline->selecting = true;
    move(timeline, context, columns);
    timeline->selecting = was_selecting;
}

static void zoom_in(struct timeline *timeline, struct page_context *context)
{
    const struct profile *profile = context->session->profile;
    struct interval range = context->session->range;
    if (context_has_range(context) &&
        range.stop_ns - range.start_ns < axis_span_ns(timeline->axis) / 2) {
        timeline_zoom_to(timeline, profile, range);
        timeline->caret_ns = MAX(MIN(timeline->caret_ns, range.stop_ns - 1), range.start_ns);
    } else {
        timeline_zoom(timeline, profile, 0.5, timeline->caret_ns);
    }
}

bool timeline_act_on_time(struct timeline *timeline, struct page_context *context,
                          enum action action)
{
    const struct profile *profile = context->session->profile;
    int stride = MAX(timeline->axis.columns / 8, 1);
    switch (action) {
    case ACTION_LEFT:
    case ACTION_RIGHT:
        move(timeline, context, action == ACTION_LEFT ? -1 : 1);
        return true;
    case ACTION_STRIDE_LEFT:
    case ACTION_STRIDE_RIGHT:
        move(timeline, context, action == ACTION_STRIDE_LEFT ? -stride : stride);
        return true;
    case ACTION_FIRST:
    case ACTION_LAST:
        timeline_put_caret(timeline, context, action == ACTION_FIRST ? 0 : INT64_MAX);
        return true;
    case ACTION_EXTEND_LEFT:
    case ACTION_EXTEND_RIGHT:
        extend(timeline, context, action == ACTION_EXTEND_LEFT ? -1 : 1);
        return true;
    case ACTION_SELECT:
        toggle_selecting(timeline, context);
        return true;
    case ACTION_ZOOM_IN:
        zoom_in(timeline, context);
        return true;
    case ACTION_ZOOM_OUT:
        timeline_zoom(timeline, profile, 2, timeline->caret_ns);
        return true;
    case ACTION_ZOOM_ALL:
        set_window(timeline, profile, 0, INT64_MAX);
        return true;
    default:
        return false;
    }
}
