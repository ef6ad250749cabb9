#include "sampler/ptrace/stopper.h"

#include <errno.h>
#include <sched.h>
#include <string.h>

#include "base/clock.h"
#include "proc/proc.h"
#include "sampler/ptrace/interrupted_call.h"
#include "sampler/ptrace/leak_checker.h"
#include "sampler/ptrace/tracee.h"
#include "target/refusal.h"
#include "target/syscall_text.h"
#include "target/target.h"

enum { REFUSALS_TO_GIVE_UP = 4 }; /* one alone may only mean that the thread is ending */
#define LONGEST_EXEC_NS (100 * NS_PER_MS)
#define STARTUP_CPU_NS (20 * NS_PER_MS)
#define STALE_READING_NS (2 * NS_PER_MS)
#define LATE_TICK_NS (250 * NS_PER_US)
#define SPIN_NS (60 * NS_PER_US)

void stopper_init(struct stopper *stopper, struct task_table *tasks, bool accepts_risk)
{
    stopper->tasks = tasks;
    stopper->accepts_risk = accepts_risk;
    stopper->kernel_object = NO_ID;
    timed_seize_init(&stopper->seize);
}

void stopper_free(struct stopper *stopper)
{
    timed_seize_free(&stopper->seize);
}

/* A thread that stops on its way out of a system call was in the kernel when we asked. */
static struct stack_record under_kernel(struct stopper *stopper, struct stack_record stack)
{
    if (stack.depth == RECORD_MAX_DEPTH)
        return stack;
    if (stopper->kernel_object == NO_ID)
        stopper->kernel_object = stream_writer_object(
            stopper->tasks->output.writer, &(struct object_record){OBJECT_KERNEL, "[kernel]"});
    stopper->frames[0] = (struct frame_record){stopper->kernel_object, 0, "[kernel]"};
    memcpy(stopper->frames + 1, stack.frames, stack.depth * sizeof *stack.frames);
    return (struct stack_record){stopper->frames, stack.depth + 1, stack.root};
}

/* `why` says what keeps the process from being sampled. */
static void give_up_on(struct stopper *stopper, struct followed_process *process, struct error *why)
{
    const struct sampler_output *output = &stopper->tasks->output;
    if (process->refused)
        return;
    process->refused = true;
    stream_writer_count(output->writer, COUNTER_MISSED_PROCESSES, 1);
    if (stopper->refusal_noticed)
        return;
    stopper->refusal_noticed = true;
    error_context(why, "some CPU time has no stacks");
    output->listener.notice(output->listener.context, why->message);
}

static void note_call(struct stopper *stopper, struct followed_thread *thread,
                      const struct system_call *call, bool narrow)
{
    pid_t tid = thread->stats.thread.tid;
    if (stopper->accepts_risk || !interrupted_call_is_beyond_repair(tid, call, narrow))
        return;
    struct error why;
    error_set(&why,
              "thread %d makes a system call that a sample could cut short, so it is left alone; "
              "give --yes to sample it all the same",
              tid);
    thread->left_alone = true;
    give_up_on(stopper, thread->process, &why);
}

void stopper_note_wait(struct stopper *stopper, struct followed_thread *thread)
{
    if (stopper->accepts_risk || thread->left_alone)
        return;
    char *text = proc_read(thread->stats.thread.tid, "syscall");
    struct registers registers;
    /* A 32-bit program numbers its calls differently. */
    if (text && syscall_text_parse(text, &registers) &&
        registers.values[REGISTER_SP] > UINT32_MAX) {
        struct system_call call = {strtol(text, NULL, 10)};
        for (size_t i = 0; i < CALL_ARGUMENTS; i++)
            call.arguments[i] = registers.values[architecture.syscall_arguments[i]];
        note_call(stopper, thread, &call, false);
    }
    free(text);
}

