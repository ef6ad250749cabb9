#include "sampler/ptrace/ptrace_sampler.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "sampler/ptrace/scout.h"
#include "sampler/ptrace/tracee.h"
#include "sampler/target/refusal.h"
#include "sampler/target/target.h"

enum {
    REFUSALS_TO_GIVE_UP = 4, /* one alone may only mean that the thread is ending */
    IDLE_READINGS_PER_TICK = 32,
    WAIT_STACKS_PER_TICK = 32,
};
#define LONGEST_TICK_NS (20 * NS_PER_MS)
#define IDLE_AFTER_NS (250 * NS_PER_MS)
#define LONGEST_IDLE_INTERVAL_NS (100 * NS_PER_MS)
#define SETTLE_INTERVAL_NS (250 * NS_PER_MS)
#define SPIN_NS (60 * NS_PER_US)
#define LATE_STOP_NS (500 * NS_PER_US)
#define LAST_STOP_PATIENCE_NS (2 * NS_PER_SECOND)

struct ptrace_sampler {
    struct sampler sampler;
    struct sampler_options options; /* without its pids */
    struct pid_list pids;
    struct roster roster;
    struct scout scout;
    int64_t ticked_ns;
    int64_t next_tick_ns;
    int64_t next_settle_ns;
    unsigned short random_state[3];
    unsigned wait_stacks_left;
    uint32_t kernel_object;
    bool refusal_noticed;
    bool started;
    struct frame_record frames[RECORD_MAX_DEPTH];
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
    stream_writer_state(self->roster.output.writer, clock_monotonic_ns(), thread->gauge.thread,
                        state);
}

/* A thread that stops on its way out of a system call was in the kernel when we asked. */
static struct stack_record under_kernel(struct ptrace_sampler *self, struct stack_record stack)
{
    if (stack.depth == RECORD_MAX_DEPTH)
        return stack;
    if (self->kernel_object == NO_ID)
        self->kernel_object = stream_writer_object(
            self->roster.output.writer, &(struct object_record){OBJECT_KERNEL, "[kernel]"});
    self->frames[0] = (struct frame_record){self->kernel_object, 0, "[kernel]"};
    memcpy(self->frames + 1, stack.frames, stack.depth * sizeof *stack.frames);
    return (struct stack_record){self->frames, stack.depth + 1, stack.root};
}

/* A thread that was only waiting for a CPU after its sleep has spent no time where it stops. */
static bool was_just_waking(struct followed_thread *thread, int64_t interrupted_ns)
{
    struct thread_usage now;
    return interrupted_ns - thread->blocked_ns < NS_PER_SECOND &&
           thread_gauge_usage(&thread->gauge, &now) &&
           now.waiting_ns - thread->gauge.last.usage.waiting_ns > LATE_STOP_NS;
}

static void handle_stop(struct ptrace_sampler *self, const struct tracee_event *event)
{
    struct followed_thread *thread = roster_thread(&self->roster, event->tid);
    struct registers registers;
    bool in_system_call = false;
    bool wanted = tracee_inspect(event->tid, &registers, &in_system_call) && thread &&
                  thread->interrupted_ns && !self->roster.paused;
    struct sample_record sample = {clock_monotonic_ns(), .samples = 1};
    if (wanted)
        sample.stack =
            target_unwind_stopped(self->roster.output.target, thread->gauge.thread, &registers);
    tracee_release(event);
    if (!thread)
        return;
    int64_t interrupted_ns = thread->interrupted_ns;
    thread->interrupted_ns = 0;
    if (!wanted || (in_system_call && was_just_waking(thread, interrupted_ns)))
        return;
    sample.thread = thread->gauge.thread;
    sample.cpu = (uint16_t)MIN(thread->gauge.last.facts.cpu, RECORD_NO_CPU);
    sample.cpu_ns = pacing_take_sample(&thread->pacing, thread->process->period_ns);
    if (in_system_call)
        sample.stack = under_kernel(self, sample.stack);
    stream_writer_sample(self->roster.output.writer, &sample);
}

static void handle_end(struct ptrace_sampler *self, const struct tracee_event *event)
{
    struct roster *roster = &self->roster;
    /* Only a main thread is reaped with its process's id, and only after all the others. */
    for (size_t i = roster->threads.count; i-- > 0;) {
        struct thread_id id = roster->threads.items[i]->gauge.thread;
        if (id.tid == event->tid || id.pid == event->tid)
            roster_end_thread(roster, roster->threads.items[i]);
    }
    if (!event->was_child)
        return;
    roster_account_reaped(roster, event->tid, event->cpu_ns);
    roster->output.listener.process_reaped(roster->output.listener.context, event->tid,
                                           event->wait_status);
}

static void handle_events(struct ptrace_sampler *self)
{
    for (struct tracee_event event; tracee_next_event(&event);) {
        if (event.stopped)
            handle_stop(self, &event);
        else
            handle_end(self, &event);
    }
}

