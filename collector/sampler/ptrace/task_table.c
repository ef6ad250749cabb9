#include "sampler/ptrace/task_table.h"

#include <assert.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "proc/proc.h"
#include "target/target.h"

enum { STAT_CHILDREN_USER_TIME = 16 };

void task_table_free(struct task_table *tasks)
{
    array_each (thread, &tasks->threads) {
        thread_stats_close(&(*thread)->stats);
        free(*thread);
    }
    array_each (process, &tasks->processes)
        free(*process);
    array_free(&tasks->threads);
    array_free(&tasks->processes);
    id_map_free(&tasks->thread_places);
    id_map_free(&tasks->process_places);
}

struct followed_process *task_table_process(const struct task_table *tasks, pid_t pid)
{
    uint32_t place = id_map_get(&tasks->process_places, (uint64_t)pid);
    return place == NO_ID ? NULL : tasks->processes.items[place];
}

struct followed_thread *task_table_thread(const struct task_table *tasks, pid_t tid)
{
    uint32_t place = id_map_get(&tasks->thread_places, (uint64_t)tid);
    return place == NO_ID ? NULL : tasks->threads.items[place];
}

/* A brief thread that is sampled gets a whole period, and so stands for others that are missed.
 * Their time must not be written a second time. */
static void write_unsampled(struct task_table *tasks, struct thread_id thread, int64_t cpu_ns)
{
    if (tasks->paused)
        return;
    cpu_ns -= tasks->overstated_ns;
    tasks->overstated_ns = MAX(-cpu_ns, 0);
    if (cpu_ns > 0)
        stream_writer_sample(
            tasks->output.writer,
            &(struct sample_record){
                clock_monotonic_ns(), thread, RECORD_NO_CPU, 0, cpu_ns, {.root = ROOT_UNSAMPLED}});
}

/* The clock can be read until the process is reaped. */
static bool read_clock(struct followed_process *process)
{
    int64_t clock_ns = clock_read_ns(process->clock);
    process->clock_ns = MAX(process->clock_ns, clock_ns);
    return clock_ns > 0;
}

static int64_t read_children_ns(pid_t pid)
{
    char *stat = proc_read(pid, "stat");
    int64_t cpu_ns = stat ? proc_stat_cpu_ns(stat, STAT_CHILDREN_USER_TIME) : 0;
    free(stat);
    return cpu_ns;
}

/* Writes by how much `total_ns` exceeds what is explained, but for `reserve_ns` of it. */
static void explain(struct task_table *tasks, pid_t pid, int64_t total_ns, int64_t reserve_ns,
                    int64_t *explained_ns)
{
    int64_t rest_ns = total_ns - reserve_ns - *explained_ns;
    if (rest_ns <= 0)
        return;
    *explained_ns += rest_ns;
    write_unsampled(tasks, (struct thread_id){pid, pid}, rest_ns);
}

static void announce(struct task_table *tasks, struct followed_thread *thread, int64_t now_ns)
{
    const struct sampler_listener *listener = &tasks->output.listener;
    listener->thread_began(listener->context, thread->stats.thread, now_ns);
}

static void update_name(struct task_table *tasks, struct followed_thread *thread)
{
    const char *name = thread->stats.last.facts.name;
    if (thread->process->held || strcmp(thread->name, name) == 0)
        return;
    memcpy(thread->name, name, sizeof thread->name);
    stream_writer_thread_name(tasks->output.writer, thread->stats.thread, name);
}

static bool may_keep_stats_open(const struct task_table *tasks)
{
    struct rlimit descriptors;
    return getrlimit(RLIMIT_NOFILE, &descriptors) == 0 &&
           2 * tasks->open_stats + 16 < descriptors.rlim_cur / 2;
}

