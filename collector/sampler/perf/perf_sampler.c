/* The perf_event sampler: turns the merged records into samples, states and losses. */
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/quantity.h"
#include "proc/proc.h"
#include "sampler/perf/function_timers.h"
#include "sampler/perf/kernel_probes.h"
#include "sampler/perf/parallel_walks.h"
#include "sampler/perf/perf_merge.h"
#include "sampler/perf/perf_waits.h"
#include "sampler/perf/pinned_readers.h"
#include "sampler/perf/syscall_sites.h"

#define SETTLE_INTERVAL_NS (40 * NS_PER_MS)
#define RINGLESS_INTERVAL_NS NS_PER_SECOND
#define RESCALE_INTERVAL_NS (20 * NS_PER_MS)
/* A record is timed before it is written, so the newest moments are not yet fully known. */
#define SETTLE_LAG_NS (2 * NS_PER_MS)
/* A throttled event comes back at the scheduler's next tick. */
#define THROTTLE_NS (10 * NS_PER_MS)

struct pause_change {
    int64_t time_ns;
    bool paused;
};

struct perf_sampler {
    struct sampler sampler;
    struct perf_tasks tasks;
    struct perf_merge merge;
    struct perf_waits waits;
    struct pinned_readers *readers; /* NULL in a program that records itself */
    struct parallel_walks *walks;   /* likewise */
    struct thread_memory no_memory; /* shows what a walk wanted beyond the copy of the stack */
    struct breakpoints breakpoints;
    struct function_timers timers;
    struct kernel_probes *probes; /* NULL if kernel time is sampled, or is to have no callers */
    struct kernel_names *kernel_names;  /* until there is a target to give them to */
    ARRAY(struct pause_change) changes; /* still ahead of the ledger, in time order */
    size_t changes_made;
    struct duty_cycle duty;
    int64_t duty_changed_ns; /* SAMPLER_NEVER once the ledger has been told */
    int64_t drained_ns;
    int64_t glanced_ns; /* when a drain was last put off */
    int64_t looked_ns;  /* at the waits */
    int64_t settled_ns;
    int64_t rescaled_ns;
    int64_t ringless_read_ns;
    uint64_t ringless_samples;      /* that were due on CPUs without rings, as counted so far */
    struct thread_id first_thread;  /* what the counters leave unsampled is put down to it */
    uint64_t lost[PERF_ROLE_COUNT]; /* as counted in the stream so far */
    bool paused;                    /* once all the changes are made */
    bool standing_by;               /* the clocks run during pauses */
    bool adapts_rate, windows_noted;
    bool enable_again;
    bool throttled;
    bool move_noticed;
};

static struct perf_sampler *perf_sampler_of(struct sampler *sampler)
{
    return (struct perf_sampler *)sampler;
}

static void count_lost(struct perf_sampler *perf, enum perf_role role, uint64_t records)
{
    perf->lost[role] += records;
    if (role == PERF_ROLE_SAMPLES && !perf->tasks.ledger.paused)
        stream_writer_count(perf->tasks.output.writer, COUNTER_LOST_SAMPLES, records);
    else if (role == PERF_ROLE_TASKS)
        stream_writer_count(perf->tasks.output.writer, COUNTER_LOST_STATES, records);
}

static void doubt_until(struct perf_sampler *perf, int64_t time_ns)
{
    struct ledger *ledger = &perf->tasks.ledger;
    ledger->doubt_until_ns = MAX(ledger->doubt_until_ns, time_ns);
}

/* A thread's own ring casts no doubt on the others. */
static void doubt_source_until(struct perf_sampler *perf, const struct merge_source *source,
                               int64_t time_ns)
{
    struct ledger_thread *thread =
        source->watch ? ledger_find(&perf->tasks.ledger, source->watch->thread.tid) : NULL;
    if (thread)
        thread->doubt_until_ns = MAX(thread->doubt_until_ns, time_ns);
    else
        doubt_until(perf, time_ns);
}

