#include "sampler/ptrace/ptrace_sampler.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/compatibility.h"
#include "proc/proc.h"
#include "sampler/ptrace/stopped_thread.h"
#include "sampler/ptrace/stopper.h"
#include "sampler/ptrace/task_discovery.h"
#include "sampler/ptrace/tracee.h"
#include "target/refusal.h"
#include "target/syscall_text.h"
#include "target/target.h"

enum { IDLE_READINGS_PER_TICK = 32, WAIT_STACKS_PER_TICK = 32, MAX_OVERSTATED_PERIODS = 8 };
#define LONGEST_TICK_NS (20 * NS_PER_MS)
#define IDLE_AFTER_NS (250 * NS_PER_MS)
#define LONGEST_IDLE_INTERVAL_NS (100 * NS_PER_MS)
#define SETTLE_INTERVAL_NS (250 * NS_PER_MS)
#define NEW_CHILD_CPU_NS NS_PER_MS
#define LAST_STOP_PATIENCE_NS (2 * NS_PER_SECOND)

struct ptrace_sampler {
    struct sampler sampler;
    struct sampler_options options; /* without its pids */
    struct pid_list pids;
    struct task_table tasks;
    struct task_discovery discovery;
    struct tick tick; /* the one under way */
    struct thread_stats own_stats;
    int64_t own_waiting_ns;
    int64_t ticked_ns;
    int64_t next_tick_ns;
    int64_t next_settle_ns;
    unsigned short random_state[3];
    unsigned wait_stacks_left;
    bool started;
    struct stopper stopper;
};

static struct ptrace_sampler *from_base(struct sampler *sampler)
{
    return (struct ptrace_sampler *)sampler;
}

static void show_state(struct ptrace_sampler *self, struct followed_thread *thread,
                       enum thread_state state)
{
    if (state == thread->state || !self->options.waits)
        return;
    thread->state = state;
    thread->wait_is_placed = false;
    stream_writer_state(self->tasks.output.writer, clock_monotonic_ns(), thread->stats.thread,
                        state);
}

/* The unwinder cannot see through the stub in which a thread finishes a call. */
static bool is_finishing_call(const struct followed_thread *thread)
{
    if (!thread->finishing_pc)
        return false;
    char *text = proc_read(thread->stats.thread.tid, "syscall");
    struct registers registers;
    bool finishing = text && syscall_text_parse(text, &registers) &&
                     registers.values[REGISTER_IP] == thread->finishing_pc;
    free(text);
    return finishing;
}

static enum target_wait find_wait_stack(struct target *target, const struct followed_thread *thread,
                                        struct stack_record *stack)
{
    if (!is_finishing_call(thread))
        return target_blocked_stack(target, thread->stats.thread, stack);
    *stack = target_unwind_stopped(target, thread->stats.thread, &thread->finishing_registers);
    return is_finishing_call(thread) ? TARGET_WAIT_FOUND : TARGET_WAIT_MOVED;
}

static void show_wait(struct ptrace_sampler *self, struct followed_thread *thread, int64_t now_ns)
{
    if (thread->ran_ns > thread->placed_ns && thread->state == THREAD_BLOCKED &&
        thread->wait_is_placed)
        show_state(self, thread, THREAD_RUNNING); /* it is another wait, perhaps elsewhere */
    show_state(self, thread, THREAD_BLOCKED);
    if (!self->options.waits || thread->wait_is_placed || !self->wait_stacks_left)
        return;
    self->wait_stacks_left--;
    struct stack_record stack;
    enum target_wait found = find_wait_stack(self->tasks.output.target, thread, &stack);
    thread->placed_ns = now_ns;
    thread->wait_is_placed = found != TARGET_WAIT_MOVED;
    if (found != TARGET_WAIT_FOUND)
        return;
    const struct sampler_output *output = &self->tasks.output;
    int64_t seen_ns = clock_monotonic_ns();
    struct wait_record object;
    stream_writer_wait_stack(output->writer, seen_ns, thread->stats.thread, &stack);
    if (target_wait_object(output->target, thread->stats.thread,
                           thread->ran_ns - self->options.period_ns, &object))
        stream_writer_wait_object(output->writer, seen_ns, thread->stats.thread, &object, false);
}

static int64_t tick_interval_ns(const struct ptrace_sampler *self)
{
    return MIN(self->options.period_ns, LONGEST_TICK_NS);
}

/* With many threads, those that have long been asleep are read less often. */
static bool may_skip(const struct ptrace_sampler *self, const struct followed_thread *thread,
                     int64_t now_ns)
{
    int64_t ticks = (int64_t)self->tasks.threads.count / IDLE_READINGS_PER_TICK;
    return thread->stats.last.facts.state != 'R' && now_ns - thread->ran_ns > IDLE_AFTER_NS &&
           (thread->wait_is_placed || !self->options.waits || self->tasks.paused) &&
           now_ns - thread->read_ns < MIN(ticks * tick_interval_ns(self), LONGEST_IDLE_INTERVAL_NS);
}