void task_table_add_thread(struct task_table *tasks, struct followed_process *process, pid_t tid,
                           enum arrival arrival)
{
    if (task_table_thread(tasks, tid))
        return;
    struct thread_stats stats =
        thread_stats_for((struct thread_id){process->pid, tid}, may_keep_stats_open(tasks));
    if (!thread_stats_read(&stats) || stats.last.facts.ending) {
        thread_stats_close(&stats);
        return;
    }
    struct followed_thread *thread = memory_zeroed(1, sizeof *thread);
    int64_t now_ns = clock_monotonic_ns();
    *thread = (struct followed_thread){process, stats, .read_ns = now_ns, .ran_ns = now_ns};
    if (arrival == ARRIVAL_BORN) {
        /* Settling may already have written what it used before it was found. */
        read_clock(process);
        struct thread_usage usage = stats.last.usage;
        usage.schedule.cpu_ns =
            MIN(usage.schedule.cpu_ns, process->clock_ns - process->explained_ns);
        pacing_advance(&thread->pacing, (struct thread_usage){0}, usage, false);
        process->explained_ns += thread->pacing.unsampled_ns;
    }
    if (!process->thread_count++) {
        process->image_stamp = stats.last.image_stamp;
        process->parent = stats.last.facts.parent;
    }
    tasks->open_stats += stats.keeps_open;
    id_map_put(&tasks->thread_places, (uint64_t)tid, (uint32_t)tasks->threads.count);
    array_push(&tasks->threads, thread);
    update_name(tasks, thread);
    announce(tasks, thread, now_ns);
}

void task_table_add_threads(struct task_table *tasks, struct followed_process *process,
                            enum arrival arrival)
{
    struct pid_list tids = {0};
    process_tree_threads(process->pid, &tids);
    array_each (tid, &tids)
        task_table_add_thread(tasks, process, *tid, arrival);
    array_free(&tids);
}

struct followed_process *task_table_add_process(struct task_table *tasks, pid_t pid,
                                                int64_t period_ns, enum arrival arrival)
{
    struct followed_process *process = memory_zeroed(1, sizeof *process);
    *process =
        (struct followed_process){pid, .period_ns = period_ns, .held = arrival == ARRIVAL_HELD};
    if (clock_getcpuclockid(pid, &process->clock) == 0)
        task_table_add_threads(tasks, process, arrival);
    if (!process->thread_count) {
        free(process);
        return NULL;
    }
    if (arrival != ARRIVAL_BORN) {
        read_clock(process);
        process->explained_ns = process->clock_ns;
        process->children_explained_ns = read_children_ns(pid);
    }
    id_map_put(&tasks->process_places, (uint64_t)pid, (uint32_t)tasks->processes.count);
    array_push(&tasks->processes, process);
    /* The maps of others are read when a stack is first wanted, which for many is never. */
    target_fork(tasks->output.target, process->parent, pid);
    if (arrival == ARRIVAL_FOUND)
        target_read_maps(tasks->output.target, pid);
    else
        target_exec(tasks->output.target, pid);
    return process;
}

static void notice_exec(struct task_table *tasks, struct followed_thread *thread, int64_t now_ns)
{
    struct followed_process *process = thread->process;
    const struct thread_reading *reading = &thread->stats.last;
    if (process->held ? reading->facts.before_exec : reading->image_stamp == process->image_stamp)
        return;
    process->held = process->checks_leaks = thread->left_alone = false;
    process->leak_search_bytes = 0;
    process->image_stamp = reading->image_stamp;
    target_exec(tasks->output.target, process->pid);
    announce(tasks, thread, now_ns);
}

bool task_table_read_thread(struct task_table *tasks, struct followed_thread *thread,
                            int64_t now_ns)
{
    const struct thread_reading *reading = &thread->stats.last;
    struct thread_usage before = reading->usage;
    bool was_blocked = reading->facts.state != 'R' && reading->facts.state != 't';
    if (!thread_stats_read(&thread->stats))
        return false;
    thread->read_ns = now_ns;
    if (reading->ran)
        thread->ran_ns = now_ns;
    pacing_advance(&thread->pacing, before, reading->usage, was_blocked);
    thread->process->explained_ns +=
        MAX(reading->usage.schedule.cpu_ns - before.schedule.cpu_ns, 0);
    if (reading->facts.ending)
        return false;
    if (thread->stats.thread.tid == thread->process->pid) {
        thread->process->parent = reading->facts.parent;
        notice_exec(tasks, thread, now_ns);
    }
    update_name(tasks, thread);
    return true;
}

static void end_process(struct task_table *tasks, struct followed_process *process)
{
    pid_t pid = process->pid;
    /* Whoever reaps it will be told of all its time, some of which is explained by now. */
    int64_t explained_ns = process->explained_ns + process->children_explained_ns;
    struct followed_process *parent = task_table_process(tasks, process->parent);
    if (process->parent == getpid())
        tasks->own_children_explained_ns += explained_ns;
    else if (parent)
        parent->children_explained_ns += explained_ns;
    /* That includes the time of children that it has reaped, and whose end we are yet to notice. */
    array_each (child, &tasks->processes)
        if ((*child)->parent == pid)
            (*child)->parent = process->parent;

    uint32_t place = id_map_get(&tasks->process_places, (uint64_t)pid);
    assert(place != NO_ID && !process->thread_count);
    struct followed_process *last = tasks->processes.items[--tasks->processes.count];
    tasks->processes.items[place] = last;
    id_map_put(&tasks->process_places, (uint64_t)last->pid, place);
    id_map_remove(&tasks->process_places, (uint64_t)pid);
    free(process);
    target_exit(tasks->output.target, pid);
    tasks->output.listener.process_ended(tasks->output.listener.context, pid);
}