static struct stack_record unwind_own(struct perf_sampler *perf, struct thread_watch *watch,
                                      struct thread_id thread, struct target_capture *capture)
{
    struct thread_memory *memory = capture->memory = &perf->no_memory;
    thread_memory_reset(memory, 0);
    struct stack_record stack = target_unwind(perf->tasks.output.target, thread, capture);
    if (memory->recipe.follow)
        thread_watch_ask(watch, PROMOTION_NEEDED);
    else if (stack.root != ROOT_WHOLE && capture->stack_is_cut && memory->missed.count)
        thread_watch_ask(watch, PROMOTION_WANTED);
    return stack;
}

static struct stack_record unwind_sample(struct perf_sampler *perf,
                                         const struct merge_source *source,
                                         struct target_capture *capture)
{
    struct thread_id thread = source->record.thread;
    if (perf->walks)
        capture->early = parallel_walks_take(perf->walks, source);
    if (source->watch)
        return unwind_own(perf, source->watch, thread, capture);
    bool call_is_watched =
        breakpoints_user(&perf->breakpoints, source->record.event_id) == BREAKPOINT_USER_PROBES &&
        syscall_site_just_returned(perf->tasks.output.target, thread.pid, &capture->registers);
    if (perf->readers)
        capture->memory =
            pinned_readers_take(perf->readers, source->place, &source->record, call_is_watched);
    struct stack_record stack = target_unwind(perf->tasks.output.target, thread, capture);
    if (perf->readers)
        pinned_readers_learn(perf->readers, thread.tid,
                             stack.root == ROOT_WHOLE || stack.depth == RECORD_MAX_DEPTH);
    return stack;
}

/* A thread can have both kinds of events: from its promotion on, or if it started during the
 * attach. Returns whether this tick is of the kind that counts. */
static bool choose_clock(struct perf_sampler *perf, const struct merge_source *source,
                         struct ledger_thread *thread)
{
    if (source->watch || !thread->single_clock)
        return thread->single_clock == (source->watch != NULL);
    array_each (watch, &perf->tasks.watches.own)
        if ((*watch)->thread.tid == thread->id.tid && !(*watch)->promoted_ns)
            return false;
    ledger_replace_clocks(thread, false, source->record.time_ns);
    return true;
}

static void notice_move(struct perf_sampler *perf, const char *consequence)
{
    if (!perf->move_noticed)
        perf_tasks_notice(&perf->tasks,
                          "the target has moved to CPUs that it could not use when the buffers "
                          "were laid out, so %s; attach again with -p, or start hotspan on all "
                          "the CPUs that it will use",
                          consequence);
    perf->move_noticed = true;
}

static bool is_reduced(const struct perf_sampler *perf, const struct merge_source *source)
{
    return !source->watch && source->ring->size < perf->tasks.watches.layout.usable.sample_bytes;
}

static void on_sample(struct perf_sampler *perf, const struct merge_source *source)
{
    const struct perf_record *record = &source->record;
    unsigned cpu = record->cpu;
    struct perf_tasks *tasks = &perf->tasks;
    struct ledger_thread *thread = perf_tasks_thread(tasks, record);
    struct perf_sample sample;
    if (!thread || !perf_record_sample(record, &tasks->watches.config.features, &sample))
        return;
    enum breakpoint_user user = breakpoints_user(&perf->breakpoints, record->event_id);
    if (user == BREAKPOINT_USER_TIMERS) {
        function_timers_on_hit(&perf->timers, thread, record, &sample.capture);
        return;
    }
    if (user == BREAKPOINT_USER_PROBES) {
        struct stack_record stack = {0};
        if (sample.capture.stack)
            stack = unwind_sample(perf, source, &sample.capture);
        kernel_probes_on_hit(perf->probes, thread, record, &sample.capture.registers, &stack);
        return;
    }
    if (!choose_clock(perf, source, thread))
        return;
    if (!thread->samples)
        swap_guards_separate(&tasks->watches.guards, thread->id.tid);
    thread->samples++;
    struct clock_reading reading = {cpu, record->event_id, record->time_ns, sample.count_ns};
    if (!ledger_tick(&tasks->ledger, thread, &reading))
        return;
    struct sample_record taken = {
        .time_ns = record->time_ns,
        .thread = thread->id,
        .cpu = (uint16_t)cpu,
        .samples = 1,
        .interrupted = true,
        .cpu_ns = ledger_tick_ns(&tasks->ledger, thread, record->time_ns),
        .stack = unwind_sample(perf, source, &sample.capture),
    };
    const struct early_walk *early = &sample.capture.early;
    bool is_early = early->stack.depth && taken.stack.frames == early->stack.frames;
    stream_writer_digested_sample(tasks->output.writer, &taken, is_early ? early->digest : 0);
    if (perf->probes)
        kernel_probes_on_sample(perf->probes, thread, &sample.capture.registers, &taken);
}