static void give_up_on(struct ptrace_sampler *self, struct followed_process *process, int code)
{
    if (process->refused)
        return;
    process->refused = true;
    stream_writer_count(self->roster.output.writer, COUNTER_MISSED_PROCESSES, 1);
    if (self->refusal_noticed)
        return;
    self->refusal_noticed = true;
    struct error why = {0};
    refusal_explain(process->pid, REFUSED_PTRACE, code, &why);
    error_context(&why, "CPU time is shown without stacks");
    self->roster.output.listener.notice(self->roster.output.listener.context, why.message);
}

/* Returns whether the thread will stop. */
static bool interrupt(struct ptrace_sampler *self, struct followed_thread *thread, int64_t now_ns)
{
    int code = tracee_interrupt(thread->gauge.thread.tid);
    if (code == 0) {
        thread->interrupted_ns = now_ns;
        thread->refusals = 0;
    } else if (code != ESRCH && ++thread->refusals == REFUSALS_TO_GIVE_UP) {
        give_up_on(self, thread->process, code);
    }
    return code == 0;
}

static void show_wait(struct ptrace_sampler *self, struct followed_thread *thread, int64_t now_ns)
{
    thread->blocked_ns = now_ns;
    if (thread->gauge.last.ran && thread->state == THREAD_BLOCKED && thread->wait_is_placed)
        show_state(self, thread, THREAD_RUNNING); /* it is another wait, perhaps elsewhere */
    show_state(self, thread, THREAD_BLOCKED);
    if (!self->options.waits || thread->wait_is_placed || !self->wait_stacks_left)
        return;
    self->wait_stacks_left--;
    struct stack_record stack;
    enum target_wait found =
        target_blocked_stack(self->roster.output.target, thread->gauge.thread, &stack);
    thread->wait_is_placed = found != TARGET_WAIT_MOVED;
    if (found == TARGET_WAIT_FOUND)
        stream_writer_wait_stack(self->roster.output.writer, clock_monotonic_ns(),
                                 thread->gauge.thread, &stack);
}

static int64_t tick_interval_ns(const struct ptrace_sampler *self)
{
    return MIN(self->options.period_ns, LONGEST_TICK_NS);
}

/* With many threads, those that have long been asleep are read less often. */
static bool may_skip(const struct ptrace_sampler *self, const struct followed_thread *thread,
                     int64_t now_ns)
{
    int64_t ticks = (int64_t)self->roster.threads.count / IDLE_READINGS_PER_TICK;
    return thread->gauge.last.facts.state != 'R' && now_ns - thread->ran_ns > IDLE_AFTER_NS &&
           (thread->wait_is_placed || !self->options.waits || self->roster.paused) &&
           now_ns - thread->read_ns < MIN(ticks * tick_interval_ns(self), LONGEST_IDLE_INTERVAL_NS);
}

static bool is_due(const struct ptrace_sampler *self, const struct followed_thread *thread)
{
    int64_t period_ns = thread->process->period_ns;
    if (self->options.period_ns > LONGEST_TICK_NS)
        return thread->pacing.unsampled_ns >= period_ns / 2;
    return pacing_is_due(&thread->pacing, period_ns);
}

/* Returns whether the thread is about to stop on another CPU. */
static bool watch_thread(struct ptrace_sampler *self, struct followed_thread *thread,
                         int64_t now_ns)
{
    const struct thread_facts *facts = &thread->gauge.last.facts;
    if (facts->state != 'R' && !(facts->state == 't' && thread->interrupted_ns)) {
        show_wait(self, thread, now_ns);
        return false;
    }
    bool stopping =
        !thread->interrupted_ns && is_due(self, thread) && interrupt(self, thread, now_ns);
    int64_t interval_ns = MIN(now_ns - self->ticked_ns, IDLE_AFTER_NS);
    show_state(self, thread, pacing_choose_state(&thread->pacing, interval_ns));
    return stopping && (int)facts->cpu != sched_getcpu();
}

/* A thread on another CPU stops within microseconds, sooner than we could sleep and be woken. */
static void await_stop(struct ptrace_sampler *self, pid_t tid)
{
    int64_t deadline_ns = clock_monotonic_ns() + SPIN_NS;
    while (!tracee_has_event(tid) && clock_monotonic_ns() < deadline_ns)
        continue;
    handle_events(self);
}

static void watch_threads(struct ptrace_sampler *self, int64_t now_ns)
{
    struct roster *roster = &self->roster;
    self->wait_stacks_left = WAIT_STACKS_PER_TICK;
    /* From the end, since a thread that ends leaves its place to the last. */
    for (size_t i = roster->threads.count; (i = MIN(i, roster->threads.count)) > 0;) {
        struct followed_thread *thread = roster->threads.items[--i];
        if (thread->read_ns == now_ns || may_skip(self, thread, now_ns))
            continue;
        if (!roster_read_thread(roster, thread, now_ns))
            roster_end_thread(roster, thread);
        else if (!roster->paused && !thread->process->held && watch_thread(self, thread, now_ns))
            await_stop(self, thread->gauge.thread.tid);
    }
}

