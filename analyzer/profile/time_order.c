#include "profile/time_order.h"

#include <string.h>

#include "base/search.h"

void time_order_reserve_samples(struct profile_samples *samples, size_t more)
{
    if (samples->count + more <= samples->capacity)
        return;
    samples->time_ns = array_grow(samples->time_ns, &samples->capacity, samples->count + more,
                                  sizeof *samples->time_ns);
    samples->thread = memory_resize(samples->thread, samples->capacity, sizeof *samples->thread);
    samples->stack = memory_resize(samples->stack, samples->capacity, sizeof *samples->stack);
    samples->weight = memory_resize(samples->weight, samples->capacity, sizeof *samples->weight);
    samples->cpu = memory_resize(samples->cpu, samples->capacity, sizeof *samples->cpu);
}

static void free_samples(struct profile_samples *samples)
{
    free(samples->time_ns);
    free(samples->thread);
    free(samples->stack);
    free(samples->weight);
    free(samples->cpu);
}

void time_order_free(struct profile *profile)
{
    free_samples(&profile->samples);
    array_each (metric, &profile->metrics)
        free_samples(&metric->samples);
    array_free(&profile->loader->ordered_events);
    array_free(&profile->loader->loose_stretches);
    id_map_free(&profile->loader->last_loose_stretch);
}

static size_t first_at_or_after(const int64_t *times, size_t count, int64_t time_ns)
{
    return search_first(i, count, times[i] >= time_ns);
}

size_t profile_samples_at(const struct profile_samples *samples, int64_t time_ns)
{
    return first_at_or_after(samples->time_ns, samples->count, time_ns);
}

size_t profile_span_at(const struct profile_thread *thread, int64_t time_ns)
{
    size_t later = search_first(i, thread->spans.count, thread->spans.items[i].start_ns > time_ns);
    return later ? later - 1 : 0;
}

void time_order_add_state(struct profile *profile, uint32_t id, int64_t time_ns, unsigned code)
{
    struct profile_thread *thread = &profile->threads.items[id];
    uint8_t state = code & ~(unsigned)STATE_CARRIED_OVER;
    struct profile_span last =
        thread->spans.count ? *array_last(&thread->spans) : (struct profile_span){.start_ns = -1};
    /* One wait may follow another in a new place; anything else that repeats a state is no change.
     */
    bool may_repeat = state >= THREAD_PREEMPTED && state == code;
    if (state == last.state && !may_repeat)
        return;
    if (last.start_ns >= time_ns) {
        time_ns = last.start_ns;
        thread->spans.count--;
    }
    array_push(&thread->spans, (struct profile_span){time_ns, STACK_EMPTY, state});
    loader_note_span_change(profile, time_ns);
}

void time_order_place_wait(struct profile *profile, uint32_t id, int64_t time_ns, uint32_t stack)
{
    struct profile_thread *thread = &profile->threads.items[id];
    if (!thread->spans.count)
        return;
    struct profile_span *span = &thread->spans.items[profile_span_at(thread, time_ns)];
    if (span->start_ns <= time_ns && span->state >= THREAD_PREEMPTED && span->stack != stack) {
        span->stack = stack;
        loader_note_span_change(profile, span->start_ns);
    }
}

/* Moves the event's stretches from the chain that ends at `last` to its timer. */
static void gather_stretches(const struct profile_loader *loader, uint32_t last,
                             struct profile_timer *timer, struct profile_event *event)
{
    const struct loose_stretch *loose = loader->loose_stretches.items;
    event->first_stretch = (uint32_t)timer->stretches.count;
    for (uint32_t at = last; at != NO_ID && loose[at].stretch.start_ns >= event->start_ns;
         at = loose[at].earlier)
        event->stretch_count++;
    array_resize(&timer->stretches, timer->stretches.count + event->stretch_count);
    for (uint32_t i = event->stretch_count; i > 0; i--, last = loose[last].earlier)
        timer->stretches.items[event->first_stretch + i - 1] = loose[last].stretch;
}

static struct packed_event pack_event(struct profile_timer *timer, struct profile_event event)
{
    int64_t length_ns = event.stop_ns - event.start_ns;
    struct packed_event packed = {event.start_ns, (uint32_t)event.value,
                                  event.thread & ((1U << PACKED_THREAD_BITS) - 1),
                                  event.flags & ((1U << PACKED_FLAG_BITS) - 1),
                                  length_ns ? EVENT_FORM_SPAN : EVENT_FORM_POINT};
    if (packed.amount == event.value && (!length_ns || length_ns == event.value) &&
        packed.thread == event.thread && packed.flags == event.flags && !event.stretch_count)
        return packed;
    array_push(&timer->wide_events, event);
    return (struct packed_event){event.start_ns, (uint32_t)timer->wide_events.count - 1,
                                 .form = EVENT_FORM_WIDE};
}

void time_order_add_event(struct profile *profile, uint32_t id, struct profile_event event)
{
    struct profile_loader *loader = profile->loader;
    struct profile_timer *timer = &profile->timers.items[id];
    if (event.flags & (EVENT_STRETCH | EVENT_TOTAL)) {
        uint64_t key = id_map_key(id, event.thread);
        uint32_t last = id_map_get(&loader->last_loose_stretch, key);
        if (event.flags & EVENT_STRETCH) {
            id_map_put(&loader->last_loose_stretch, key, (uint32_t)loader->loose_stretches.count);
            array_push(&loader->loose_stretches,
                       (struct loose_stretch){{event.start_ns, event.stop_ns}, last});
            return;
        }
        gather_stretches(loader, last, timer, &event);
        id_map_remove(&loader->last_loose_stretch, key);
        if (!loader->last_loose_stretch.entries.count)
            loader->loose_stretches.count = 0;
    }
    array_push(&timer->events, pack_event(timer, event));
    loader->change.events_ns = MIN(loader->change.events_ns, event.start_ns);
}