static void on_counter_sample(struct perf_sampler *perf, const struct merge_source *source,
                              struct perf_counter *counter)
{
    const struct perf_record *record = &source->record;
    struct perf_tasks *tasks = &perf->tasks;
    struct perf_sample sample;
    uint64_t events;
    if (!perf_record_counter_sample(record, &tasks->watches.config.features, &events, &sample))
        return;
    counter->sampled += events;
    struct ledger_thread *thread = perf_tasks_thread(tasks, record);
    if (!thread || tasks->ledger.paused)
        return;
    struct sample_record taken = {record->time_ns, thread->id, (uint16_t)source->ring->cpu, 1,
                                  .stack = unwind_sample(perf, source, &sample.capture)};
    perf_counter_weigh(counter, events, &taken);
    stream_writer_sample(tasks->output.writer, &taken);
}

static void on_last_reading(struct perf_sampler *perf, const struct perf_record *record,
                            unsigned cpu)
{
    struct ledger_thread *thread = ledger_find(&perf->tasks.ledger, record->thread.tid);
    struct clock_reading reading = {cpu, record->event_id, record->time_ns,
                                    (int64_t)perf_record_amount(record)};
    if (thread)
        ledger_last_reading(&perf->tasks.ledger, thread, &reading);
}

static void on_switch(struct perf_sampler *perf, const struct merge_source *source)
{
    const struct perf_record *record = &source->record;
    struct ledger_thread *thread = perf_tasks_thread(&perf->tasks, record);
    if (!thread)
        return;
    enum thread_state state = THREAD_RUNNING;
    if (record->misc & PERF_RECORD_MISC_SWITCH_OUT)
        state =
            record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? THREAD_PREEMPTED : THREAD_BLOCKED;
    ledger_switch(&perf->tasks.ledger, thread, state, record->cpu, record->time_ns);
    if (perf->probes)
        kernel_probes_on_switch(perf->probes, thread, record->time_ns);
    if (state != THREAD_RUNNING && source->waits)
        perf_waits_on_switch(&perf->waits, &perf->tasks, source->waits, thread, record->time_ns);
}

static void on_throttle(struct perf_sampler *perf, int64_t time_ns)
{
    doubt_until(perf, time_ns + THROTTLE_NS);
    if (!perf->throttled)
        perf_tasks_notice(&perf->tasks, "the kernel held the sampling rate down to "
                                        "kernel.perf_event_max_sample_rate; use a lower -F");
    perf->throttled = true;
}