static bool is_due(const struct ptrace_sampler *self, const struct followed_thread *thread)
{
    int64_t period_ns = thread->process->period_ns;
    /* A new child is likely in exec, which grants no privileges to a thread that is traced. */
    const struct thread_reading *reading = &thread->stats.last;
    if (reading->facts.before_exec && thread->stats.thread.tid == thread->process->pid &&
        reading->usage.schedule.cpu_ns < NEW_CHILD_CPU_NS)
        return false;
    /* On a busy machine brief threads are found waiting, far more often than their time merits. */
    if (reading->usage.schedule.cpu_ns < period_ns &&
        self->tasks.overstated_ns > MAX_OVERSTATED_PERIODS * period_ns)
        return false;
    if (self->options.period_ns > LONGEST_TICK_NS)
        return thread->pacing.unsampled_ns >= period_ns / 2;
    return pacing_is_due(&thread->pacing, period_ns);
}

static void watch_thread(struct ptrace_sampler *self, struct followed_thread *thread,
                         int64_t now_ns)
{
    char state = thread->stats.last.facts.state;
    if (state != 'R' && !(state == 't' && thread->interrupted)) {
        if (thread->stats.last.ran)
            stopper_note_wait(&self->stopper, thread);
        show_wait(self, thread, now_ns);
        return;
    }
    int64_t interval_ns = MIN(now_ns - self->ticked_ns, IDLE_AFTER_NS);
    show_state(self, thread, pacing_choose_state(&thread->pacing, interval_ns));
    if (!is_due(self, thread) || stopper_awaits(thread))
        return;
    task_discovery_catch_up(&self->discovery, &self->tasks, self->options.period_ns);
    stopper_sample(&self->stopper, thread, self->tick);
}

static void watch_threads(struct ptrace_sampler *self, int64_t now_ns)
{
    struct task_table *tasks = &self->tasks;
    self->wait_stacks_left = WAIT_STACKS_PER_TICK;
    /* From the end, since a thread that ends leaves its place to the last. */
    for (size_t i = tasks->threads.count; (i = MIN(i, tasks->threads.count)) > 0;) {
        struct followed_thread *thread = tasks->threads.items[--i];
        if (thread->read_ns == now_ns || may_skip(self, thread, now_ns))
            continue;
        if (!task_table_read_thread(tasks, thread, now_ns))
            task_table_end_thread(tasks, thread);
        else if (!tasks->paused && !thread->process->held)
            watch_thread(self, thread, now_ns);
    }
}

/* Ticks come at uneven intervals, so as not to keep step with a program that works to a clock.
 * Those that were missed are left out: the time at which we got to run is the scheduler's choice,
 * and must have no say in when the next one falls. */
static void schedule_tick(struct ptrace_sampler *self, int64_t now_ns)
{
    int64_t interval_ns = self->tasks.paused ? LONGEST_TICK_NS : tick_interval_ns(self);
    self->next_tick_ns = MAX(self->next_tick_ns, now_ns - 16 * interval_ns);
    do
        self->next_tick_ns += interval_ns / 2 + nrand48(self->random_state) % (interval_ns + 1);
    while (self->next_tick_ns < now_ns + interval_ns / 8);
}

static void drain(struct sampler *sampler, int64_t until_ns)
{
    (void)until_ns;
    struct ptrace_sampler *self = from_base(sampler);
    stopper_attend(&self->stopper);
    int64_t now_ns = clock_monotonic_ns();
    if (now_ns < self->next_tick_ns)
        return;
    int64_t waited_ns = thread_stats_waiting_ns(&self->own_stats) - self->own_waiting_ns;
    self->own_waiting_ns += waited_ns;
    self->tick = (struct tick){self->next_tick_ns, MIN(now_ns - self->next_tick_ns, waited_ns)};
    task_discovery_poll(&self->discovery, &self->tasks, self->options.period_ns);
    now_ns = clock_monotonic_ns();
    watch_threads(self, now_ns);
    if (now_ns >= self->next_settle_ns) {
        task_table_settle(&self->tasks, false);
        self->next_settle_ns = now_ns + SETTLE_INTERVAL_NS;
    }
    self->ticked_ns = now_ns;
    schedule_tick(self, clock_monotonic_ns());
    stopper_attend(&self->stopper);
}

static int64_t prepare_poll(struct sampler *sampler, struct poll_set *set)
{
    (void)set;
    return from_base(sampler)->next_tick_ns;
}

