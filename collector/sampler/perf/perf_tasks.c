#include "sampler/perf/perf_tasks.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/clock.h"
#include "proc/process_tree.h"

void perf_tasks_notice(const struct perf_tasks *tasks, const char *format, ...)
{
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    tasks->output.listener.notice(tasks->output.listener.context, text);
}

static uint32_t live_threads(const struct perf_tasks *tasks, pid_t pid)
{
    uint32_t threads = id_map_get(&tasks->processes, (uint32_t)pid);
    return threads == NO_ID ? 0 : threads;
}

static struct ledger_thread *find_live(const struct perf_tasks *tasks, struct thread_id id)
{
    struct ledger_thread *thread = ledger_find(&tasks->ledger, id.tid);
    return thread && !thread->ended && thread->id.pid == id.pid ? thread : NULL;
}

static void end_thread(struct perf_tasks *tasks, struct ledger_thread *thread, int64_t time_ns)
{
    const struct sampler_listener *listener = &tasks->output.listener;
    pid_t pid = thread->id.pid;
    ledger_end(&tasks->ledger, thread, time_ns);
    swap_guards_release(&tasks->watches.guards, thread->id.tid);
    listener->thread_ended(listener->context, thread->id, time_ns);
    uint32_t threads = live_threads(tasks, pid);
    if (threads > 1) {
        id_map_put(&tasks->processes, (uint32_t)pid, threads - 1);
        return;
    }
    id_map_remove(&tasks->processes, (uint32_t)pid);
    target_exit(tasks->output.target, pid);
    listener->process_ended(listener->context, pid);
}

static struct ledger_thread *begin_thread(struct perf_tasks *tasks, struct thread_id id,
                                          struct lineage *lineage, int64_t time_ns)
{
    struct ledger_thread *namesake = ledger_find(&tasks->ledger, id.tid);
    if (namesake && !namesake->ended)
        end_thread(tasks, namesake, time_ns);
    struct ledger_thread *thread = ledger_add(&tasks->ledger, id, lineage);
    id_map_put(&tasks->processes, (uint32_t)id.pid, live_threads(tasks, id.pid) + 1);
    tasks->output.listener.thread_began(tasks->output.listener.context, id, time_ns);
    return thread;
}

/* For a thread whose start we did not hear of. */
static struct lineage *likely_lineage(struct perf_tasks *tasks, pid_t pid)
{
    const struct ledger_thread *leader = ledger_find(&tasks->ledger, pid);
    if (leader)
        return leader->lineage;
    if (tasks->launched && tasks->watches.all.count)
        return &(*array_last(&tasks->watches.all))->lineage;
    return &tasks->attached;
}

static bool is_wanted(const struct perf_tasks *tasks, struct thread_id id)
{
    return id.pid > 0 && id.tid > 0 &&
           (tasks->watches.config.children || live_threads(tasks, id.pid));
}

struct ledger_thread *perf_tasks_thread(struct perf_tasks *tasks, const struct perf_record *record)
{
    struct thread_id id = record->thread;
    struct ledger_thread *thread = ledger_find(&tasks->ledger, id.tid);
    if (thread || !is_wanted(tasks, id))
        return thread;
    if (!live_threads(tasks, id.pid))
        target_read_maps(tasks->output.target, id.pid);
    thread = begin_thread(tasks, id, likely_lineage(tasks, id.pid), record->time_ns);
    struct thread_facts facts;
    if (thread_facts_read(id, &facts))
        ledger_name(&tasks->ledger, thread, facts.name);
    return thread;
}

static struct ledger_thread *survey_thread(struct perf_tasks *tasks, struct thread_id id,
                                           int64_t time_ns)
{
    struct thread_facts facts;
    if (id_map_get(&tasks->left_out, (uint32_t)id.tid) != NO_ID || !thread_facts_read(id, &facts) ||
        facts.ending)
        return NULL;
    struct ledger_thread *thread = find_live(tasks, id);
    if (!thread)
        thread = begin_thread(tasks, id, likely_lineage(tasks, id.pid), time_ns);
    ledger_name(&tasks->ledger, thread, facts.name);
    /* Of those that are runnable, a sample or a switch soon shows which has a CPU. */
    enum thread_state state = facts.state == 'R' ? THREAD_PREEMPTED : THREAD_BLOCKED;
    ledger_switch(&tasks->ledger, thread, state, facts.cpu, time_ns);
    thread->surveyed = true;
    return thread;
}