static void dispatch(struct perf_sampler *perf, const struct merge_source *source)
{
    const struct perf_record *record = &source->record;
    struct perf_counter *counter =
        perf_counters_find(&perf->tasks.watches.counters, record->event_id);
    if (source->watch && !source->watch->promoted_ns) {
        struct ledger_thread *thread = ledger_find(&perf->tasks.ledger, record->thread.tid);
        if (thread && !thread->single_clock)
            ledger_replace_clocks(thread, true, record->time_ns);
    }
    switch (record->type) {
    case PERF_RECORD_SWITCH:
        on_switch(perf, source);
        break;
    case PERF_RECORD_SAMPLE:
        if (counter)
            on_counter_sample(perf, source, counter);
        else
            on_sample(perf, source);
        break;
    case PERF_RECORD_READ:
        on_last_reading(perf, record, source->ring->cpu);
        break;
    case PERF_RECORD_THROTTLE:
        if (!counter) /* a counter begins at a period of 1, which may be too fast */
            on_throttle(perf, record->time_ns);
        break;
    case PERF_RECORD_LOST:
        count_lost(perf, source->role, perf_record_amount(record));
        doubt_source_until(perf, source, record->time_ns);
        if (source->role == PERF_ROLE_SAMPLES && is_reduced(perf, source))
            notice_move(perf, "its buffers there are small and lose samples");
        if (source->watch)
            thread_watch_ask(source->watch, PROMOTION_WANTED);
        else if (source->role == PERF_ROLE_SAMPLES)
            function_timers_on_loss(&perf->timers);
        if (source->role == PERF_ROLE_TASKS &&
            record->time_ns > perf->tasks.surveyed_ns + SETTLE_INTERVAL_NS)
            ledger_go_blind(&perf->tasks.ledger, record->time_ns);
        break;
    default:
        perf_tasks_update(&perf->tasks, record);
        if (source->watch)
            perf_tasks_update_own(&perf->tasks, source->watch, record);
        function_timers_on_task(&perf->timers, record);
    }
    if (!merge_source_is_before_gap(source))
        return;
    doubt_source_until(perf, source, clock_monotonic_ns());
    if (source->role == PERF_ROLE_TASKS)
        ledger_go_blind(&perf->tasks.ledger, record->time_ns);
}

static void make_changes(struct perf_sampler *perf, int64_t until_ns)
{
    if (perf->duty_changed_ns <= until_ns) {
        ledger_set_duty(&perf->tasks.ledger, &perf->duty, perf->duty_changed_ns);
        perf->duty_changed_ns = SAMPLER_NEVER;
    }
    for (; perf->changes_made < perf->changes.count; perf->changes_made++) {
        struct pause_change change = perf->changes.items[perf->changes_made];
        if (change.time_ns > until_ns)
            return;
        ledger_set_paused(&perf->tasks.ledger, change.paused, change.time_ns);
    }
    perf->changes.count = perf->changes_made = 0;
}

/* A thread that starts while its parent's events are being switched may miss that, so it is done
 * again at the next drain. */
static void switch_clocks(struct perf_sampler *perf)
{
    struct perf_watches *watches = &perf->tasks.watches;
    bool samples = !perf->paused || perf->standing_by;
    bool waits = samples && perf->drained_ns >= perf->waits.rest_until_ns;
    samples &= !perf->duty.resting;
    bool changed = samples != watches->enabled[PERF_ROLE_SAMPLES];
    if (changed || perf->enable_again)
        perf_watches_enable(watches, PERF_ROLE_SAMPLES, samples);
    if (waits != watches->enabled[PERF_ROLE_WAITS] || perf->enable_again)
        perf_watches_enable(watches, PERF_ROLE_WAITS, waits);
    if (changed)
        doubt_until(perf, clock_monotonic_ns());
    perf->enable_again = changed;
}

/* The ledger must never count time that a clock did not, or it would take a tick for silent. So a
 * rest begins for it before the clocks are turned off, and ends after they are all on. */
static void step_duty_cycle(struct perf_sampler *perf)
{
    struct duty_cycle *duty = &perf->duty;
    if (!perf->adapts_rate || perf->duty_changed_ns != SAMPLER_NEVER)
        return;
    int64_t now_ns = clock_monotonic_ns();
    duty->wants_every_tick = perf->probes && kernel_probes_are_searching(perf->probes, now_ns);
    if (!duty_cycle_step(duty, perf->tasks.ledger.totals, now_ns))
        return;
    int64_t cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    if (!perf->paused || perf->standing_by)
        perf_watches_enable(&perf->tasks.watches, PERF_ROLE_SAMPLES, !duty->resting);
    duty_cycle_note_turn(duty, clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns);
    perf->duty_changed_ns = duty->resting ? now_ns : clock_monotonic_ns();
    perf->enable_again |= duty->ratio == 1;
    if (!perf->windows_noted)
        stream_writer_note(perf->tasks.output.writer,
                           "sampled in random windows, at times when threads switched so often "
                           "that sampling slowed them; record -F 999 samples throughout");
    perf->windows_noted = true;
}