static void note_repair(struct stopper *stopper, struct followed_thread *thread,
                        const struct stopped_thread *stopped, struct call_repair repair)
{
    if (repair.repeats_exec)
        thread->process->spared_until_ns = clock_read_ns(thread->process->clock) + LONGEST_EXEC_NS;
    if (repair.wait_pc) {
        thread->finishing_pc = repair.wait_pc;
        thread->finishing_registers = stopped->registers;
    }
    if (!repair.failed || stopper->accepts_risk)
        return;
    struct error why;
    error_set(&why,
              "a sample cut a system call of process %d short, so it is left alone from now on; "
              "give --yes to sample it all the same",
              thread->process->pid);
    thread->process->left_alone = true;
    give_up_on(stopper, thread->process, &why);
}

static void handle_stop(struct stopper *stopper, const struct tracee_event *event)
{
    struct task_table *tasks = stopper->tasks;
    struct followed_thread *thread = task_table_thread(tasks, event->tid);
    struct stopped_thread stopped;
    bool read = stopped_thread_read(event->tid, &stopped);
    struct call_repair repair = interrupted_call_repair(&stopped, event->signal);
    bool wanted = read && stopped.registers.known && thread && thread->interrupted &&
                  !tasks->paused &&
                  (!stopped.in_system_call || pacing_allows_system_call(&thread->pacing));
    struct sample_record sample = {clock_monotonic_ns(), .samples = 1};
    if (wanted)
        sample.stack =
            target_unwind_stopped(tasks->output.target, thread->stats.thread, &stopped.registers);
    if (thread)
        note_call(stopper, thread, &stopped.call, stopped.registers.narrow);
    tracee_release(event);
    if (!thread)
        return;
    thread->interrupted = false;
    note_repair(stopper, thread, &stopped, repair);
    if (!wanted)
        return;
    sample.thread = thread->stats.thread;
    sample.cpu = (uint16_t)MIN(thread->stats.last.facts.cpu, RECORD_NO_CPU);
    sample.cpu_ns =
        pacing_take_sample(&thread->pacing, thread->process->period_ns, stopped.in_system_call);
    if (stopped.in_system_call)
        sample.stack = under_kernel(stopper, sample.stack);
    stream_writer_sample(tasks->output.writer, &sample);
}

static void handle_end(struct task_table *tasks, const struct tracee_event *event)
{
    /* Only a main thread is reaped with its process's id, and only after all the others. */
    for (size_t i = tasks->threads.count; i-- > 0;) {
        struct thread_id id = tasks->threads.items[i]->stats.thread;
        if (id.tid == event->tid || id.pid == event->tid)
            task_table_end_thread(tasks, tasks->threads.items[i]);
    }
    if (!event->was_child)
        return;
    task_table_account_reaped(tasks, event->tid, event->cpu_ns);
    tasks->output.listener.process_reaped(tasks->output.listener.context, event->tid,
                                          event->wait_status);
}

void stopper_attend(struct stopper *stopper)
{
    for (struct tracee_event event; tracee_next_event(&event, &stopper->tasks->output.listener);) {
        if (event.stopped)
            handle_stop(stopper, &event);
        else
            handle_end(stopper->tasks, &event);
    }
}

/* We stay away once the leak check has begun, but it can begin between our look and our attaching.
 * Its runtime starts a moment after the exec, and then more than doubles the address space. */
static bool may_disturb_leak_check(struct stopper *stopper, const struct followed_thread *thread)
{
    struct followed_process *process = thread->process;
    if (process->leak_checker && kill(process->leak_checker, 0) == 0)
        return true;
    process->leak_checker = 0;
    if (stopper->accepts_risk)
        return false;
    if (thread->stats.last.mapped_bytes / 2 >= process->leak_search_bytes) {
        process->leak_search_bytes = thread->stats.last.mapped_bytes;
        process->checks_leaks = leak_checker_is_in(process->pid);
    }
    if (!process->checks_leaks)
        return false;
    struct error why;
    error_set(&why,
              "process %d has LeakSanitizer, which can fail if it is sampled just as it exits; "
              "give --yes to sample it all the same",
              process->pid);
    give_up_on(stopper, process, &why);
    return true;
}

/* If we have lost our CPU since looking at a new program, that runtime may have started. */
static bool is_too_late(const struct followed_thread *thread)
{
    return thread->stats.thread.tid == thread->process->pid &&
           thread->stats.last.usage.schedule.cpu_ns < STARTUP_CPU_NS &&
           clock_monotonic_ns() - thread->read_ns > STALE_READING_NS;
}