struct ledger_thread *perf_tasks_survey_thread(struct perf_tasks *tasks, struct thread_id id,
                                               int64_t time_ns)
{
    struct ledger_thread *thread = survey_thread(tasks, id, time_ns), *gone = find_live(tasks, id);
    if (!thread && gone)
        end_thread(tasks, gone, time_ns);
    return thread;
}

static void add_once(struct id_map *pids, pid_t pid)
{
    id_map_put(pids, (uint32_t)pid, 0);
}

void perf_tasks_survey(struct perf_tasks *tasks, int64_t time_ns)
{
    struct id_map pids = {0};
    struct pid_list tids = {0};
    if (!tasks->surveyed)
        array_each (watch, &tasks->watches.all)
            add_once(&pids, (*watch)->thread.pid);
    if (!tasks->surveyed)
        array_each (watch, &tasks->watches.own)
            add_once(&pids, (*watch)->thread.pid);
    array_each (process, &tasks->processes.entries)
        add_once(&pids, (pid_t)process->key);
    array_each (thread, &tasks->ledger.threads)
        (*thread)->surveyed = false;

    array_each (entry, &pids.entries) {
        pid_t pid = (pid_t)entry->key;
        target_read_maps(tasks->output.target, pid);
        process_tree_threads(pid, &tids);
        array_each (tid, &tids)
            survey_thread(tasks, (struct thread_id){pid, *tid}, time_ns);
        if (!tasks->surveyed && !live_threads(tasks, pid))
            tasks->output.listener.process_ended(tasks->output.listener.context, pid);
    }
    array_each (thread, &tasks->ledger.threads)
        if (!(*thread)->surveyed && !(*thread)->ended)
            end_thread(tasks, *thread, time_ns);
    tasks->surveyed = true;
    tasks->surveyed_ns = time_ns;
    array_free(&tids);
    id_map_free(&pids);
}

static void on_fork(struct perf_tasks *tasks, const struct perf_record *record)
{
    struct thread_id id, parent_id;
    if (!perf_record_task(record, &id, &parent_id) || find_live(tasks, id) || !is_wanted(tasks, id))
        return;
    const struct ledger_thread *parent = perf_tasks_thread(tasks, record);
    if (!parent || parent->id.tid == id.tid)
        return;
    if (!parent->ended)
        swap_guards_hold(&tasks->watches.guards, parent->id.tid);
    bool new_process = !live_threads(tasks, id.pid);
    id_map_remove(&tasks->left_out, (uint32_t)id.tid);
    struct ledger_thread *thread = begin_thread(tasks, id, parent->lineage, record->time_ns);
    if (new_process) {
        target_fork(tasks->output.target, parent->id.pid, id.pid);
        tasks->output.listener.process_forked(tasks->output.listener.context, id.pid,
                                              parent->id.pid);
    }
    ledger_name(&tasks->ledger, thread, parent->name);
    ledger_switch(&tasks->ledger, thread, THREAD_PREEMPTED, 0, record->time_ns);
    thread->reading_ns = record->time_ns; /* its total begins at 0 */
}

/* The kernel takes our events from a process that runs a set-user-ID or unreadable program. It
 * reports that as an exit, in the midst of the exec. */
static void check_escape(struct perf_tasks *tasks, struct thread_id id)
{
    struct thread_facts facts;
    if (id.tid != id.pid || !thread_facts_read(id, &facts) || facts.ending)
        return;
    stream_writer_count(tasks->output.writer, COUNTER_MISSED_PROCESSES, 1);
    if (!tasks->escape_noticed)
        perf_tasks_notice(tasks,
                          "process %d ran a set-user-ID or unreadable program, which perf_event "
                          "does not follow; attach to it with sudo and -p",
                          id.pid);
    tasks->escape_noticed = true;
}