static void read_records(struct perf_sampler *perf, int64_t until_ns)
{
    if (until_ns - perf->rescaled_ns >= RESCALE_INTERVAL_NS) {
        perf->rescaled_ns = until_ns;
        perf_watches_rescale_counters(&perf->tasks.watches);
    }
    perf_merge_begin(&perf->merge, until_ns);
    if (perf->walks)
        parallel_walks_run(perf->walks, &perf->merge, perf->tasks.output.target);
    for (const struct merge_source *source; (source = perf_merge_next(&perf->merge));) {
        if (perf->changes.count || perf->duty_changed_ns != SAMPLER_NEVER)
            make_changes(perf, source->record.time_ns);
        dispatch(perf, source);
    }
    if (perf->walks)
        parallel_walks_end_pass(perf->walks);
    make_changes(perf, until_ns);
    perf->drained_ns = until_ns;
}

/* The clocks on CPUs without rings still count. */
static void count_ringless(struct perf_sampler *perf)
{
    int64_t ringless_ns = perf_watches_ringless_ns(&perf->tasks.watches);
    uint64_t due = (uint64_t)(ringless_ns / perf->tasks.attached.period_ns);
    if (due <= perf->ringless_samples)
        return;
    stream_writer_count(perf->tasks.output.writer, COUNTER_LOST_SAMPLES,
                        due - perf->ringless_samples);
    perf->ringless_samples = due;
    notice_move(perf, "its samples there are lost");
}

static int64_t next_step_ns(const struct perf_sampler *perf)
{
    int64_t breakpoints_ns = MIN(perf->probes ? kernel_probes_due_ns(perf->probes) : SAMPLER_NEVER,
                                 function_timers_due_ns(&perf->timers));
    return MIN(breakpoints_ns, perf->duty.due_ns);
}

static void drain(struct sampler *sampler, int64_t until_ns)
{
    struct perf_sampler *perf = perf_sampler_of(sampler);
    struct ledger *ledger = &perf->tasks.ledger;
    read_records(perf, until_ns);
    perf_tasks_note_contention(&perf->tasks);
    if (ledger->blind) {
        ledger->blind = false;
        perf_tasks_survey(&perf->tasks, until_ns);
    }
    perf_tasks_review_watches(&perf->tasks, until_ns);
    if (perf->tasks.watches.own_changed)
        perf_merge_list(&perf->merge, &perf->tasks.watches);
    perf->tasks.watches.own_changed = false;
    if (until_ns - perf->ringless_read_ns >= RINGLESS_INTERVAL_NS) {
        perf->ringless_read_ns = until_ns;
        count_ringless(perf);
    }
    switch_clocks(perf);
    if (perf->readers)
        pinned_readers_review(perf->readers);
    bool woken_early = until_ns >= next_step_ns(perf);
    if (perf->probes)
        kernel_probes_step(perf->probes, until_ns);
    function_timers_step(&perf->timers, until_ns);
    step_duty_cycle(perf);
    if (ledger->states &&
        (!woken_early || until_ns - perf->looked_ns >=
                             perf_waits_interval_ns(&perf->waits, &perf->tasks) * 3 / 4)) {
        perf->looked_ns = until_ns;
        perf_waits_look(&perf->waits, &perf->tasks, until_ns);
    }
    if (until_ns - perf->settled_ns >= SETTLE_INTERVAL_NS) {
        perf->settled_ns = until_ns;
        ledger_settle(ledger, until_ns - SETTLE_LAG_NS);
        breakpoints_drained(&perf->breakpoints, until_ns);
        perf_tasks_retire_launches(&perf->tasks);
    }
}