/* Brings the accounts up to now, at the edge of a recorded stretch. */
static void close_accounts(struct ptrace_sampler *self)
{
    struct task_table *tasks = &self->tasks;
    int64_t now_ns = clock_monotonic_ns();
    for (size_t i = tasks->threads.count; i-- > 0;)
        if (!task_table_read_thread(tasks, tasks->threads.items[i], now_ns))
            task_table_end_thread(tasks, tasks->threads.items[i]);
    task_table_settle(tasks, true);
    array_each (thread, &tasks->threads) {
        (*thread)->pacing = (struct pacing){0};
        show_state(self, *thread, THREAD_ABSENT);
    }
    self->ticked_ns = self->next_tick_ns = now_ns;
}

static void set_paused(struct sampler *sampler, bool paused, int64_t time_ns)
{
    (void)time_ns;
    struct ptrace_sampler *self = from_base(sampler);
    close_accounts(self);
    self->tasks.paused = paused;
}

static bool add_process(struct sampler *sampler, pid_t pid, int64_t period_ns, struct error *error)
{
    struct ptrace_sampler *self = from_base(sampler);
    bool launched = self->options.launched;
    if (!task_table_process(&self->tasks, pid) &&
        !task_table_add_process(&self->tasks, pid, period_ns,
                                launched ? ARRIVAL_HELD : ARRIVAL_FOUND))
        return refusal_explain(pid, REFUSED_PTRACE, ESRCH, error);
    /* The first tick falls anywhere in a period, so that a shorter command may be seen. */
    self->options.period_ns = period_ns;
    self->ticked_ns = clock_monotonic_ns();
    self->next_tick_ns = self->ticked_ns + nrand48(self->random_state) % tick_interval_ns(self);
    return true;
}

static bool start(struct sampler *sampler, const struct sampler_output *output, struct error *error)
{
    struct ptrace_sampler *self = from_base(sampler);
    self->tasks = (struct task_table){*output, self->options.children, self->options.paused};
    self->started = true;
    target_watch_mappings(output->target);
    if (!stopped_thread_repairs_calls)
        output->listener.notice(output->listener.context,
                                "on this processor a ptrace sample can cut a read or write short, "
                                "or end a wait with EINTR");
    array_each (pid, &self->pids)
        if (!add_process(sampler, *pid, self->options.period_ns, error))
            return false;
    if (self->options.launched)
        self->discovery.next_search_ns = clock_monotonic_ns() + SETTLE_INTERVAL_NS;
    else
        task_discovery_search(&self->discovery, &self->tasks, self->options.period_ns,
                              ARRIVAL_FOUND);
    return true;
}

/* A tracee can be let go only once it has stopped, or else by our own end. After an attach that
 * end is near; a launched command is waited for anyway, and must not be left stopped meanwhile. */
static void release_all(struct ptrace_sampler *self)
{
    stopper_release_all(&self->stopper, self->options.launched
                                            ? SAMPLER_NEVER
                                            : clock_monotonic_ns() + LAST_STOP_PATIENCE_NS);
    self->started = false;
}

static void finish(struct sampler *sampler)
{
    struct ptrace_sampler *self = from_base(sampler);
    release_all(self);
    close_accounts(self);
}

static void destroy(struct sampler *sampler)
{
    struct ptrace_sampler *self = from_base(sampler);
    if (self->started)
        release_all(self);
    stopper_free(&self->stopper);
    task_table_free(&self->tasks);
    task_discovery_free(&self->discovery);
    thread_stats_close(&self->own_stats);
    array_free(&self->pids);
    free(self);
}

static const struct sampler_methods methods = {
    .start = start,
    .add_process = add_process,
    .prepare_poll = prepare_poll,
    .drain = drain,
    .set_paused = set_paused,
    .finish = finish,
    .destroy = destroy,
};

struct sampler *ptrace_sampler_open(const struct sampler_options *options, struct error *error)
{
    for (size_t i = 0; i < options->pid_count; i++) {
        int code = tracee_probe(options->pids[i]);
        if (code) {
            refusal_explain(options->pids[i], REFUSED_PTRACE, code, error);
            return NULL;
        }
    }
    struct ptrace_sampler *self = memory_zeroed(1, sizeof *self);
    uint32_t traits =
        options->waits ? STREAM_STATES | STREAM_STATES_ESTIMATED | STREAM_WAITS_SAMPLED : 0;
    self->sampler = (struct sampler){&methods, "ptrace", traits, .reaps = true};
    self->options = *options;
    self->options.pids = NULL;
    for (size_t i = 0; i < options->pid_count; i++)
        array_push(&self->pids, options->pids[i]);
    stopper_init(&self->stopper, &self->tasks, options->accepts_risk);
    self->own_stats = thread_stats_for((struct thread_id){getpid(), gettid()}, true);
    int64_t seed = clock_monotonic_ns();
    memcpy(self->random_state, &seed, sizeof self->random_state);
    task_discovery_init(&self->discovery, options->launched);
    return &self->sampler;
}