void task_table_end_thread(struct task_table *tasks, struct followed_thread *thread)
{
    struct thread_id id = thread->stats.thread;
    struct followed_process *process = thread->process;
    write_unsampled(tasks, id, thread->pacing.unsampled_ns);

    uint32_t place = id_map_get(&tasks->thread_places, (uint64_t)id.tid);
    assert(place != NO_ID && tasks->threads.items[place] == thread && process->thread_count);
    struct followed_thread *last = tasks->threads.items[--tasks->threads.count];
    tasks->threads.items[place] = last;
    id_map_put(&tasks->thread_places, (uint64_t)last->stats.thread.tid, place);
    id_map_remove(&tasks->thread_places, (uint64_t)id.tid);
    tasks->open_stats -= thread->stats.keeps_open;
    thread_stats_close(&thread->stats);
    free(thread);

    /* A thread that has only just begun may be carrying the process on. */
    if (--process->thread_count == 0)
        task_table_add_threads(tasks, process, ARRIVAL_BORN);
    /* So may one that exec has just given the main thread's id. */
    if (!task_table_thread(tasks, id.pid))
        task_table_add_thread(tasks, process, id.pid, ARRIVAL_BORN);
    if (process->thread_count == 0) {
        read_clock(process);
        explain(tasks, id.pid, process->clock_ns, 0, &process->explained_ns);
    }
    int64_t now_ns = clock_monotonic_ns();
    stream_writer_thread_exit(tasks->output.writer, now_ns, id);
    tasks->output.listener.thread_ended(tasks->output.listener.context, id, now_ns);
    if (process->thread_count == 0)
        end_process(tasks, process);
}

void task_table_account_reaped(struct task_table *tasks, pid_t pid, int64_t cpu_ns)
{
    /* `cpu_ns` includes descendants that it reaped just now, which must first be ended here. */
    for (size_t i = tasks->threads.count; (i = MIN(i, tasks->threads.count)) > 0;) {
        struct followed_thread *thread = tasks->threads.items[--i];
        if (!read_clock(thread->process))
            task_table_end_thread(tasks, thread);
    }
    tasks->own_children_explained_ns -= cpu_ns;
    if (tasks->own_children_explained_ns >= 0)
        return;
    if (tasks->children) {
        write_unsampled(tasks, (struct thread_id){pid, pid}, -tasks->own_children_explained_ns);
        stream_writer_thread_exit(tasks->output.writer, clock_monotonic_ns(),
                                  (struct thread_id){pid, pid});
    }
    tasks->own_children_explained_ns = 0;
}

/* A child that has been reaped but not yet ended here is counted in both itself and its parent. */
static bool children_are_unreaped(const struct task_table *tasks, pid_t parent)
{
    array_each (process, &tasks->processes)
        if ((*process)->parent == parent && !read_clock(*process))
            return false;
    return true;
}

static void settle_process(struct task_table *tasks, struct followed_process *process, bool wholly)
{
    read_clock(process);
    /* The clock is ahead of the threads' readings by what they have used since. */
    int64_t reserve_ns =
        wholly ? 0 : MIN(process->thread_count, 64) * (process->period_ns + 10 * NS_PER_MS);
    explain(tasks, process->pid, process->clock_ns, reserve_ns, &process->explained_ns);
    if (!tasks->children)
        return;
    int64_t children_ns = read_children_ns(process->pid);
    if (children_ns > process->children_explained_ns && children_are_unreaped(tasks, process->pid))
        explain(tasks, process->pid, children_ns, 0, &process->children_explained_ns);
}

void task_table_settle(struct task_table *tasks, bool wholly)
{
    array_each (entry, &tasks->threads) {
        struct followed_thread *thread = *entry;
        if (wholly || thread->process->refused) {
            write_unsampled(tasks, thread->stats.thread, thread->pacing.unsampled_ns);
            thread->pacing.unsampled_ns = 0;
        }
    }
    array_each (process, &tasks->processes)
        if (!(*process)->held)
            settle_process(tasks, *process, wholly);
}