static int64_t prepare_poll(struct sampler *sampler, struct poll_set *set)
{
    struct perf_sampler *perf = perf_sampler_of(sampler);
    bool watchful = perf->tasks.ledger.states && (!perf->paused || perf->standing_by);
    int64_t interval_ns =
        watchful ? perf_waits_interval_ns(&perf->waits, &perf->tasks) : SETTLE_INTERVAL_NS;
    /* A ring signals at fixed marks, however lately it was emptied, which doubles the wake-ups. */
    bool samples_can_wait =
        perf_watches_have_room(&perf->tasks.watches, interval_ns, perf->tasks.ledger.threads.count);
    array_each (source, &perf->merge.sources)
        if (source->role != PERF_ROLE_SAMPLES || !samples_can_wait || source->watch ||
            is_reduced(perf, source))
            array_push(set, (struct pollfd){.fd = source->ring->fd, .events = POLLIN});
    return MIN(MAX(perf->drained_ns, perf->glanced_ns) + interval_ns, next_step_ns(perf));
}

/* The frequent wake-ups are for the sake of waits. Samples alone cost less in larger batches, since
 * each batch begins with cold caches. */
static bool put_off(struct sampler *sampler)
{
    struct perf_sampler *perf = perf_sampler_of(sampler);
    if (perf->tasks.ledger.waiting.count || perf->enable_again ||
        next_step_ns(perf) != SAMPLER_NEVER)
        return false;
    array_each (source, &perf->merge.sources) {
        struct perf_ring *ring = source->ring;
        perf_ring_refresh(ring);
        if (ring->head - ring->tail > (source->role == PERF_ROLE_TASKS ? 0 : ring->size / 4))
            return false;
    }
    perf->glanced_ns = clock_monotonic_ns();
    return true;
}

static void set_paused(struct sampler *sampler, bool paused, int64_t time_ns)
{
    struct perf_sampler *perf = perf_sampler_of(sampler);
    int64_t earliest_ns =
        perf->changes.count ? array_last(&perf->changes)->time_ns : perf->drained_ns;
    array_push(&perf->changes, (struct pause_change){MAX(time_ns, earliest_ns), paused});
    perf->paused = paused;
    if (!paused && !perf->tasks.watches.enabled[PERF_ROLE_SAMPLES])
        switch_clocks(perf);
}

static void expect_requests(struct sampler *sampler)
{
    perf_sampler_of(sampler)->standing_by = true;
}

static bool add_process(struct sampler *sampler, pid_t pid, int64_t period_ns, struct error *error)
{
    struct perf_sampler *perf = perf_sampler_of(sampler);
    /* Short runs would otherwise pile up their descriptors. */
    ledger_settle(&perf->tasks.ledger, perf->drained_ns - SETTLE_LAG_NS);
    perf_tasks_retire_launches(&perf->tasks);
    return perf_tasks_launch(&perf->tasks, pid, period_ns, error);
}

static bool start_timing(struct sampler *sampler, const char *function,
                         struct function_locator locator, struct error *error)
{
    return function_timers_start(&perf_sampler_of(sampler)->timers, function, locator, error);
}

static bool stop_timing(struct sampler *sampler, const char *function)
{
    return function_timers_stop(&perf_sampler_of(sampler)->timers, function);
}

static enum function_search timing_search(struct sampler *sampler, const char *function)
{
    return function_timers_search(&perf_sampler_of(sampler)->timers, function);
}

static void report_limits(struct perf_sampler *perf)
{
    struct perf_tasks *tasks = &perf->tasks;
    const struct perf_watches *watches = &tasks->watches;
    if (ring_layout_is_cramped(&watches->needs, &watches->layout)) {
        size_t ring_bytes = watches->own.count ? watches->layout.thread.sample_bytes
                                               : watches->layout.usable.sample_bytes;
        char advice[64] = "a lower -F loses fewer";
        if (watches->advised_limit_bytes)
            snprintf(advice, sizeof advice, "raise `ulimit -l` to %zu",
                     watches->advised_limit_bytes / 1024);
        perf_tasks_notice(
            tasks, "locked memory is short, so stacks may be cut at %s and samples lost; %s",
            quantity_size(ring_layout_window(ring_bytes, tasks->attached.period_ns)).text, advice);
    }
    if (tasks->refused_threads)
        perf_tasks_notice(tasks,
                          "%zu threads are left out for want of file descriptors; raise `ulimit "
                          "-n` to %zu",
                          tasks->refused_threads,
                          (tasks->refused_threads + watches->all.count + watches->own.count + 16) *
                              ((PERF_ROLE_COUNT + watches->counters.count) * watches->cpus + 1));
    else if (tasks->refused_processes)
        perf_tasks_notice(tasks,
                          "%zu child processes are left out, since this user may not attach "
                          "to them; run with sudo",
                          tasks->refused_processes);
    if (tasks->refused_processes)
        stream_writer_count(tasks->output.writer, COUNTER_MISSED_PROCESSES,
                            tasks->refused_processes);
}