/* Ticks come at uneven intervals, so as not to keep step with a program that works to a clock. */
static void schedule_tick(struct ptrace_sampler *self, int64_t now_ns)
{
    int64_t interval_ns = self->roster.paused ? LONGEST_TICK_NS : tick_interval_ns(self);
    int64_t uneven_ns = interval_ns * 3 / 4 + nrand48(self->random_state) % (interval_ns / 2 + 1);
    self->next_tick_ns = MAX(self->next_tick_ns + uneven_ns, now_ns + interval_ns / 2);
}

static void drain(struct sampler *sampler, int64_t until_ns)
{
    (void)until_ns;
    struct ptrace_sampler *self = from_base(sampler);
    handle_events(self);
    int64_t now_ns = clock_monotonic_ns();
    if (now_ns < self->next_tick_ns)
        return;
    scout_look(&self->scout, &self->roster, self->options.period_ns);
    now_ns = clock_monotonic_ns();
    watch_threads(self, now_ns);
    if (now_ns >= self->next_settle_ns) {
        roster_settle(&self->roster, false);
        self->next_settle_ns = now_ns + SETTLE_INTERVAL_NS;
    }
    self->ticked_ns = now_ns;
    schedule_tick(self, clock_monotonic_ns());
    handle_events(self);
}

static int64_t prepare_poll(struct sampler *sampler, struct poll_set *set)
{
    (void)set;
    return from_base(sampler)->next_tick_ns;
}

/* Brings the accounts up to now, at the edge of a recorded stretch. */
static void close_accounts(struct ptrace_sampler *self)
{
    struct roster *roster = &self->roster;
    int64_t now_ns = clock_monotonic_ns();
    for (size_t i = roster->threads.count; i-- > 0;)
        if (!roster_read_thread(roster, roster->threads.items[i], now_ns))
            roster_end_thread(roster, roster->threads.items[i]);
    roster_settle(roster, true);
    array_each (thread, &roster->threads) {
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
    self->roster.paused = paused;
}

static bool add_process(struct sampler *sampler, pid_t pid, int64_t period_ns, struct error *error)
{
    struct ptrace_sampler *self = from_base(sampler);
    bool launched = self->options.launched;
    if (!roster_process(&self->roster, pid) &&
        !roster_add_process(&self->roster, pid, period_ns, launched ? ARRIVAL_HELD : ARRIVAL_FOUND))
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
    self->roster = (struct roster){*output, self->options.children, self->options.paused};
    self->started = true;
    target_watch_mappings(output->target);
    array_each (pid, &self->pids)
        if (!add_process(sampler, *pid, self->options.period_ns, error))
            return false;
    if (self->options.launched)
        self->scout.next_search_ns = clock_monotonic_ns() + SETTLE_INTERVAL_NS;
    else
        scout_search(&self->scout, &self->roster, self->options.period_ns, ARRIVAL_FOUND);
    return true;
}

static bool awaits_stop(struct ptrace_sampler *self)
{
    array_each (thread, &self->roster.threads) {
        struct thread_facts facts;
        if ((*thread)->interrupted_ns && thread_facts_read((*thread)->gauge.thread, &facts) &&
            !facts.ending)
            return true;
    }
    return false;
}

/* A tracee can be let go only once it has stopped, or else by our own end. After an attach that
 * end is near; a launched command is waited for anyway, and must not be left stopped meanwhile. */
static void release_all(struct ptrace_sampler *self)
{
    int64_t deadline_ns = clock_monotonic_ns() + LAST_STOP_PATIENCE_NS;
    for (long pause_ns = 50 * NS_PER_US;
         awaits_stop(self) && (self->options.launched || clock_monotonic_ns() < deadline_ns);
         pause_ns = MIN(2 * pause_ns, 5 * NS_PER_MS)) {
        nanosleep(&(struct timespec){0, pause_ns}, NULL);
        handle_events(self);
    }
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
    roster_free(&self->roster);
    scout_free(&self->scout);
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
    uint32_t traits = options->waits ? STREAM_STATES | STREAM_STATES_ESTIMATED : 0;
    self->sampler = (struct sampler){&methods, "ptrace", traits, .reaps = true};
    self->options = *options;
    self->options.pids = NULL;
    for (size_t i = 0; i < options->pid_count; i++)
        array_push(&self->pids, options->pids[i]);
    self->kernel_object = NO_ID;
    int64_t seed = clock_monotonic_ns();
    memcpy(self->random_state, &seed, sizeof self->random_state);
    scout_init(&self->scout, options->launched);
    return &self->sampler;
}
