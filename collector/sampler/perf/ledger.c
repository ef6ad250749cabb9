#include "sampler/perf/ledger.h"

#include <stdio.h>

#include "base/clock.h"

/* How late a timer's interrupt may come, and still be before the switch that we heard of. */
#define INTERRUPT_DELAY_NS (20 * NS_PER_US)
/* The scheduler's total of a running thread's time may be this old. */
#define SCHEDULER_TICK_NS (10 * NS_PER_MS)
enum { TOLERATED_PARTS = 32 };

static void free_thread(struct ledger_thread *thread)
{
    array_free(&thread->clocks);
    free(thread);
}

void ledger_free(struct ledger *ledger)
{
    array_each (thread, &ledger->threads)
        free_thread(*thread);
    array_free(&ledger->threads);
    array_free(&ledger->waiting);
    array_free(&ledger->scheduled);
    id_map_free(&ledger->places);
}

struct ledger_thread *ledger_find(const struct ledger *ledger, int32_t tid)
{
    uint32_t place = id_map_get(&ledger->places, (uint32_t)tid);
    return place == NO_ID ? NULL : ledger->threads.items[place];
}

static void write_time(struct ledger *ledger, struct sample_record record)
{
    if (ledger->paused || record.time_ns < ledger->resumed_ns || record.cpu_ns <= 0)
        return;
    if (record.stack.root == ROOT_KERNEL && ledger->observer.context)
        ledger->observer.kernel_tick(ledger->observer.context,
                                     ledger_find(ledger, record.thread.tid), &record);
    else
        stream_writer_sample(ledger->writer, &record);
}

void ledger_unsampled(struct ledger *ledger, struct thread_id thread, int64_t time_ns,
                      int64_t cpu_ns)
{
    write_time(ledger, (struct sample_record){time_ns, thread, RECORD_NO_CPU, 0, cpu_ns,
                                              .stack.root = ROOT_UNSAMPLED});
}

void ledger_exec(struct ledger *ledger, struct ledger_thread *thread)
{
    thread->samples = 0;
    if (ledger->observer.context)
        ledger->observer.forget(ledger->observer.context, thread);
}

/* What is left on the clocks is less than a period, and nothing tells where it went. */
static void forget(struct ledger *ledger, struct ledger_thread *thread)
{
    ledger_exec(ledger, thread);
    array_each (clock, &thread->clocks)
        write_time(ledger, (struct sample_record){
                               thread->since_ns, thread->id, (uint16_t)clock->cpu, 0,
                               (int64_t)((double)clock->since_tick_ns * (1 + ledger->extra_weight)),
                               .stack.root = ROOT_UNSAMPLED});
    stream_writer_thread_exit(ledger->writer, thread->since_ns, thread->id);

    uint32_t place = id_map_get(&ledger->places, (uint32_t)thread->id.tid);
    struct ledger_thread *last = ledger->threads.items[--ledger->threads.count];
    ledger->threads.items[place] = last;
    id_map_put(&ledger->places, (uint32_t)last->id.tid, place);
    id_map_remove(&ledger->places, (uint32_t)thread->id.tid);
    ledger->preempted_count -= thread->state == THREAD_PREEMPTED;
    thread->lineage->threads--;
    thread->lineage->ended_ns = MAX(thread->lineage->ended_ns, thread->since_ns);
    free_thread(thread);
}

struct ledger_thread *ledger_add(struct ledger *ledger, struct thread_id id,
                                 struct lineage *lineage)
{
    struct ledger_thread *thread = ledger_find(ledger, id.tid);
    if (thread)
        forget(ledger, thread);
    thread = memory_zeroed(1, sizeof *thread);
    thread->id = id;
    thread->lineage = lineage;
    lineage->threads++;
    id_map_put(&ledger->places, (uint32_t)id.tid, (uint32_t)ledger->threads.count);
    array_push(&ledger->threads, thread);
    return thread;
}

void ledger_name(struct ledger *ledger, struct ledger_thread *thread, const char *name)
{
    snprintf(thread->name, sizeof thread->name, "%s", name);
    stream_writer_thread_name(ledger->writer, thread->id, thread->name);
}

