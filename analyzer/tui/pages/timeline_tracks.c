#include <assert.h>
#include <string.h>

#include "analysis/function_name.h"
#include "tui/pages/timeline.h"

static int compare_threads(const void *first, const void *second, void *context)
{
    const struct selection *selection = context;
    uint32_t a = *(const uint32_t *)first, b = *(const uint32_t *)second;
    const struct profile_thread *threads = selection->profile->threads.items;
    if (threads[a].rank != threads[b].rank)
        return COMPARE(threads[a].rank, threads[b].rank);
    /* Within a rank the order is fixed, since ranks are sorted anew as threads appear. */
    int order = threads[a].rank != RECORD_NO_RANK
                    ? 0
                    : COMPARE(selection->threads.items[b].value, selection->threads.items[a].value);
    return order ? order : COMPARE(a, b);
}

/* Tracks that changed places with every refresh could not be followed. */
static void order_threads(struct timeline *timeline, const struct page_context *context)
{
    struct selection *selection = context->session->selection;
    size_t known =
        timeline->order_generation == context->filter_generation ? timeline->thread_order.count : 0;
    if (profile_has_ranks(selection->profile))
        known = 0;
    timeline->order_generation = context->filter_generation;
    timeline->thread_order.count = known;
    for (size_t id = known; id < selection->profile->threads.count; id++)
        array_push(&timeline->thread_order, (uint32_t)id);
    if (timeline->thread_order.count > known)
        qsort_r(timeline->thread_order.items + known, timeline->thread_order.count - known,
                sizeof(uint32_t), compare_threads, selection);
}

const struct track *timeline_current(const struct timeline *timeline)
{
    assert(timeline->scroll.cursor < timeline->tracks.count);
    return &timeline->tracks.items[timeline->scroll.cursor];
}

/* Whether it used a CPU for under a hundredth of its life, as far as the filter keeps it. */
static bool is_idle(const struct selection *selection, uint32_t id)
{
    const struct profile_thread *thread = &selection->profile->threads.items[id];
    if (thread->mpi_role == MPI_ROLE_CALLER && !*selection->filter)
        return false;
    bool lives = thread->spans.count && array_last(&thread->spans)->state != THREAD_ABSENT;
    int64_t life_ns =
        (lives ? selection->profile->duration_ns : thread->last_ns) - thread->first_ns;
    return selection->threads.items[id].value <= life_ns / 100;
}

static void add_thread_tracks(struct timeline *timeline, const struct selection *selection)
{
    enum { LEAST_SHARING = 3 };
    timeline->idle_threads.count = 0;
    array_each (id, &timeline->thread_order)
        if (!timeline->lists_idle && is_idle(selection, *id))
            array_push(&timeline->idle_threads, *id);
    if (timeline->idle_threads.count < LEAST_SHARING)
        timeline->idle_threads.count = 0;
    array_each (id, &timeline->thread_order) {
        const char *name = selection->profile->threads.items[*id].name;
        if (!timeline->idle_threads.count || !is_idle(selection, *id))
            array_push(&timeline->tracks, (struct track){TRACK_THREAD, *id, name ? name : ""});
    }
    if (timeline->idle_threads.count)
        array_push(&timeline->tracks,
                   (struct track){TRACK_IDLE, 0, *selection->filter ? "other" : "idle"});
}

static void add_tracks(struct timeline *timeline, const struct profile *profile)
{
    static const char *const resource_names[] = {
        [CHART_RESIDENT] = "rss", [CHART_READ] = "read", [CHART_WRITTEN] = "write"};
    timeline->tracks.count = 0;
    array_push(&timeline->tracks, (struct track){TRACK_CPU, 0, "cpu"});
    if (timeline->function != NO_ID)
        array_push(&timeline->tracks, (struct track){TRACK_FUNCTION, timeline->function,
                                                     function_name(profile, timeline->function)});
    for (uint32_t i = 0; i < profile->labels->count; i++) {
        const char *name = string_pool_keep(&timeline->label_names, profile->labels->items[i].name);
        array_push(&timeline->tracks, (struct track){TRACK_LABEL, i, name});
    }
    for (uint32_t id = 0; id < profile->timers.count; id++) {
        const struct timer_record *timer = &profile->timers.items[id].record;
        if (timer->kind == TIMER_TIMER)
            array_push(&timeline->tracks, (struct track){TRACK_TIMER, id, timer->name});
    }
    for (enum resource_chart chart = 0; chart < COUNT_OF(resource_names); chart++)
        if (resource_charts_have(profile, chart))
            array_push(&timeline->tracks,
                       (struct track){TRACK_RESOURCE, chart, resource_names[chart]});
}

void timeline_list_tracks(struct timeline *timeline, const struct page_context *context)
{
    struct track former = timeline->tracks.count ? *timeline_current(timeline) : (struct track){0};
    order_threads(timeline, context);
    add_tracks(timeline, context->session->profile);
    add_thread_tracks(timeline, context->session->selection);
    timeline->scroll.count = timeline->tracks.count;
    timeline->scroll.cursor = MIN(timeline->scroll.cursor, timeline->tracks.count - 1);
    array_each (track, &timeline->tracks)
        if (track->kind == former.kind &&
            (track->kind == TRACK_LABEL ? track->name == former.name : track->id == former.id))
            timeline->scroll.cursor = (size_t)(track - timeline->tracks.items);
}

void timeline_list_idle(struct timeline *timeline, const struct page_context *context)
{
    timeline->lists_idle = true;
    timeline_list_tracks(timeline, context);
}

bool timeline_instances(const struct track *track, const struct profile *profile,
                        struct instances *instances)
{
    *instances = (struct instances){0};
    if (track->kind == TRACK_LABEL)
        instances->label = label_set_find(profile->labels, track->name);
    else if (track->kind == TRACK_TIMER)
        instances->timer = &profile->timers.items[track->id];
    return instances->label || instances->timer;
}

struct interval timeline_instance_range(const struct instance *instance,
                                        const struct profile *profile)
{
    int64_t stop_ns = instance->stop_ns == LABEL_OPEN ? profile->duration_ns : instance->stop_ns;
    return (struct interval){instance->start_ns, MAX(stop_ns, instance->start_ns + 1)};
}

static bool selects_instance(const struct timeline *timeline, const struct page_context *context)
{
    const struct session *session = context->session;
    struct instances instances;
    if (!context_has_range(context) ||
        !timeline_instances(timeline_current(timeline), session->profile, &instances) ||
        timeline->instance >= instances_count(&instances))
        return false;
    struct instance instance = instances_get(&instances, timeline->instance);
    struct interval range = timeline_instance_range(&instance, session->profile);
    return range.start_ns == session->range.start_ns &&
           (range.stop_ns == session->range.stop_ns || instance.stop_ns == LABEL_OPEN);
}

struct row timeline_subject(const struct timeline *timeline, const struct page_context *context)
{
    struct row subject = row_about_nothing();
    if (!timeline->tracks.count)
        return subject;
    const struct track *track = timeline_current(timeline);
    if (track->kind == TRACK_FUNCTION)
        subject.function = track->id;
    else if (track->kind == TRACK_LABEL)
        subject.label = track->name;
    else if (track->kind == TRACK_TIMER)
        subject.timer = track->id;
    else if (track->kind == TRACK_THREAD)
        subject.thread = track->id;
    if (selects_instance(timeline, context))
        subject.instance = timeline->instance;
    return subject;
}
