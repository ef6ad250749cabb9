#include "recorder/recorder.h"

#include "base/clock.h"
#include "recorder/process_stats.h"
#include "recorder/timers/timer_rings.h"
#include "target/target.h"

/* With one late wake-up on top of this, samples are still readable within 250 ms. */
#define FLUSH_INTERVAL_NS (150 * NS_PER_MS)
#define TIMER_INTERVAL_NS (TIMER_RINGS_DRAIN_MS * NS_PER_MS)

struct recorder {
    struct sampler *sampler; /* may be NULL */
    struct stream_writer *writer;
    struct target *target;
    struct timer_rings *timers;
    struct process_stats *processes;
    int64_t last_exit_ns; /* of a thread */
    bool attaching;
    struct sampler_listener listener;
    struct poll_set polled;
    int64_t drained_ns;
    int64_t flushed_ns;
    bool paused;
    bool expecting_requests;
};

static void on_thread_began(void *context, struct thread_id thread, int64_t time_ns)
{
    struct recorder *recorder = context;
    timer_rings_task_started(recorder->timers, thread, time_ns);
    if (thread.tid == thread.pid)
        process_stats_began(recorder->processes, thread.pid, recorder->attaching, time_ns);
}

static void on_process_forked(void *context, pid_t pid, pid_t parent)
{
    process_stats_set_parent(((struct recorder *)context)->processes, pid, parent);
}

static void on_thread_ended(void *context, struct thread_id thread, int64_t time_ns)
{
    struct recorder *recorder = context;
    timer_rings_task_exited(recorder->timers, thread, time_ns);
    recorder->last_exit_ns = time_ns;
}

static void on_process_ended(void *context, pid_t pid)
{
    struct recorder *recorder = context;
    const struct sampler_listener *listener = &recorder->listener;
    process_stats_ended(recorder->processes, pid, recorder->last_exit_ns);
    if (listener->process_ended)
        listener->process_ended(listener->context, pid);
}

static void on_before_reaping(void *context)
{
    process_stats_read_zombies(((struct recorder *)context)->processes);
}

static void on_process_reaped(void *context, pid_t pid, int wait_status)
{
    const struct sampler_listener *listener = &((struct recorder *)context)->listener;
    if (listener->process_reaped)
        listener->process_reaped(listener->context, pid, wait_status);
}

static void on_notice(void *context, const char *text)
{
    struct recorder *recorder = context;
    stream_writer_note(recorder->writer, text);
    if (recorder->listener.notice)
        recorder->listener.notice(recorder->listener.context, text);
}

static void pause_samples(struct recorder *recorder, bool paused, int64_t time_ns)
{
    if (recorder->sampler && paused != recorder->paused)
        recorder->sampler->methods->set_paused(recorder->sampler, paused, time_ns);
    recorder->paused = paused;
}

static void watch_for_requests(struct recorder *recorder)
{
    struct sampler *sampler = recorder->sampler;
    if (recorder->expecting_requests || !timer_rings_in_use(recorder->timers))
        return;
    recorder->expecting_requests = true;
    if (sampler && sampler->methods->expect_requests)
        sampler->methods->expect_requests(sampler);
}

static void on_request(void *context, pid_t pid, int64_t time_ns, bool resume)
{
    (void)pid;
    struct recorder *recorder = context;
    time_ns = MIN(time_ns, clock_monotonic_ns()); /* the time is the target's word */
    pause_samples(recorder, !resume, time_ns);
    if (resume)
        timer_rings_set_recording(recorder->timers, true, time_ns);
}

static bool start_sampler(struct recorder *recorder, struct error *error)
{
    struct sampler_output output = {
        .writer = recorder->writer,
        .target = recorder->target,
        .listener = {on_thread_began, on_thread_ended, on_process_ended, on_process_reaped,
                     on_notice, recorder, .process_forked = on_process_forked,
                     .before_reaping = on_before_reaping},
    };
    return !recorder->sampler ||
           recorder->sampler->methods->start(recorder->sampler, &output, error);
}

struct recorder *recorder_create(const struct recorder_plan *plan, struct error *error)
{
    struct stream_header header = plan->header;
    header.sampler = plan->sampler ? plan->sampler->name : "none";
    header.traits |= plan->sampler ? plan->sampler->traits : 0;

    struct recorder *recorder = memory_zeroed(1, sizeof *recorder);
    recorder->sampler = plan->sampler;
    recorder->listener = plan->listener;
    recorder->paused = plan->paused;
    recorder->writer = stream_writer_create(&header, plan->sink, plan->segment_ns);
    recorder->target = target_create(recorder->writer);
    recorder->processes = process_stats_create(recorder->writer);
    recorder->timers = timer_rings_create(&(struct timer_rings_options){
        .follow_children = plan->children, .on_request = on_request, .context = recorder});
    if (plan->paused)
        timer_rings_set_recording(recorder->timers, false, header.zero.monotonic_ns);
    for (size_t at = 0; at < plan->pid_count; at++)
        timer_rings_add_target(recorder->timers, plan->pids[at]);

    recorder->drained_ns = recorder->flushed_ns = header.zero.monotonic_ns;
    recorder->attaching = header.traits & STREAM_ATTACHED;
    bool started = start_sampler(recorder, error);
    recorder->attaching = false;
    process_stats_read(recorder->processes, true);
    if (started && stream_writer_flush(recorder->writer, recorder->flushed_ns, error))
        return recorder;
    recorder_destroy(recorder);
    return NULL;
}

