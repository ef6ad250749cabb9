#include "recorder/timers/ring_source.h"

#include "base/clock.h"

/* How long news of a thread may take to come through the sampler. */
#define THREAD_NEWS_NS (500 * NS_PER_MS)

enum { MAX_UNPLACED = 1 << 20 };
enum { KNOWN_FLAGS = EVENT_STRETCH | EVENT_TOTAL | EVENT_UNNESTED | EVENT_HANDED_OVER };

struct drain {
    struct ring_source *source;
    struct ring_setting *setting;
    struct stream_writer *writer;
    int64_t now_ns;
    size_t requests_left;
    uint64_t undefined;
    bool looked_at_threads;
};

struct ring_source ring_source_for(struct ring_reader reader, pid_t pid, bool foreign)
{
    return (struct ring_source){.reader = reader,
                                .pid = pid,
                                .drained_ns = clock_monotonic_ns(),
                                .foreign = foreign,
                                .tids = tid_map_for(pid, reader.pid)};
}

void ring_source_close(struct ring_source *source)
{
    ring_reader_close(&source->reader);
    tid_map_free(&source->tids);
    array_free(&source->timers);
    array_free(&source->unplaced);
}

/* Moves the present forward if `ticks` lies beyond it. What still does then is false. */
static void catch_up(struct drain *drain, uint64_t ticks)
{
    struct tsc_scale *scale = &drain->setting->scale;
    if (drain->source->reader.clock == RING_CLOCK_MONOTONIC) {
        if (ticks > (uint64_t)drain->now_ns)
            drain->now_ns = clock_monotonic_ns();
    } else if (ticks > array_last(&scale->anchors)->ticks) {
        tsc_scale_add_now(scale);
    }
}

static int64_t time_of(const struct drain *drain, uint64_t ticks)
{
    if (drain->source->reader.clock == RING_CLOCK_MONOTONIC)
        return (int64_t)MIN(ticks, (uint64_t)drain->now_ns);
    return tsc_scale_convert(&drain->setting->scale, ticks);
}

static void pass_on_requests(struct drain *drain)
{
    const struct timer_rings_options *options = &drain->setting->options;
    uint64_t ticks;
    bool resume;
    while (drain->requests_left &&
           ring_reader_next_request(&drain->source->reader, &ticks, &resume)) {
        drain->requests_left--;
        catch_up(drain, ticks);
        if (options->on_request)
            options->on_request(options->context, drain->source->pid, time_of(drain, ticks),
                                resume);
    }
}

static const struct source_timer *find_timer(struct drain *drain, uint32_t id)
{
    struct ring_source *source = drain->source;
    if (id < source->timers.count && source->timers.items[id].known)
        return &source->timers.items[id];
    struct timer_record timer;
    char name[RING_MAX_NAME_BYTES + 1];
    if (!ring_reader_timer(&source->reader, id, &timer, name))
        return NULL;
    if (id >= source->timers.count)
        array_resize(&source->timers, id + 1);
    source->timers.items[id] =
        (struct source_timer){true, timer.kind, stream_writer_timer(drain->writer, &timer)};
    return &source->timers.items[id];
}

static int64_t running_ns(const struct ring_event *raw, const struct event_record *event)
{
    int64_t span_ns = event->stop_ns - event->start_ns;
    uint64_t span_ticks = raw->stop_ticks - raw->start_ticks;
    if (!(event->flags & EVENT_TOTAL) || (uint64_t)raw->value >= span_ticks)
        return span_ns;
    double share = (double)(uint64_t)raw->value / (double)span_ticks;
    return (int64_t)((double)span_ns * share + 0.5);
}

static void write_foreign(struct drain *drain, struct event_record *event)
{
    struct ring_source *source = drain->source;
    int32_t tid = tid_map_find(&source->tids, event->thread.tid);
    if (!tid && !drain->looked_at_threads) {
        drain->looked_at_threads = true;
        tid_map_learn_living(&source->tids, &drain->setting->history);
        tid = tid_map_find(&source->tids, event->thread.tid);
    }
    if (tid) {
        event->thread.tid = tid;
        stream_writer_event(drain->writer, event);
        return;
    }
    array_push(&source->unplaced, *event);
}