static bool start(struct sampler *sampler, const struct sampler_output *output, struct error *error)
{
    (void)error;
    struct perf_sampler *perf = perf_sampler_of(sampler);
    struct perf_tasks *tasks = &perf->tasks;
    tasks->output = *output;
    tasks->ledger.writer = output->writer;
    perf_counters_add_metrics(&tasks->watches.counters, output->writer);
    if (perf->kernel_names)
        target_adopt_kernel_names(output->target, perf->kernel_names);
    perf->kernel_names = NULL;
    report_limits(perf);
    perf->drained_ns = perf->settled_ns = clock_monotonic_ns();
    if (tasks->launched)
        return true;
    /* Twice, for the threads that start meanwhile. */
    perf_watches_enable(&tasks->watches, PERF_ROLE_TASKS, true);
    perf_watches_enable(&tasks->watches, PERF_ROLE_TASKS, true);
    perf_tasks_survey(tasks, perf->drained_ns);
    switch_clocks(perf);
    return true;
}

static void finish(struct sampler *sampler)
{
    struct perf_sampler *perf = perf_sampler_of(sampler);
    struct perf_watches *watches = &perf->tasks.watches;
    uint64_t lost[PERF_ROLE_WAITS];
    for (enum perf_role role = 0; role < PERF_ROLE_WAITS; role++)
        lost[role] = perf_watches_lost(watches, role);
    array_each (watch, &watches->all)
        perf_counters_retire(&watches->counters, perf_watch_counter_fds(watches, *watch));
    int64_t end_ns = clock_monotonic_ns();
    read_records(perf, end_ns);
    count_ringless(perf);
    perf_waits_write_seen(&perf->waits, &perf->tasks);
    if (!perf->tasks.ledger.paused)
        perf_counters_write_unsampled(&watches->counters, perf->tasks.output.writer,
                                      perf->first_thread, end_ns);
    /* The kernel reports a loss with the next record, and there may have been none. Its total
     * alone proves nothing: on Linux 7.3 that also grows when a CPU stalls beside an empty ring. */
    for (enum perf_role role = 0; role < PERF_ROLE_WAITS; role++)
        if (perf->merge.may_have_filled[role] && lost[role] > perf->lost[role])
            count_lost(perf, role, lost[role] - perf->lost[role]);
    function_timers_clear(&perf->timers, true);
    ledger_close(&perf->tasks.ledger, end_ns);
    kernel_probes_destroy(perf->probes);
    perf->probes = NULL;
    pinned_readers_destroy(perf->readers);
    perf->readers = NULL;
    perf_tasks_retire_launches(&perf->tasks);
    perf_merge_free(&perf->merge);
    perf_watches_free(watches);
}

static void destroy(struct sampler *sampler)
{
    struct perf_sampler *perf = perf_sampler_of(sampler);
    kernel_names_destroy(perf->kernel_names);
    function_timers_clear(&perf->timers, false);
    kernel_probes_destroy(perf->probes);
    breakpoints_free(&perf->breakpoints);
    pinned_readers_destroy(perf->readers);
    parallel_walks_destroy(perf->walks);
    perf_waits_free(&perf->waits);
    thread_memory_free(&perf->no_memory);
    perf_merge_free(&perf->merge);
    perf_tasks_free(&perf->tasks);
    array_free(&perf->changes);
    free(perf);
}

static void abandon(struct sampler *sampler)
{
    breakpoints_abandon(&perf_sampler_of(sampler)->breakpoints);
    perf_watches_abandon(&perf_sampler_of(sampler)->tasks.watches);
}