void recorder_destroy(struct recorder *recorder)
{
    if (!recorder)
        return;
    if (recorder->sampler)
        recorder->sampler->methods->destroy(recorder->sampler);
    timer_rings_destroy(recorder->timers);
    process_stats_destroy(recorder->processes);
    target_destroy(recorder->target);
    stream_writer_destroy(recorder->writer);
    array_free(&recorder->polled);
    free(recorder);
}

void recorder_abandon(struct recorder *recorder, bool in_child)
{
    if (recorder->sampler && recorder->sampler->methods->abandon)
        recorder->sampler->methods->abandon(recorder->sampler);
    timer_rings_abandon(recorder->timers, in_child);
}

/* Timers come first, so that the sampler knows of a hotspan_pause before it meets its samples. */
static void drain(struct recorder *recorder)
{
    recorder->drained_ns = clock_monotonic_ns();
    timer_rings_drain(recorder->timers, recorder->writer, false);
    watch_for_requests(recorder);
    process_stats_read_zombies(recorder->processes);
    if (recorder->sampler)
        recorder->sampler->methods->drain(recorder->sampler, recorder->drained_ns);
    if (recorder->sampler && recorder->sampler->traits & STREAM_STATES)
        target_poll_goroutines(recorder->target, recorder->paused);
    process_stats_read(recorder->processes, false);
}

static bool flush(struct recorder *recorder, struct error *error)
{
    recorder->flushed_ns = recorder->drained_ns;
    return stream_writer_flush(recorder->writer, recorder->flushed_ns, error);
}

/* False if it was ended by anything but the deadline. */
static bool sleep_until(struct poll_set *polled, int64_t deadline_ns)
{
    int64_t left_ns = MAX(deadline_ns - clock_monotonic_ns(), 0);
    struct timespec timeout = {left_ns / NS_PER_SECOND, left_ns % NS_PER_SECOND};
    return ppoll(polled->items, polled->count, &timeout, NULL) == 0;
}

static void sleep_until_needed(struct recorder *recorder, int64_t deadline_ns)
{
    struct sampler *sampler = recorder->sampler;
    struct poll_set *polled = &recorder->polled;
    size_t others = polled->count;
    int64_t due_ns;
    do {
        polled->count = others;
        due_ns = sampler ? sampler->methods->prepare_poll(sampler, polled) : SAMPLER_NEVER;
    } while (sleep_until(polled, MIN(due_ns, deadline_ns)) && due_ns < deadline_ns &&
             !recorder->expecting_requests && sampler->methods->put_off &&
             sampler->methods->put_off(sampler));
}

bool recorder_step(struct recorder *recorder, struct pollfd *others, size_t count,
                   int64_t deadline_ns, struct error *error)
{
    struct poll_set *polled = &recorder->polled;
    int64_t flush_ns = recorder->flushed_ns + FLUSH_INTERVAL_NS;
    polled->count = 0;
    for (size_t at = 0; at < count; at++)
        array_push(polled, (struct pollfd){.fd = others[at].fd, .events = others[at].events});
    deadline_ns = MIN(deadline_ns, process_stats_due_ns(recorder->processes));
    sleep_until_needed(recorder,
                       MIN(MIN(deadline_ns, flush_ns), recorder->drained_ns + TIMER_INTERVAL_NS));
    for (size_t at = 0; at < count; at++)
        others[at].revents = polled->items[at].revents;

    drain(recorder);
    return recorder->drained_ns < flush_ns || flush(recorder, error);
}

bool recorder_flush(struct recorder *recorder, struct error *error)
{
    drain(recorder);
    return flush(recorder, error);
}

bool recorder_finish(struct recorder *recorder, enum ending ending, struct error *error)
{
    drain(recorder);
    if (recorder->sampler)
        recorder->sampler->methods->finish(recorder->sampler);
    process_stats_finish(recorder->processes);
    struct sampler *finished = recorder->sampler;
    recorder->sampler = NULL; /* it must hear of no more pauses */
    timer_rings_drain(recorder->timers, recorder->writer, true);
    recorder->sampler = finished;
    recorder->flushed_ns = clock_monotonic_ns();
    return stream_writer_finish(recorder->writer, recorder->flushed_ns, ending, error);
}

void recorder_set_paused(struct recorder *recorder, bool paused)
{
    int64_t now_ns = clock_monotonic_ns();
    pause_samples(recorder, paused, now_ns);
    timer_rings_set_recording(recorder->timers, !paused, now_ns);
}

bool recorder_paused(const struct recorder *recorder)
{
    return recorder->paused;
}

bool recorder_add_process(struct recorder *recorder, pid_t pid, int64_t period_ns,
                          struct error *error)
{
    timer_rings_add_target(recorder->timers, pid);
    return !recorder->sampler ||
           recorder->sampler->methods->add_process(recorder->sampler, pid, period_ns, error);
}

int64_t recorder_reached_ns(const struct recorder *recorder)
{
    return recorder->flushed_ns;
}

const char *recorder_environment(const struct recorder *recorder)
{
    return timer_rings_environment(recorder->timers);
}

struct stream_writer *recorder_writer(struct recorder *recorder)
{
    return recorder->writer;
}

struct target *recorder_target(struct recorder *recorder)
{
    return recorder->target;
}