void ledger_replace_clocks(struct ledger_thread *thread, bool single, int64_t time_ns)
{
    thread->single_clock = single;
    thread->clocks.count = 0;
    thread->counted_ns = MAX(thread->counted_ns, time_ns);
}

int64_t ledger_tick_ns(const struct ledger *ledger, const struct ledger_thread *thread,
                       int64_t time_ns)
{
    if (ledger->window_end_ns && time_ns > ledger->window_end_ns)
        return 0;
    return (int64_t)((double)thread->lineage->period_ns * (1 + ledger->extra_weight));
}

static struct tick_clock *clock_on(struct ledger_thread *thread, unsigned cpu)
{
    if (thread->single_clock && thread->clocks.count)
        thread->clocks.items[0].cpu = cpu;
    array_each (clock, &thread->clocks)
        if (clock->cpu == cpu)
            return clock;
    array_push(&thread->clocks, (struct tick_clock){.cpu = cpu});
    return array_last(&thread->clocks);
}

/* Adds running time that ended at `end_ns`. A tick that is overdue by `patience_ns` was silent. */
static void advance(struct ledger *ledger, struct ledger_thread *thread, struct tick_clock *clock,
                    int64_t ran_ns, int64_t end_ns, int64_t patience_ns)
{
    int64_t period_ns = thread->lineage->period_ns;
    if (clock->since_tick_ns < period_ns)
        clock->due_ns = end_ns - ran_ns + (period_ns - clock->since_tick_ns);
    else /* one that fell due as the thread left the CPU comes when it is back */
        clock->due_ns = MAX(clock->due_ns, thread->ran_from_ns);
    clock->since_tick_ns += ran_ns;
    clock->seen_ns += ran_ns;
    thread->ran_ns += ran_ns;
    thread->lineage->seen_ns += ran_ns;
    while (clock->since_tick_ns >= period_ns + patience_ns) {
        bool certain = !ledger->kernel_sampled &&
                       clock->due_ns > MAX(ledger->doubt_until_ns, thread->doubt_until_ns);
        write_time(ledger,
                   (struct sample_record){clock->due_ns, thread->id, (uint16_t)clock->cpu, 0,
                                          ledger_tick_ns(ledger, thread, clock->due_ns),
                                          .stack.root = certain ? ROOT_KERNEL : ROOT_UNSAMPLED});
        clock->since_tick_ns -= period_ns;
        clock->due_ns = end_ns - (clock->since_tick_ns - period_ns);
    }
}

static void count_running(struct ledger *ledger, struct ledger_thread *thread, int64_t time_ns,
                          int64_t patience_ns)
{
    if (thread->state != THREAD_RUNNING || time_ns <= thread->counted_ns)
        return;
    int64_t ran_ns = time_ns - thread->counted_ns;
    ledger->totals.ran_ns += ran_ns;
    int64_t end_ns = ledger->window_end_ns ? MIN(ledger->window_end_ns, time_ns) : time_ns;
    ledger->totals.clocked_ns += MAX(end_ns - thread->counted_ns, 0);
    if (ledger->resting)
        thread->ran_ns += ran_ns;
    else
        advance(ledger, thread, clock_on(thread, thread->cpu), ran_ns, time_ns, patience_ns);
    thread->counted_ns = time_ns;
}

static void announce(struct ledger *ledger, struct ledger_thread *thread)
{
    enum thread_state shown = ledger->paused ? THREAD_ABSENT : thread->state;
    stream_writer_state(ledger->writer, thread->since_ns, thread->id, shown);
    thread->wants_stack = shown == THREAD_BLOCKED;
    thread->has_exact_stack = false;
    if (thread->wants_stack && !thread->queued) {
        thread->queued = true;
        array_push(&ledger->waiting, thread->id.tid);
    }
}

static void count_scheduling(struct ledger *ledger, struct ledger_thread *thread,
                             enum thread_state state, int64_t time_ns)
{
    if (state == THREAD_ABSENT)
        thread->reading_ns = 0;
    if (state != THREAD_RUNNING)
        return;
    ledger->totals.switches++;
    thread->wake_count += thread->state == THREAD_BLOCKED;
    thread->preempted_ns += thread->state == THREAD_PREEMPTED ? time_ns - thread->since_ns : 0;
    if (!thread->reading_is_due)
        array_push(&ledger->scheduled, thread->id.tid);
    thread->reading_is_due = true;
}