static const struct sampler_methods methods = {
    .start = start,
    .add_process = add_process,
    .prepare_poll = prepare_poll,
    .put_off = put_off,
    .drain = drain,
    .set_paused = set_paused,
    .expect_requests = expect_requests,
    .start_timing = start_timing,
    .stop_timing = stop_timing,
    .timing_search = timing_search,
    .finish = finish,
    .destroy = destroy,
    .abandon = abandon,
};

static void explain_denial(int cause, struct error *error)
{
    long paranoia = proc_setting("kernel/perf_event_paranoid", 0);
    if ((cause == EACCES || cause == EPERM) && paranoia > 2)
        error_set(error, "perf_event is denied (kernel.perf_event_paranoid is %ld)", paranoia);
    else if (cause == EACCES || cause == EPERM || cause == ENOSYS)
        error_set(error, "perf_event is denied here");
    else
        error_system(error, cause, "perf_event cannot be used");
}

/* The kernel's clock cannot vary its period, and would keep step with work that repeats at the same
 * rate or a multiple of it. A period that is 3 to 6% longer, by chance, passes through every phase
 * of such work within 35 samples. A shorter one would fall back into step whenever the thread lost
 * as much of its CPU. Each sample is weighed by its true period. */
static int64_t detuned_period_ns(int64_t nominal_ns)
{
    uint32_t chance = hash_pair((uint64_t)clock_monotonic_ns(), (uint64_t)getpid());
    return (int64_t)((double)nominal_ns * (1.03 + 0.03 * chance / UINT32_MAX));
}

struct sampler *perf_sampler_open(const struct sampler_options *options, bool *denied,
                                  struct error *error)
{
    struct perf_features features;
    *denied = !perf_events_probe(&features);
    if (*denied) {
        explain_denial(errno, error);
        return NULL;
    }
    if (!perf_counters_check(&options->events, &features, error))
        return NULL;
    struct perf_sampler *perf = memory_zeroed(1, sizeof *perf);
    perf->sampler = (struct sampler){
        .methods = &methods,
        .name = "perf",
        .traits = (options->waits ? STREAM_STATES | STREAM_WAITS_SAMPLED : 0) |
                  (features.kernel ? STREAM_KERNEL : 0),
    };
    perf->paused = options->paused;
    /* Counters are turned on and off with the clocks, and their events are not to be estimated. */
    perf->adapts_rate = options->adapts_rate && options->waits && !options->events.count;
    perf->duty = duty_cycle_begin(perf->adapts_rate ? perf_events_switch_cost_ns() : 0,
                                  clock_monotonic_ns());
    perf->duty_changed_ns = SAMPLER_NEVER;
    perf->waits = perf_waits_begin(clock_monotonic_ns());
    perf->first_thread = (struct thread_id){options->pids[0], options->pids[0]};
    perf->tasks.watches.config.features = features;
    perf->tasks.ledger = (struct ledger){
        .states = options->waits, .kernel_sampled = features.kernel, .paused = options->paused};
    struct sampler_options detuned = *options;
    detuned.period_ns = detuned_period_ns(options->period_ns);
    if (!perf_tasks_open(&perf->tasks, &detuned, error)) {
        *denied = options->launched || !perf->tasks.watches.rings[0].fd;
        destroy(&perf->sampler);
        return NULL;
    }
    /* Once the events run, the rings would overflow in the time that this takes. */
    perf->kernel_names = features.kernel ? kernel_names_read() : NULL;
    perf_merge_list(&perf->merge, &perf->tasks.watches);
    if (options->pids[0] != getpid()) {
        perf->readers = pinned_readers_create(&perf->tasks.watches);
        perf->walks = parallel_walks_create(&perf->tasks.watches);
    }
    perf->breakpoints.watches = &perf->tasks.watches;
    if (perf->readers && options->probes && options->waits && !features.kernel)
        perf->probes = kernel_probes_create(&perf->tasks, &perf->breakpoints, perf->readers);
    perf->timers = (struct function_timers){&perf->tasks, &perf->breakpoints, perf->probes};
    return &perf->sampler;
}