static int compare_events(const void *first, const void *second, void *timer)
{
    int order = COMPARE(((const struct packed_event *)first)->start_ns,
                        ((const struct packed_event *)second)->start_ns);
    if (order)
        return order;
    struct profile_event a = profile_event_unpack(timer, first),
                         b = profile_event_unpack(timer, second);
    return a.thread != b.thread ? COMPARE(a.thread, b.thread) : COMPARE(b.stop_ns, a.stop_ns);
}

/* Sorts the `count` events that follow the ordered ones, and merges the two from the back. */
static void merge_events(struct profile_timer *timer, size_t ordered, size_t count)
{
    struct packed_event *events = timer->events.items;
    size_t at = MAX(ordered, 1);
    while (at < ordered + count && compare_events(&events[at - 1], &events[at], timer) <= 0)
        at++;
    if (at == ordered + count)
        return;
    qsort_r(events + ordered, count, sizeof *events, compare_events, timer);
    struct packed_event *added = memory_resize(NULL, count, sizeof *added);
    memcpy(added, events + ordered, count * sizeof *added);
    for (at = ordered + count; count;) {
        bool takes_older =
            ordered && compare_events(&events[ordered - 1], &added[count - 1], timer) > 0;
        events[--at] = takes_older ? events[--ordered] : added[--count];
    }
    free(added);
}

/* A part at a time, since sorting takes as much memory again as what it sorts. */
static void settle_events(struct profile_timer *timer, size_t from)
{
    enum { PARTS = 16, LEAST_PART = 1024 };
    size_t part = MAX((timer->events.count - from) / PARTS + 1, LEAST_PART);
    for (; from < timer->events.count; from += part)
        merge_events(timer, from, MIN(part, timer->events.count - from));
}

static int compare_places(const void *first, const void *second, void *context)
{
    const int64_t *times = context;
    uint32_t a = *(const uint32_t *)first;
    uint32_t b = *(const uint32_t *)second;
    return times[a] != times[b] ? COMPARE(times[a], times[b]) : COMPARE(a, b);
}

static inline void permute(void *column, size_t item_bytes, const uint32_t *order, size_t count,
                           char *scratch)
{
    for (size_t i = 0; i < count; i++)
        memcpy(scratch + i * item_bytes, (char *)column + order[i] * item_bytes, item_bytes);
    memcpy(column, scratch, count * item_bytes);
}

static void sort_samples(struct profile_samples *samples, size_t from, size_t to)
{
    size_t count = to - from;
    uint32_t *order = memory_resize(NULL, count, sizeof *order);
    for (size_t i = 0; i < count; i++)
        order[i] = (uint32_t)i;
    qsort_r(order, count, sizeof *order, compare_places, samples->time_ns + from);
    char *scratch = memory_resize(NULL, count, sizeof *samples->time_ns);
    permute(samples->time_ns + from, sizeof *samples->time_ns, order, count, scratch);
    permute(samples->thread + from, sizeof *samples->thread, order, count, scratch);
    permute(samples->stack + from, sizeof *samples->stack, order, count, scratch);
    permute(samples->weight + from, sizeof *samples->weight, order, count, scratch);
    permute(samples->cpu + from, sizeof *samples->cpu, order, count, scratch);
    free(scratch);
    free(order);
}

/* A collector's samples are out of order only here and there, so this sorts just those stretches:
 * going back from the end, each stretch reaches as far as its samples must move. */
static void settle_samples(struct profile_samples *samples)
{
    const int64_t *times = samples->time_ns;
    size_t ordered = samples->ordered_count;
    int64_t *latest_before =
        memory_resize(NULL, (samples->count - ordered) / 64 + 1, sizeof *latest_before);
    int64_t latest_ns = ordered ? times[ordered - 1] : 0;
    bool in_order = true;
    for (size_t i = ordered; i < samples->count; i++) {
        if ((i - ordered) % 64 == 0)
            latest_before[(i - ordered) / 64] = latest_ns;
        in_order &= times[i] >= latest_ns;
        latest_ns = MAX(latest_ns, times[i]);
    }
    int64_t earliest_ns = INT64_MAX;
    bool disturbed = false;
    for (size_t i = samples->count, end = i; !in_order && i-- > ordered;) {
        disturbed |= times[i] > earliest_ns;
        earliest_ns = MIN(earliest_ns, times[i]);
        if ((i - ordered) % 64 || (latest_before[(i - ordered) / 64] > earliest_ns && i > ordered))
            continue;
        size_t from = i == ordered ? first_at_or_after(times, ordered, earliest_ns + 1) : i;
        if (disturbed || from < i)
            sort_samples(samples, from, end);
        disturbed = false;
        end = i;
    }
    free(latest_before);
    samples->ordered_count = samples->count;
}

void time_order_settle(struct profile *profile)
{
    settle_samples(&profile->samples);
    array_each (metric, &profile->metrics)
        settle_samples(&metric->samples);
    struct profile_loader *loader = profile->loader;
    array_resize(&loader->ordered_events, profile->timers.count);
    for (size_t id = 0; id < profile->timers.count; id++) {
        settle_events(&profile->timers.items[id], loader->ordered_events.items[id]);
        loader->ordered_events.items[id] = profile->timers.items[id].events.count;
    }
}