void ledger_switch(struct ledger *ledger, struct ledger_thread *thread, enum thread_state state,
                   unsigned cpu, int64_t time_ns)
{
    if (!ledger->states || ledger->blind || thread->ended)
        return;
    time_ns = MAX(time_ns, thread->since_ns);
    /* A switch in while it runs is a duplicate, or follows a switch out that was lost. */
    if (state != THREAD_RUNNING)
        count_running(ledger, thread, time_ns, INTERRUPT_DELAY_NS);
    else
        thread->ran_from_ns = time_ns;
    thread->cpu = cpu;
    thread->counted_ns = time_ns;
    if (state == thread->state)
        return;
    count_scheduling(ledger, thread, state, time_ns);
    ledger->preempted_count += state == THREAD_PREEMPTED;
    ledger->preempted_count -= thread->state == THREAD_PREEMPTED;
    thread->state = state;
    thread->since_ns = time_ns;
    if (!ledger->paused)
        announce(ledger, thread);
}

void ledger_end(struct ledger *ledger, struct ledger_thread *thread, int64_t time_ns)
{
    ledger_switch(ledger, thread, THREAD_ABSENT, 0, time_ns);
    thread->since_ns = MAX(time_ns, thread->since_ns);
    thread->ended = true;
}

/* A thread that starts during an attach can inherit events and be given its own as well. */
static struct tick_clock *clock_behind(struct ledger_thread *thread,
                                       const struct clock_reading *reading)
{
    struct tick_clock *clock = clock_on(thread, reading->cpu);
    if (!clock->event_id)
        clock->event_id = reading->event_id;
    return clock->event_id == reading->event_id ? clock : NULL;
}

/* The clock also runs during part of each switch, so its reading is the better figure. */
static void apply_reading(struct ledger *ledger, struct ledger_thread *thread,
                          struct tick_clock *clock, const struct clock_reading *reading,
                          int64_t patience_ns)
{
    int64_t unseen_ns = reading->count_ns - clock->seen_ns;
    /* In a window that is what the clock itself costs, and stands for nothing outside it. */
    if (!ledger->window_end_ns)
        advance(ledger, thread, clock, MAX(unseen_ns, 0), reading->time_ns, patience_ns);
    clock->seen_ns = reading->count_ns;
}

/* A tick stands for a period. But the timer behind it gains or loses a little at each switch, so a
 * thread that switches often has run for more or less than that since the last. In a window the
 * difference goes into the ticks' weight, and otherwise into the time of the switches. */
static void book_drift(struct ledger *ledger, struct ledger_thread *thread, int64_t ran_ns)
{
    int64_t drift_ns = ran_ns - thread->lineage->period_ns;
    if (ledger->window_end_ns)
        ledger->totals.clocked_ns -= drift_ns;
    else
        thread->switching_ns += drift_ns;
}

bool ledger_tick(struct ledger *ledger, struct ledger_thread *thread,
                 const struct clock_reading *reading)
{
    int64_t period_ns = thread->lineage->period_ns;
    int64_t patience_ns = reading->count_ns < 0 ? period_ns / 2 : period_ns * 3 / 4;
    if (!clock_behind(thread, reading))
        return false;
    /* After an attach or a loss, the state was read from /proc, and may have changed unseen. */
    if (thread->state != THREAD_RUNNING || thread->cpu != reading->cpu)
        if (reading->time_ns > thread->since_ns + INTERRUPT_DELAY_NS)
            ledger_switch(ledger, thread, THREAD_RUNNING, reading->cpu, reading->time_ns);
    count_running(ledger, thread, reading->time_ns, patience_ns);
    struct tick_clock *clock = clock_on(thread, reading->cpu);
    if (reading->count_ns >= 0)
        apply_reading(ledger, thread, clock, reading, patience_ns);
    else if (!ledger->states)
        advance(ledger, thread, clock, period_ns, reading->time_ns, patience_ns);
    bool counts = !ledger->paused && ledger_tick_ns(ledger, thread, reading->time_ns);
    if (counts && !ledger->blind)
        book_drift(ledger, thread, clock->since_tick_ns);
    clock->since_tick_ns = 0;
    return counts;
}

