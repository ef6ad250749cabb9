#include "analysis/distribution.h"
#include "base/quantity.h"
#include "tui/pages/timeline.h"
#include "tui/widgets/track.h"

/* The last instance that starts by the end of the caret's column, or else the first. */
static size_t instance_at_caret(const struct timeline *timeline, const struct instances *instances)
{
    int column = time_axis_column(timeline->axis, timeline->caret_ns);
    size_t after = track_instance_from(instances, time_axis_time(timeline->axis, column + 1));
    return after ? after - 1 : 0;
}

static void step_instance(struct timeline *timeline, struct page_context *context,
                          const struct instances *instances, int direction)
{
    size_t index = timeline_subject(timeline, context).instance;
    if (index == NO_ID)
        index = track_instance_from(instances, timeline->caret_ns) - (direction < 0);
    else
        index += (size_t)direction;
    if (index < instances_count(instances))
        timeline_select_instance(timeline, context, index);
    else
        context_say(context, ROLE_WARNING, "There is no %s interval.",
                    direction < 0 ? "earlier" : "later");
}

static size_t activity_row_of(const struct timeline *timeline, const struct track *track)
{
    for (size_t i = 0; track->kind == TRACK_THREAD && i < timeline->activity.threads.count; i++)
        if (timeline->activity.threads.items[i] == track->id)
            return ACTIVITY_FIRST_THREAD + i;
    return track->kind == TRACK_FUNCTION ? ACTIVITY_FUNCTION
           : track->kind == TRACK_IDLE   ? ACTIVITY_GROUP
                                         : ACTIVITY_ALL;
}

/* By column, what makes a burst on the cursor's track, for the caller to free. For memory that is
 * its growth. */
static int64_t *current_heights(const struct timeline *timeline, int count)
{
    const struct track *track = timeline_current(timeline);
    if (track->kind == TRACK_RESOURCE)
        return memory_copy(resource_charts_row(&timeline->resources, track->id == CHART_RESIDENT
                                                                         ? CHART_GROWTH
                                                                         : track->id),
                           (size_t)count * sizeof(int64_t));
    const struct activity_cell *cells =
        activity_row(&timeline->activity, activity_row_of(timeline, track));
    int64_t *heights = memory_zeroed((size_t)count, sizeof *heights);
    for (int i = 0; i < count; i++)
        heights[i] = MAX(cells[i].cpu_ns, 0);
    return heights;
}

/* A burst rises half-way from the usual level to the peak, and takes in the slopes on its sides. */
struct burst_levels {
    int64_t slope, burst;
};

static struct burst_levels burst_levels(const int64_t *heights, int count)
{
    int64_t *sorted = memory_copy(heights, (size_t)count * sizeof *sorted);
    distribution_sort(sorted, (size_t)count);
    int64_t usual = sorted[count / 4], rise = sorted[count - 1] - usual;
    free(sorted);
    if (rise <= usual / 4)
        return (struct burst_levels){INT64_MAX, INT64_MAX};
    return (struct burst_levels){usual + rise / 5, usual + rise / 2};
}

static void step_burst(struct timeline *timeline, struct page_context *context, int direction)
{
    struct time_axis axis = timeline->activity.request.axis;
    struct interval range = context->session->range;
    int count = time_axis_column(axis, context->session->profile->duration_ns - 1) + 1;
    count = MAX(MIN(count, axis.columns), 1);
    int64_t *heights = current_heights(timeline, count);
    struct burst_levels levels = burst_levels(heights, count);
    int column = time_axis_column(axis, timeline->caret_ns);
    if (timeline->caret_ns >= range.start_ns && timeline->caret_ns < range.stop_ns)
        column =
            time_axis_column(axis, direction < 0 ? range.start_ns : range.stop_ns - 1) + direction;
    for (int step = 0; step < count; step++, column += direction) {
        int first = (column + 2 * count) % count, last = first;
        if (heights[first] <= levels.burst)
            continue;
        while (first > 0 && heights[first - 1] > levels.slope)
            first--;
        while (last < count - 1 && heights[last + 1] > levels.slope)
            last++;
        timeline->selecting = true;
        timeline->anchor_ns = time_axis_time(axis, last);
        timeline_put_caret(timeline, context, time_axis_time(axis, first));
        timeline->selecting = false;
        free(heights);
        return;
    }
    free(heights);
    context_say(context, ROLE_WARNING, "No burst stands out here; Space selects by hand.");
}

static void move_edge(struct timeline *timeline, struct page_context *context,
                      const struct instances *instances, bool moves_start)
{
    struct row subject = timeline_subject(timeline, context);
    size_t index =
        subject.instance != NO_ID ? subject.instance : instance_at_caret(timeline, instances);
    struct instance instance = instances_get(instances, index);
    /* Between two intervals, a start can only be meant for the later one. */
    if (subject.instance == NO_ID && moves_start && instance.stop_ns <= timeline->caret_ns &&
        index + 1 < instances_count(instances))
        instance = instances_get(instances, ++index);
    struct interval range = timeline_instance_range(&instance, context->session->profile);
    int column = time_axis_column(timeline->axis, timeline->caret_ns);
    if (moves_start)
        range.start_ns = time_axis_time(timeline->axis, column);
    else
        range.stop_ns = time_axis_time(timeline->axis, column + 1);

    char *target = memory_format("%s[%zu]", subject.label, index + 1);
    struct quantity_text start = quantity_time(range.start_ns), stop = quantity_time(range.stop_ns);
    const char *stop_text = moves_start && instance.stop_ns == LABEL_OPEN ? "open" : stop.text;
    struct instances edited;
    if (context_run(context, (const char *[]){"adjust", target, start.text, stop_text, NULL}) &&
        timeline_instances(timeline_current(timeline), context->session->profile, &edited)) {
        timeline->instance = (uint32_t)track_instance_from(&edited, range.start_ns);
        timeline->selecting = false;
        context->session->range = range;
    }
    free(target);
}

bool timeline_act_on_intervals(struct timeline *timeline, struct page_context *context,
                               enum action action)
{
    struct instances instances;
    bool named =
        timeline_instances(timeline_current(timeline), context->session->profile, &instances);
    bool steps = action == ACTION_NEXT_ITEM || action == ACTION_PREVIOUS_ITEM;
    bool edits = action == ACTION_MOVE_START || action == ACTION_MOVE_STOP;
    int direction = action == ACTION_PREVIOUS_ITEM ? -1 : 1;
    if (!steps && !edits && action != ACTION_OPEN)
        return false;
    if (action == ACTION_OPEN && timeline_current(timeline)->kind == TRACK_IDLE)
        timeline_list_idle(timeline, context);
    else if (!named)
        step_burst(timeline, context, direction);
    else if (!instances_count(&instances))
        context_say(context, ROLE_WARNING, "It has no intervals.");
    else if (steps)
        step_instance(timeline, context, &instances, direction);
    else if (edits)
        move_edge(timeline, context, &instances, action == ACTION_MOVE_START);
    else
        timeline_select_instance(timeline, context, instance_at_caret(timeline, &instances));
    return true;
}
