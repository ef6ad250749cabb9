#include "sampler/ptrace/roster.h"

#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "proc/proc.h"
#include "target/target.h"

enum { STAT_CHILDREN_USER_TIME = 16 };

void roster_free(struct roster *roster)
{
    array_each (thread, &roster->threads) {
        thread_gauge_close(&(*thread)->gauge);
        free(*thread);
    }
    array_each (process, &roster->processes)
        free(*process);
    array_free(&roster->threads);
    array_free(&roster->processes);
    id_map_free(&roster->thread_places);
    id_map_free(&roster->process_places);
}

struct followed_process *roster_process(const struct roster *roster, pid_t pid)
{
    uint32_t place = id_map_get(&roster->process_places, (uint64_t)pid);
    return place == NO_ID ? NULL : roster->processes.items[place];
}

struct followed_thread *roster_thread(const struct roster *roster, pid_t tid)
{
    uint32_t place = id_map_get(&roster->thread_places, (uint64_t)tid);
    return place == NO_ID ? NULL : roster->threads.items[place];
}

/* A brief thread that is sampled gets a whole period, and so stands for others that are missed.
 * Their time must not be written a second time. */
static void write_unsampled(struct roster *roster, struct thread_id thread, int64_t cpu_ns)
{
    if (roster->paused)
        return;
    cpu_ns -= roster->overstated_ns;
    roster->overstated_ns = MAX(-cpu_ns, 0);
    if (cpu_ns > 0)
        stream_writer_sample(
            roster->output.writer,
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
static void explain(struct roster *roster, pid_t pid, int64_t total_ns, int64_t reserve_ns,
                    int64_t *explained_ns)
{
    int64_t rest_ns = total_ns - reserve_ns - *explained_ns;
    if (rest_ns <= 0)
        return;
    *explained_ns += rest_ns;
    write_unsampled(roster, (struct thread_id){pid, pid}, rest_ns);
}

static void announce(struct roster *roster, struct followed_thread *thread, int64_t now_ns)
{
    const struct sampler_listener *listener = &roster->output.listener;
    listener->thread_began(listener->context, thread->gauge.thread, now_ns);
}

static void update_name(struct roster *roster, struct followed_thread *thread)
{
    const char *name = thread->gauge.last.facts.name;
    if (thread->process->held || strcmp(thread->name, name) == 0)
        return;
    memcpy(thread->name, name, sizeof thread->name);
    stream_writer_thread_name(roster->output.writer, thread->gauge.thread, name);
}

static bool may_keep_gauge_open(const struct roster *roster)
{
    struct rlimit descriptors;
    return getrlimit(RLIMIT_NOFILE, &descriptors) == 0 &&
           2 * roster->open_gauges + 16 < descriptors.rlim_cur / 2;
}

void roster_add_thread(struct roster *roster, struct followed_process *process, pid_t tid,
                       enum arrival arrival)
{
    if (roster_thread(roster, tid))
        return;
    struct thread_gauge gauge =
        thread_gauge_for((struct thread_id){process->pid, tid}, may_keep_gauge_open(roster));
    if (!thread_gauge_read(&gauge) || gauge.last.facts.ending) {
        thread_gauge_close(&gauge);
        return;
    }
    struct followed_thread *thread = memory_zeroed(1, sizeof *thread);
    int64_t now_ns = clock_monotonic_ns();
    *thread = (struct followed_thread){process, gauge, .read_ns = now_ns, .ran_ns = now_ns};
    if (arrival == ARRIVAL_BORN) {
        /* Settling may already have written what it used before it was found. */
        read_clock(process);
        struct thread_usage usage = gauge.last.usage;
        usage.cpu_ns = MIN(usage.cpu_ns, process->clock_ns - process->explained_ns);
        pacing_advance(&thread->pacing, (struct thread_usage){0}, usage, false);
        process->explained_ns += thread->pacing.unsampled_ns;
    }
    if (!process->thread_count++) {
        process->image_stamp = gauge.last.image_stamp;
        process->parent = gauge.last.facts.parent;
    }
    roster->open_gauges += gauge.keeps_open;
    id_map_put(&roster->thread_places, (uint64_t)tid, (uint32_t)roster->threads.count);
    array_push(&roster->threads, thread);
    update_name(roster, thread);
    announce(roster, thread, now_ns);
}

void roster_add_threads(struct roster *roster, struct followed_process *process,
                        enum arrival arrival)
{
    struct pid_list tids = {0};
    process_tree_threads(process->pid, &tids);
    array_each (tid, &tids)
        roster_add_thread(roster, process, *tid, arrival);
    array_free(&tids);
}

struct followed_process *roster_add_process(struct roster *roster, pid_t pid, int64_t period_ns,
                                            enum arrival arrival)
{
    struct followed_process *process = memory_zeroed(1, sizeof *process);
    *process =
        (struct followed_process){pid, .period_ns = period_ns, .held = arrival == ARRIVAL_HELD};
    if (clock_getcpuclockid(pid, &process->clock) == 0)
        roster_add_threads(roster, process, arrival);
    if (!process->thread_count) {
        free(process);
        return NULL;
    }
    if (arrival != ARRIVAL_BORN) {
        read_clock(process);
        process->explained_ns = process->clock_ns;
        process->children_explained_ns = read_children_ns(pid);
    }
    id_map_put(&roster->process_places, (uint64_t)pid, (uint32_t)roster->processes.count);
    array_push(&roster->processes, process);
    /* The maps of others are read when a stack is first wanted, which for many is never. */
    target_fork(roster->output.target, process->parent, pid);
    if (arrival == ARRIVAL_FOUND)
        target_read_maps(roster->output.target, pid);
    else
        target_exec(roster->output.target, pid);
    return process;
}

static void notice_exec(struct roster *roster, struct followed_thread *thread, int64_t now_ns)
{
    struct followed_process *process = thread->process;
    const struct thread_reading *reading = &thread->gauge.last;
    if (process->held ? reading->before_exec : reading->image_stamp == process->image_stamp)
        return;
    process->held = false;
    process->image_stamp = reading->image_stamp;
    target_exec(roster->output.target, process->pid);
    announce(roster, thread, now_ns);
}

bool roster_read_thread(struct roster *roster, struct followed_thread *thread, int64_t now_ns)
{
    const struct thread_reading *reading = &thread->gauge.last;
    struct thread_usage before = reading->usage;
    bool was_blocked = reading->facts.state != 'R' && reading->facts.state != 't';
    if (!thread_gauge_read(&thread->gauge))
        return false;
    thread->read_ns = now_ns;
    if (reading->ran)
        thread->ran_ns = now_ns;
    pacing_advance(&thread->pacing, before, reading->usage, was_blocked);
    thread->process->explained_ns += MAX(reading->usage.cpu_ns - before.cpu_ns, 0);
    if (reading->facts.ending)
        return false;
    if (thread->gauge.thread.tid == thread->process->pid) {
        thread->process->parent = reading->facts.parent;
        notice_exec(roster, thread, now_ns);
    }
    update_name(roster, thread);
    return true;
}

static void end_process(struct roster *roster, struct followed_process *process)
{
    pid_t pid = process->pid;
    /* Whoever reaps it will be told of all its time, some of which is explained by now. */
    int64_t explained_ns = process->explained_ns + process->children_explained_ns;
    struct followed_process *parent = roster_process(roster, process->parent);
    if (process->parent == getpid())
        roster->own_children_explained_ns += explained_ns;
    else if (parent)
        parent->children_explained_ns += explained_ns;

    uint32_t place = id_map_get(&roster->process_places, (uint64_t)pid);
    struct followed_process *last = roster->processes.items[--roster->processes.count];
    roster->processes.items[place] = last;
    id_map_put(&roster->process_places, (uint64_t)last->pid, place);
    id_map_remove(&roster->process_places, (uint64_t)pid);
    free(process);
    target_exit(roster->output.target, pid);
    roster->output.listener.process_ended(roster->output.listener.context, pid);
}

void roster_end_thread(struct roster *roster, struct followed_thread *thread)
{
    struct thread_id id = thread->gauge.thread;
    struct followed_process *process = thread->process;
    write_unsampled(roster, id, thread->pacing.unsampled_ns);

    uint32_t place = id_map_get(&roster->thread_places, (uint64_t)id.tid);
    struct followed_thread *last = roster->threads.items[--roster->threads.count];
    roster->threads.items[place] = last;
    id_map_put(&roster->thread_places, (uint64_t)last->gauge.thread.tid, place);
    id_map_remove(&roster->thread_places, (uint64_t)id.tid);
    roster->open_gauges -= thread->gauge.keeps_open;
    thread_gauge_close(&thread->gauge);
    free(thread);

    /* A thread that has only just begun may be carrying the process on. */
    if (--process->thread_count == 0)
        roster_add_threads(roster, process, ARRIVAL_BORN);
    /* So may one that exec has just given the main thread's id. */
    if (!roster_thread(roster, id.pid))
        roster_add_thread(roster, process, id.pid, ARRIVAL_BORN);
    if (process->thread_count == 0) {
        read_clock(process);
        explain(roster, id.pid, process->clock_ns, 0, &process->explained_ns);
    }
    int64_t now_ns = clock_monotonic_ns();
    stream_writer_thread_exit(roster->output.writer, now_ns, id);
    roster->output.listener.thread_ended(roster->output.listener.context, id, now_ns);
    if (process->thread_count == 0)
        end_process(roster, process);
}

void roster_account_reaped(struct roster *roster, pid_t pid, int64_t cpu_ns)
{
    roster->own_children_explained_ns -= cpu_ns;
    if (roster->own_children_explained_ns >= 0)
        return;
    if (roster->children) {
        write_unsampled(roster, (struct thread_id){pid, pid}, -roster->own_children_explained_ns);
        stream_writer_thread_exit(roster->output.writer, clock_monotonic_ns(),
                                  (struct thread_id){pid, pid});
    }
    roster->own_children_explained_ns = 0;
}

/* A child that has been reaped but not yet ended here is counted in both itself and its parent. */
static bool children_are_unreaped(const struct roster *roster, pid_t parent)
{
    array_each (process, &roster->processes)
        if ((*process)->parent == parent && !read_clock(*process))
            return false;
    return true;
}

static void settle_process(struct roster *roster, struct followed_process *process, bool wholly)
{
    read_clock(process);
    /* The clock is ahead of the threads' readings by what they have used since. */
    int64_t reserve_ns =
        wholly ? 0 : MIN(process->thread_count, 64) * (process->period_ns + 10 * NS_PER_MS);
    explain(roster, process->pid, process->clock_ns, reserve_ns, &process->explained_ns);
    if (!roster->children)
        return;
    int64_t children_ns = read_children_ns(process->pid);
    if (children_ns > process->children_explained_ns && children_are_unreaped(roster, process->pid))
        explain(roster, process->pid, children_ns, 0, &process->children_explained_ns);
}

void roster_settle(struct roster *roster, bool wholly)
{
    array_each (entry, &roster->threads) {
        struct followed_thread *thread = *entry;
        if (wholly || thread->process->refused) {
            write_unsampled(roster, thread->gauge.thread, thread->pacing.unsampled_ns);
            thread->pacing.unsampled_ns = 0;
        }
    }
    array_each (process, &roster->processes)
        if (!(*process)->held)
            settle_process(roster, *process, wholly);
}