void ledger_last_reading(struct ledger *ledger, struct ledger_thread *thread,
                         const struct clock_reading *reading)
{
    struct tick_clock *clock = reading->count_ns > 0 ? clock_behind(thread, reading) : NULL;
    if (!clock)
        return;
    struct clock_reading at_end = *reading;
    at_end.time_ns = thread->ended ? thread->since_ns : reading->time_ns;
    apply_reading(ledger, thread, clock, &at_end, INTERRUPT_DELAY_NS);
}

void ledger_catch_up(struct ledger *ledger, struct ledger_thread *thread, int64_t time_ns)
{
    count_running(ledger, thread, time_ns, thread->lineage->period_ns * 3 / 4);
}

void ledger_settle(struct ledger *ledger, int64_t time_ns)
{
    for (size_t at = ledger->threads.count; at-- > 0;) {
        struct ledger_thread *thread = ledger->threads.items[at];
        ledger_catch_up(ledger, thread, time_ns);
        if (thread->ended && thread->since_ns <= time_ns)
            forget(ledger, thread);
    }
}

void ledger_set_duty(struct ledger *ledger, const struct duty_cycle *cycle, int64_t time_ns)
{
    array_each (thread, &ledger->threads)
        ledger_catch_up(ledger, *thread, time_ns);
    ledger->resting = cycle->resting;
    ledger->extra_weight = cycle->weight - 1;
    if (!cycle->resting)
        ledger->window_end_ns = cycle->ratio > 1 ? cycle->due_ns : 0;
}

/* The clocks stand still for most of a switch, which the scheduler charges to the thread that comes
 * next. The two never agree exactly, so a small difference is let go. */
void ledger_reconcile(struct ledger *ledger, struct ledger_thread *thread, int64_t total_ns,
                      int64_t time_ns, int64_t lead_ns)
{
    int64_t uncounted_ns = thread->state == THREAD_RUNNING ? time_ns - thread->counted_ns : 0;
    int64_t excess_ns = total_ns - total_ns / TOLERATED_PARTS - thread->ran_ns - uncounted_ns;
    int64_t growth_ns = thread->reading_ns ? excess_ns - thread->excess_ns : 0;
    thread->excess_ns = excess_ns;
    thread->switching_ns += growth_ns;
    int64_t period_ns = thread->lineage->period_ns;
    int64_t due_ns = (thread->switching_ns - lead_ns - SCHEDULER_TICK_NS) / period_ns * period_ns;
    if (due_ns <= 0)
        return;
    thread->switching_ns -= due_ns;
    if (!ledger->paused && thread->reading_ns >= ledger->resumed_ns)
        stream_writer_sample(ledger->writer,
                             &(struct sample_record){thread->ran_from_ns, thread->id, RECORD_NO_CPU,
                                                     0, due_ns, .stack.root = ROOT_KERNEL});
}

void ledger_set_paused(struct ledger *ledger, bool paused, int64_t time_ns)
{
    if (paused == ledger->paused)
        return;
    ledger_settle(ledger, time_ns);
    ledger->paused = paused;
    ledger->resumed_ns = time_ns;
    array_each (entry, &ledger->threads) {
        struct ledger_thread *thread = *entry;
        if (thread->state == THREAD_ABSENT)
            continue;
        thread->since_ns = MAX(time_ns, thread->since_ns);
        announce(ledger, thread);
    }
}

void ledger_go_blind(struct ledger *ledger, int64_t time_ns)
{
    array_each (thread, &ledger->threads)
        ledger_switch(ledger, *thread, THREAD_ABSENT, 0, time_ns);
    ledger->blind = true;
}

void ledger_close(struct ledger *ledger, int64_t time_ns)
{
    while (ledger->threads.count) {
        struct ledger_thread *thread = *array_last(&ledger->threads);
        if (!thread->ended)
            ledger_end(ledger, thread, time_ns);
        forget(ledger, thread);
    }
}