/* A thread that is on a CPU at the random instant of a tick is a fair sample, and so is the one
 * that our waking has pushed off. Others stand where the scheduler left them, mostly at its own
 * tick or in a system call; so do all if it has let us run late. They are taken only when there has
 * long been nothing better. One that has just woken is never stopped: it has used no time there,
 * and its call's timeout would begin anew. */
static bool is_fair_sample(struct followed_thread *thread, struct tick tick, bool shares_our_cpu)
{
    bool overdue = pacing_is_overdue(&thread->pacing, thread->process->period_ns);
    if (!overdue && tick.queued_ns > LATE_TICK_NS)
        return false;
    bool pushed_off =
        shares_our_cpu && thread->stats.last.ran &&
        thread_stats_time_off_cpu_ns(&thread->stats) <= clock_monotonic_ns() - tick.due_ns;
    thread->place = thread_stats_locate(&thread->stats, thread->place);
    if (thread->place == PLACE_NOT_READY || thread->place == PLACE_WOKEN)
        return false;
    return thread->place == PLACE_ON_CPU || pushed_off || overdue;
}

void stopper_sample(struct stopper *stopper, struct followed_thread *thread, struct tick tick)
{
    struct followed_process *process = thread->process;
    pid_t tid = thread->stats.thread.tid;
    bool shares_our_cpu = (int)thread->stats.last.facts.cpu == sched_getcpu();
    if (process->spared_until_ns && clock_read_ns(process->clock) < process->spared_until_ns)
        return;
    if (process->left_alone || thread->left_alone || may_disturb_leak_check(stopper, thread) ||
        !is_fair_sample(thread, tick, shares_our_cpu) || is_too_late(thread))
        return;
    int code = tracee_interrupt(&stopper->seize, process->pid, tid);
    if (code == EAGAIN) {
        stopper_attend(stopper);
        return;
    }
    if (code) {
        struct error why;
        if (code != ESRCH && ++thread->refusals == REFUSALS_TO_GIVE_UP) {
            refusal_explain(process->pid, REFUSED_PTRACE, code, &why);
            give_up_on(stopper, process, &why);
        }
        return;
    }
    thread->interrupted = true;
    thread->refusals = 0;
    if (shares_our_cpu)
        return;
    /* A thread on another CPU stops within microseconds, sooner than we could sleep and wake. */
    int64_t deadline_ns = clock_monotonic_ns() + SPIN_NS;
    while (!tracee_has_event(tid) && clock_monotonic_ns() < deadline_ns)
        continue;
    stopper_attend(stopper);
}

bool stopper_awaits(struct followed_thread *thread)
{
    /* When another thread runs exec, it takes the main thread's id, and no end is reported. */
    struct thread_id id = thread->stats.thread;
    if (thread->interrupted && id.tid == id.pid && !tracee_remind(id.tid))
        thread->interrupted = false;
    return thread->interrupted;
}

static bool is_yet_to_stop(struct thread_id thread)
{
    struct thread_facts facts;
    return tracee_remind(thread.tid) && thread_facts_read(thread, &facts) && !facts.ending;
}

static bool awaits_stop(const struct task_table *tasks)
{
    array_each (thread, &tasks->threads)
        if ((*thread)->interrupted && is_yet_to_stop((*thread)->stats.thread))
            return true;
    /* One that has run exec since it was interrupted stops under its process's id. */
    array_each (process, &tasks->processes)
        if (is_yet_to_stop((struct thread_id){(*process)->pid, (*process)->pid}))
            return true;
    return false;
}

void stopper_release_all(struct stopper *stopper, int64_t deadline_ns)
{
    for (long pause_ns = 50 * NS_PER_US;
         awaits_stop(stopper->tasks) && clock_monotonic_ns() < deadline_ns;
         pause_ns = MIN(2 * pause_ns, 5 * NS_PER_MS)) {
        nanosleep(&(struct timespec){0, pause_ns}, NULL);
        stopper_attend(stopper);
    }
}