static void write_event(struct drain *drain, const struct ring_event *raw)
{
    struct event_record event = {
        .thread = {drain->source->pid, raw->tid},
        .flags = raw->timer_and_flags >> RING_EVENT_FLAGS_SHIFT & KNOWN_FLAGS,
        .start_ns = time_of(drain, raw->start_ticks),
    };
    if (raw->start_ticks < drain->source->reader.since_ticks ||
        !recording_windows_hold(&drain->setting->windows, event.start_ns))
        return;
    const struct source_timer *timer =
        find_timer(drain, raw->timer_and_flags & ((1U << RING_EVENT_FLAGS_SHIFT) - 1));
    if (!timer || raw->tid <= 0) {
        drain->undefined++;
        return;
    }
    event.timer = timer->stream_id;
    event.stop_ns = timer->kind == TIMER_PROBE || raw->stop_ticks < raw->start_ticks
                        ? event.start_ns
                        : time_of(drain, raw->stop_ticks);
    event.value = timer->kind == TIMER_TIMER ? running_ns(raw, &event) : raw->value;
    if (drain->source->foreign)
        write_foreign(drain, &event);
    else
        stream_writer_event(drain->writer, &event);
}

static void write_batch(struct drain *drain, const struct ring_event *events, size_t count)
{
    uint64_t latest = 0;
    for (size_t i = 0; i < count; i++)
        latest = MAX(latest, events[i].stop_ticks);
    catch_up(drain, latest);
    for (size_t i = 0; i < count; i++)
        write_event(drain, &events[i]);
}

/* Places the waiting events that ended before `until_ns`, and those whose thread is now known. */
static void place_waiting(struct drain *drain, int64_t until_ns)
{
    struct ring_source *source = drain->source;
    bool certain = true;
    array_each (event, &source->unplaced)
        if (event->stop_ns <= until_ns && !tid_map_find(&source->tids, event->thread.tid))
            certain &= tid_map_learn_ended(&source->tids, &drain->setting->history,
                                           event->thread.tid, event->start_ns);
    size_t kept = 0;
    array_each (event, &source->unplaced) {
        int32_t tid = tid_map_find(&source->tids, event->thread.tid);
        if (!tid && event->stop_ns > until_ns) {
            source->unplaced.items[kept++] = *event;
            continue;
        }
        event->thread.tid = tid ? tid : source->pid;
        stream_writer_event(drain->writer, event);
    }
    source->unplaced.count = kept;
    if (!certain)
        stream_writer_note(drain->writer,
                           "Timers of short-lived threads in another PID namespace may be shown on "
                           "the wrong thread; record from inside that namespace to avoid this.");
}

static void count_losses(struct drain *drain)
{
    struct ring_source *source = drain->source;
    uint64_t dropped = ring_reader_take_drops(&source->reader);
    if (dropped && recording_windows_reach(&drain->setting->windows, source->drained_ns))
        stream_writer_count(drain->writer, COUNTER_DROPPED_EVENTS, dropped);
    if (drain->undefined) {
        stream_writer_count(drain->writer, COUNTER_DROPPED_EVENTS, drain->undefined);
        stream_writer_note(drain->writer, "Events of null timers, or of timers beyond the limits "
                                          "in hotspan_timer(3), were dropped.");
    }
}

void ring_source_drain(struct ring_source *source, struct ring_setting *setting,
                       struct stream_writer *writer, bool last)
{
    int64_t began_ns = clock_monotonic_ns();
    struct drain drain = {source, setting, writer, began_ns, .requests_left = 2 * RING_REQUESTS};
    /* First, so that a thread's newer events cannot overtake those that wait. */
    if (source->unplaced.count) {
        drain.looked_at_threads = true;
        tid_map_learn_living(&source->tids, &setting->history);
        place_waiting(&drain, began_ns - THREAD_NEWS_NS);
    }
    ring_reader_begin_round(&source->reader);
    struct ring_event events[RING_CHUNK_EVENTS];
    size_t count;
    do {
        count = ring_reader_next_batch(&source->reader, events);
        /* After the copy, so that every request made before these events is known. */
        pass_on_requests(&drain);
        write_batch(&drain, events, count);
        if (source->unplaced.count > MAX_UNPLACED)
            place_waiting(&drain, INT64_MAX);
    } while (count);
    if (last)
        place_waiting(&drain, INT64_MAX);
    count_losses(&drain);
    source->drained_ns = began_ns;
}
