#include "sampler/ptrace/ptrace_sampler.h"

#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "sampler/ptrace/scout.h"
#include "sampler/ptrace/stopper.h"
#include "sampler/ptrace/tracee.h"
#include "target/refusal.h"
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
    struct roster roster;
    struct scout scout;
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
    stream_writer_state(self->roster.output.writer, clock_monotonic_ns(), thread->gauge.thread,
                        state);
}

static void show_wait(struct ptrace_sampler *self, struct followed_thread *thread, int64_t now_ns)
{
    thread->blocked_ns = now_ns;
    if (thread->ran_ns > thread->placed_ns && thread->state == THREAD_BLOCKED &&
        thread->wait_is_placed)
        show_state(self, thread, THREAD_RUNNING); /* it is another wait, perhaps elsewhere */
    show_state(self, thread, THREAD_BLOCKED);
    if (!self->options.waits || thread->wait_is_placed || !self->wait_stacks_left)
        return;
    self->wait_stacks_left--;
    struct stack_record stack;
    enum target_wait found =
        target_blocked_stack(self->roster.output.target, thread->gauge.thread, &stack);
    thread->placed_ns = now_ns;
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
    /* A new child is likely in exec, which grants no privileges to a thread that is traced. */
    const struct thread_reading *reading = &thread->gauge.last;
    if (reading->before_exec && thread->gauge.thread.tid == thread->process->pid &&
        reading->usage.cpu_ns < NEW_CHILD_CPU_NS)
        return false;
    /* On a busy machine brief threads are found waiting, far more often than their time merits. */
    if (reading->usage.cpu_ns < period_ns &&
        self->roster.overstated_ns > MAX_OVERSTATED_PERIODS * period_ns)
        return false;
    if (self->options.period_ns > LONGEST_TICK_NS)
        return thread->pacing.unsampled_ns >= period_ns / 2;
    return pacing_is_due(&thread->pacing, period_ns);
}

static void watch_thread(struct ptrace_sampler *self, struct followed_thread *thread,
                         int64_t now_ns)
{
    char state = thread->gauge.last.facts.state;
    if (state != 'R' && !(state == 't' && thread->interrupted)) {
        show_wait(self, thread, now_ns);
        return;
    }
    int64_t interval_ns = MIN(now_ns - self->ticked_ns, IDLE_AFTER_NS);
    show_state(self, thread, pacing_choose_state(&thread->pacing, interval_ns));
    if (is_due(self, thread) && !stopper_awaits(thread))
        stopper_sample(&self->stopper, thread);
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
        else if (!roster->paused && !thread->process->held)
            watch_thread(self, thread, now_ns);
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
    stopper_attend(&self->stopper);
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
    stopper_attend(&self->stopper);
}

static int64_t prepare_poll(struct sampler *sampler, struct poll_set *set)
{
    (void)set;
    const struct ptrace_sampler *self = from_base(sampler);
    return MIN(self->next_tick_ns, self->stopper.next_retry_ns);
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
    stopper_init(&self->stopper, &self->roster);
    int64_t seed = clock_monotonic_ns();
    memcpy(self->random_state, &seed, sizeof self->random_state);
    scout_init(&self->scout, options->launched);
    return &self->sampler;
}
