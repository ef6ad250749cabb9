#include "sampler/ptrace/stopper.h"

#include <errno.h>
#include <sched.h>
#include <string.h>

#include "base/clock.h"
#include "sampler/ptrace/tracee.h"
#include "target/refusal.h"
#include "target/target.h"

enum {
    REFUSALS_TO_GIVE_UP = 4, /* one alone may only mean that the thread is ending */
    MAX_RETRIES = 2,
};
#define SPIN_NS (60 * NS_PER_US)
#define LATE_STOP_NS (500 * NS_PER_US)
#define RETRY_AFTER_NS (100 * NS_PER_US)

void stopper_init(struct stopper *stopper, struct roster *roster)
{
    stopper->roster = roster;
    stopper->next_retry_ns = SAMPLER_NEVER;
    stopper->kernel_object = NO_ID;
    seizer_init(&stopper->seizer);
}

void stopper_free(struct stopper *stopper)
{
    seizer_free(&stopper->seizer);
}

/* A thread that stops on its way out of a system call was in the kernel when we asked. */
static struct stack_record under_kernel(struct stopper *stopper, struct stack_record stack)
{
    if (stack.depth == RECORD_MAX_DEPTH)
        return stack;
    if (stopper->kernel_object == NO_ID)
        stopper->kernel_object = stream_writer_object(
            stopper->roster->output.writer, &(struct object_record){OBJECT_KERNEL, "[kernel]"});
    stopper->frames[0] = (struct frame_record){stopper->kernel_object, 0, "[kernel]"};
    memcpy(stopper->frames + 1, stack.frames, stack.depth * sizeof *stack.frames);
    return (struct stack_record){stopper->frames, stack.depth + 1, stack.root};
}

static bool had_to_wait_for_cpu(struct followed_thread *thread)
{
    struct thread_usage now;
    return thread_gauge_usage(&thread->gauge, &now) &&
           now.waiting_ns - thread->gauge.last.usage.waiting_ns > LATE_STOP_NS;
}

/* A thread that was waiting for a CPU stops where it woke up or was preempted, and that is in a
 * system call far more often than its time is. Now that it has a CPU, it is worth asking again. */
static bool is_fair_sample(struct stopper *stopper, struct followed_thread *thread,
                           bool in_system_call)
{
    int64_t now_ns = clock_monotonic_ns();
    bool plausible = !in_system_call || pacing_allows_system_call(&thread->pacing);
    if (plausible && !had_to_wait_for_cpu(thread)) {
        thread->retries = 0;
        return true;
    }
    if (thread->retries++ < MAX_RETRIES) {
        thread->retry_ns = now_ns + RETRY_AFTER_NS;
        stopper->next_retry_ns = MIN(stopper->next_retry_ns, thread->retry_ns);
        return false;
    }
    thread->retries = 0;
    return !in_system_call || (plausible && now_ns - thread->blocked_ns > NS_PER_SECOND);
}

static void handle_stop(struct stopper *stopper, const struct tracee_event *event)
{
    struct roster *roster = stopper->roster;
    struct followed_thread *thread = roster_thread(roster, event->tid);
    struct registers registers;
    bool in_system_call = false;
    bool wanted = tracee_inspect(event->tid, &registers, &in_system_call) && thread &&
                  thread->interrupted && !roster->paused &&
                  is_fair_sample(stopper, thread, in_system_call);
    struct sample_record sample = {clock_monotonic_ns(), .samples = 1};
    if (wanted)
        sample.stack =
            target_unwind_stopped(roster->output.target, thread->gauge.thread, &registers);
    tracee_release(event);
    if (thread)
        thread->interrupted = false;
    if (!wanted)
        return;
    sample.thread = thread->gauge.thread;
    sample.cpu = (uint16_t)MIN(thread->gauge.last.facts.cpu, RECORD_NO_CPU);
    sample.cpu_ns = pacing_take_sample(&thread->pacing, thread->process->period_ns, in_system_call);
    if (in_system_call)
        sample.stack = under_kernel(stopper, sample.stack);
    stream_writer_sample(roster->output.writer, &sample);
}