static void on_exit_record(struct perf_tasks *tasks, const struct perf_record *record)
{
    struct thread_id id, parent_id;
    if (!perf_record_task(record, &id, &parent_id))
        return;
    struct ledger_thread *thread = find_live(tasks, id);
    if (!thread)
        return;
    end_thread(tasks, thread, record->time_ns);
    if (!live_threads(tasks, id.pid))
        check_escape(tasks, id);
}

/* Whichever thread ran exec, it is now the main one and the only one. */
static struct ledger_thread *on_exec(struct perf_tasks *tasks, struct thread_id id, int64_t time_ns)
{
    struct ledger_thread *thread = find_live(tasks, id);
    if (thread)
        tasks->output.listener.thread_began(tasks->output.listener.context, id, time_ns);
    else
        thread = begin_thread(tasks, id, likely_lineage(tasks, id.pid), time_ns);
    if (live_threads(tasks, id.pid) > 1)
        array_each (other, &tasks->ledger.threads)
            if ((*other)->id.pid == id.pid && *other != thread && !(*other)->ended)
                end_thread(tasks, *other, time_ns);
    thread->hidden = false;
    ledger_exec(&tasks->ledger, thread);
    target_exec(tasks->output.target, id.pid);
    return thread;
}

static void on_name(struct perf_tasks *tasks, const struct perf_record *record)
{
    struct thread_id id;
    const char *name;
    if (!perf_record_name(record, &id, &name) || !is_wanted(tasks, id))
        return;
    bool exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
    struct ledger_thread *thread =
        exec ? on_exec(tasks, id, record->time_ns) : find_live(tasks, id);
    if (!thread)
        return;
    ledger_name(&tasks->ledger, thread, name);
    if (exec && thread->state != THREAD_RUNNING)
        ledger_switch(&tasks->ledger, thread, THREAD_RUNNING, record->cpu, record->time_ns);
}

void perf_tasks_update(struct perf_tasks *tasks, const struct perf_record *record)
{
    struct target_mapping mapping;
    switch (record->type) {
    case PERF_RECORD_FORK:
        on_fork(tasks, record);
        break;
    case PERF_RECORD_EXIT:
        on_exit_record(tasks, record);
        break;
    case PERF_RECORD_COMM:
        on_name(tasks, record);
        break;
    case PERF_RECORD_MMAP2:
        if (perf_record_mapping(record, &mapping) && perf_tasks_thread(tasks, record))
            target_map(tasks->output.target, record->thread.pid, &mapping);
        break;
    default:
        break;
    }
}

void perf_tasks_update_own(struct perf_tasks *tasks, struct thread_watch *watch,
                           const struct perf_record *record)
{
    struct thread_id id, parent_id;
    /* A thread that runs exec takes the id of its process. */
    if (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC)
        watch->thread = record->thread;
    if (record->type != PERF_RECORD_FORK || !perf_record_task(record, &id, &parent_id) ||
        !find_live(tasks, id) || (watch->promoted_ns && record->time_ns > watch->promoted_ns))
        return;
    thread_watch_ask(watch, PROMOTION_NEEDED);
    array_push(&tasks->unwatched, id);
}

void perf_tasks_note_contention(struct perf_tasks *tasks)
{
    enum { RECENT_WAKES = 16 };
    tasks->contention += ((tasks->ledger.preempted_count > 0) - tasks->contention) / RECENT_WAKES;
}

/* The price is 1 on two busy CPUs. Spare CPU time is cheap, but others on the machine want it too.
 */
int64_t perf_tasks_charge_ns(const struct perf_tasks *tasks, int64_t began_ns)
{
    const double least_price = 0.25;
    double price = MIN(2 * tasks->contention, 1) * 2 / (double)tasks->watches.cpus;
    return (int64_t)((double)(clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns) *
                     MAX(price, least_price));
}