static void handle_end(struct roster *roster, const struct tracee_event *event)
{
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

static void handle_events(struct stopper *stopper)
{
    for (struct tracee_event event; tracee_next_event(&event);) {
        if (event.stopped)
            handle_stop(stopper, &event);
        else
            handle_end(stopper->roster, &event);
    }
}

static void give_up_on(struct stopper *stopper, struct followed_process *process, int code)
{
    const struct sampler_output *output = &stopper->roster->output;
    if (process->refused)
        return;
    process->refused = true;
    stream_writer_count(output->writer, COUNTER_MISSED_PROCESSES, 1);
    if (stopper->refusal_noticed)
        return;
    stopper->refusal_noticed = true;
    struct error why = {0};
    refusal_explain(process->pid, REFUSED_PTRACE, code, &why);
    error_context(&why, "some CPU time has no stacks");
    output->listener.notice(output->listener.context, why.message);
}

void stopper_sample(struct stopper *stopper, struct followed_thread *thread)
{
    pid_t tid = thread->gauge.thread.tid;
    thread->retry_ns = 0;
    int code = tracee_interrupt(&stopper->seizer, thread->process->pid, tid);
    if (code == EAGAIN) {
        handle_events(stopper);
        return;
    }
    if (code) {
        if (code != ESRCH && ++thread->refusals == REFUSALS_TO_GIVE_UP)
            give_up_on(stopper, thread->process, code);
        return;
    }
    thread->interrupted = true;
    thread->refusals = 0;
    if ((int)thread->gauge.last.facts.cpu == sched_getcpu())
        return;
    /* A thread on another CPU stops within microseconds, sooner than we could sleep and wake. */
    int64_t deadline_ns = clock_monotonic_ns() + SPIN_NS;
    while (!tracee_has_event(tid) && clock_monotonic_ns() < deadline_ns)
        continue;
    handle_events(stopper);
}

static void retry(struct stopper *stopper, int64_t now_ns)
{
    struct roster *roster = stopper->roster;
    stopper->next_retry_ns = SAMPLER_NEVER;
    for (size_t i = roster->threads.count; (i = MIN(i, roster->threads.count)) > 0;) {
        struct followed_thread *thread = roster->threads.items[--i];
        if (thread->retry_ns > now_ns)
            stopper->next_retry_ns = MIN(stopper->next_retry_ns, thread->retry_ns);
        if (!thread->retry_ns || thread->retry_ns > now_ns)
            continue;
        thread->retry_ns = 0;
        if (!roster->paused && roster_read_thread(roster, thread, now_ns) &&
            thread->gauge.last.facts.state == 'R')
            stopper_sample(stopper, thread);
    }
}

void stopper_attend(struct stopper *stopper)
{
    handle_events(stopper);
    int64_t now_ns = clock_monotonic_ns();
    if (now_ns >= stopper->next_retry_ns)
        retry(stopper, now_ns);
}

bool stopper_awaits(struct followed_thread *thread)
{
    /* When another thread runs exec, it takes the main thread's id, and no end is reported. */
    struct thread_id id = thread->gauge.thread;
    if (thread->interrupted && id.tid == id.pid && !tracee_remind(id.tid))
        thread->interrupted = false;
    return thread->interrupted;
}

static bool is_yet_to_stop(struct thread_id thread)
{
    struct thread_facts facts;
    return tracee_remind(thread.tid) && thread_facts_read(thread, &facts) && !facts.ending;
}

static bool awaits_stop(const struct roster *roster)
{
    array_each (thread, &roster->threads)
        if ((*thread)->interrupted && is_yet_to_stop((*thread)->gauge.thread))
            return true;
    /* One that has run exec since it was interrupted stops under its process's id. */
    array_each (process, &roster->processes)
        if (is_yet_to_stop((struct thread_id){(*process)->pid, (*process)->pid}))
            return true;
    return false;
}

void stopper_release_all(struct stopper *stopper, int64_t deadline_ns)
{
    for (long pause_ns = 50 * NS_PER_US;
         awaits_stop(stopper->roster) && clock_monotonic_ns() < deadline_ns;
         pause_ns = MIN(2 * pause_ns, 5 * NS_PER_MS)) {
        nanosleep(&(struct timespec){0, pause_ns}, NULL);
        handle_events(stopper);
    }
}
