/* The kernel keeps nothing of a process once it is reaped, so its last reading has to stand for its
 * end. A process is therefore read as soon as it appears, and then after each further tenth of its
 * age, up to a quarter of a second. A reading costs some tens of microseconds, so it is made only
 * if the process's CPU clock has moved, and the intervals grow with the number of processes. */
#include "recorder/process_stats.h"

#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/id_map.h"
#include "proc/command_line.h"
#include "proc/proc.h"
#include "proc/process_tree.h"

#define SHORTEST_INTERVAL_NS (3 * NS_PER_MS)
#define LONGEST_INTERVAL_NS (250 * NS_PER_MS)
/* An interval is at least this long for each of the processes that share the work. */
#define PER_PROCESS_NS (4 * NS_PER_MS)
/* Until its exec, a child shows its parent's command line and memory. */
#define EXEC_GRACE_NS (30 * NS_PER_MS)
/* For a while after a child's exec, the sampler is asked this often for more. */
#define EXEC_INTERVAL_NS (3 * NS_PER_MS / 2)
#define EXEC_WATCH_NS (300 * NS_PER_MS)

enum { COMMAND_BYTES = 16 << 10 };
enum { STAT_CHILDREN_FAULTS = 11 };

struct io_counts {
    int64_t read, written;
};

struct watched_process {
    struct process_record record; /* as last written; owns its command */
    clockid_t clock;
    int64_t cpu_ns;              /* at the last reading; 0 to have it read in any case */
    int64_t checked_ns, due_ns;  /* the record is known to have held until the first of these */
    struct io_counts counted_io; /* what the kernel had counted when the record was made */
    int own_io_fd;               /* of our own child, since a zombie's cannot be opened; or -1 */
    int64_t ended_ns;            /* or 0; our own child is kept beyond it, until it is a zombie */
    bool found, busy;
    bool has_reaped;  /* a child, whose I/O the kernel has then added to its own */
    bool has_io_base; /* false until `counted_io` is first known, if it was found */
    bool is_final;    /* the figures are those of its end */
};

struct process_stats {
    struct stream_writer *writer;
    pid_t own_pid;
    ARRAY(struct watched_process) processes;
    struct id_map places;
    struct pid_list own_children;
    size_t busy_count;
    int64_t due_ns, urgent_ns, last_exec_ns, last_pass_ns;
};

struct process_stats *process_stats_create(struct stream_writer *writer)
{
    struct process_stats *stats = memory_zeroed(1, sizeof *stats);
    *stats = (struct process_stats){writer, getpid(), .due_ns = INT64_MAX, .urgent_ns = INT64_MAX};
    return stats;
}

static void release(struct watched_process *process)
{
    free((char *)process->record.command);
    if (process->own_io_fd >= 0)
        close(process->own_io_fd);
}

void process_stats_destroy(struct process_stats *stats)
{
    if (!stats)
        return;
    array_each (process, &stats->processes)
        release(process);
    array_free(&stats->processes);
    array_free(&stats->own_children);
    id_map_free(&stats->places);
    free(stats);
}

static struct watched_process *find(const struct process_stats *stats, pid_t pid)
{
    uint32_t place = id_map_get(&stats->places, (uint32_t)pid);
    return place == NO_ID ? NULL : &stats->processes.items[place];
}

static void add_io(const char *text, struct io_counts *io)
{
    io->read += strtoll(proc_status_field(text, "rchar"), NULL, 10);
    io->written += strtoll(proc_status_field(text, "wchar"), NULL, 10);
}

static bool read_whole_io(pid_t pid, struct io_counts *io)
{
    char text[512];
    bool read = proc_read_and_close(proc_open(pid, "io", O_RDONLY), text, sizeof text);
    if (read)
        add_io(text, io);
    return read;
}

/* Leaves out what reaped children did, but also what ended threads did. */
static bool read_threads_io(pid_t pid, struct io_counts *io)
{
    struct pid_list tids = {0};
    bool any = false;
    process_tree_threads(pid, &tids);
    array_each (tid, &tids) {
        char text[512];
        if (proc_read_and_close(proc_open_thread((struct thread_id){pid, *tid}, "io"), text,
                                sizeof text)) {
            add_io(text, io);
            any = true;
        }
    }
    array_free(&tids);
    return any;
}

static void count_io(struct watched_process *process, struct io_counts io, int64_t *figures)
{
    struct io_counts before = process->has_io_base ? process->counted_io : io;
    figures[PROCESS_READ] = MAX(figures[PROCESS_READ], 0) + MAX(io.read - before.read, 0);
    figures[PROCESS_WRITTEN] =
        MAX(figures[PROCESS_WRITTEN], 0) + MAX(io.written - before.written, 0);
    process->counted_io = io;
    process->has_io_base = true;
}

static bool has_reaped(const char *stat)
{
    return strtoull(proc_stat_field(stat, STAT_CHILDREN_FAULTS), NULL, 10);
}

/* False if the process has no memory, as when it is ending. */
static bool read_memory(pid_t id, int64_t *figures)
{
    char *status = proc_read(id, "status");
    const char *resident = status ? proc_status_field(status, "VmRSS") : "";
    bool known = *resident;
    if (known) {
        figures[PROCESS_RESIDENT] = strtoll(resident, NULL, 10) << 10;
        figures[PROCESS_PEAK_RESIDENT] =
            MAX(figures[PROCESS_PEAK_RESIDENT],
                strtoll(proc_status_field(status, "VmHWM"), NULL, 10) << 10);
    }
    free(status);
    return known;
}

/* Figures are taken to change evenly between records, so a still stretch needs one at its end. */
static void write_change(struct process_stats *stats, struct watched_process *process,
                         const struct process_record *record)
{
    if (process->checked_ns > process->record.time_ns) {
        process->record.time_ns = process->checked_ns;
        stream_writer_process(stats->writer, &process->record);
    }
    stream_writer_process(stats->writer, record);
    if (record->command != process->record.command)
        free((char *)process->record.command);
    process->record = *record;
}

/* False if nothing could be learned yet, or any more. */
static bool read_process(struct process_stats *stats, struct watched_process *process,
                         int64_t now_ns)
{
    struct process_record record = process->record;
    pid_t id = record.pid;
    /* Before `stat`, which then tells whether any child's I/O is in it. */
    struct io_counts io = {0};
    bool has_io = !process->has_reaped && read_whole_io(id, &io);
    char stat[1280];
    struct thread_facts facts;
    if (!proc_read_and_close(proc_open(id, "stat", O_RDONLY), stat, sizeof stat) ||
        !thread_facts_parse(stat, &facts))
        return false;
    if (!record.parent)
        process->record.parent = record.parent = facts.parent;
    bool is_own = record.parent == stats->own_pid;
    if (facts.before_exec && !process->found &&
        (is_own || now_ns - record.start_ns < EXEC_GRACE_NS))
        return false;
    if (is_own && process->own_io_fd < 0 &&
        (process->own_io_fd = proc_open(id, "io", O_RDONLY)) >= 0)
        array_push(&stats->own_children, id);
    if (!read_memory(id, record.figures) &&
        !((id = proc_living_thread(id)) && read_memory(id, record.figures)))
        return false;
    if ((process->has_reaped = has_reaped(stat))) {
        io = (struct io_counts){0};
        has_io = read_threads_io(record.pid, &io);
    }
    if (has_io)
        count_io(process, io, record.figures);

    struct buffer command = {0};
    if (command_line_read(id, COMMAND_BYTES, &command) &&
        (!record.command || strcmp(buffer_text(&command), record.command) != 0))
        record.command = buffer_take(&command);
    buffer_free(&command);
    record.time_ns = now_ns;
    if (record.command != process->record.command ||
        memcmp(record.figures, process->record.figures, sizeof record.figures) != 0)
        write_change(stats, process, &record);
    return record.command;
}

static void check(struct process_stats *stats, struct watched_process *process, int64_t now_ns)
{
    int64_t cpu_ns = clock_read_ns(process->clock);
    bool busy = !cpu_ns || cpu_ns != process->cpu_ns;
    stats->busy_count += (size_t)busy - (size_t)process->busy;
    process->busy = busy;
    if (!busy || read_process(stats, process, now_ns)) {
        process->cpu_ns = cpu_ns;
        process->checked_ns = now_ns;
    }
    int64_t interval_ns = process->found ? INT64_MAX : (now_ns - process->record.start_ns) / 10;
    size_t sharing =
        busy || interval_ns < LONGEST_INTERVAL_NS ? stats->busy_count : stats->processes.count;
    interval_ns = MAX(MIN(interval_ns, LONGEST_INTERVAL_NS),
                      MAX((int64_t)sharing * PER_PROCESS_NS, SHORTEST_INTERVAL_NS));
    /* On whole multiples, so that one pass over the processes serves many of them. */
    int64_t grain_ns =
        interval_ns < LONGEST_INTERVAL_NS ? SHORTEST_INTERVAL_NS : LONGEST_INTERVAL_NS;
    process->due_ns = (now_ns + interval_ns) / grain_ns * grain_ns;
}

void process_stats_read(struct process_stats *stats, bool all)
{
    int64_t now_ns = stats->last_pass_ns = clock_monotonic_ns();
    if (now_ns < stats->due_ns && !all)
        return;
    stats->due_ns = stats->urgent_ns = INT64_MAX;
    array_each (process, &stats->processes) {
        if (!process->is_final && (all || now_ns >= process->due_ns))
            check(stats, process, now_ns);
        if (process->is_final)
            continue;
        stats->due_ns = MIN(stats->due_ns, process->due_ns);
        if (process->busy && !process->found &&
            now_ns - process->record.start_ns < LONGEST_INTERVAL_NS)
            stats->urgent_ns = MIN(stats->urgent_ns, process->due_ns);
    }
}

int64_t process_stats_due_ns(const struct process_stats *stats)
{
    bool expects_exec = stats->last_pass_ns - stats->last_exec_ns < EXEC_WATCH_NS;
    return MIN(stats->urgent_ns, expects_exec ? stats->last_pass_ns + EXEC_INTERVAL_NS : INT64_MAX);
}

void process_stats_began(struct process_stats *stats, pid_t pid, bool found, int64_t time_ns)
{
    /* A program that records itself would count the recording's own I/O. */
    if (pid == stats->own_pid)
        return;
    struct watched_process *process = find(stats, pid);
    if (!process) {
        id_map_put(&stats->places, (uint32_t)pid, (uint32_t)stats->processes.count);
        array_push(&stats->processes,
                   (struct watched_process){
                       .record = {time_ns, pid, .figures = {-1, -1, -1, -1}, .start_ns = time_ns},
                       .own_io_fd = -1,
                       .found = found,
                       .has_io_base = !found});
        process = array_last(&stats->processes);
        if (clock_getcpuclockid(pid, &process->clock) != 0)
            process->clock = CLOCK_MONOTONIC;
        stream_writer_process(stats->writer, &process->record);
    } else {
        /* If the new program ends unseen, it must not pass for the old one. */
        free((char *)process->record.command);
        process->record.command = NULL;
        process->record.figures[PROCESS_PEAK_RESIDENT] = -1;
        if (stats->processes.count > 1)
            stats->last_exec_ns = time_ns;
    }
    process->cpu_ns = process->checked_ns = process->due_ns = stats->due_ns = 0;
}

void process_stats_set_parent(struct process_stats *stats, pid_t pid, pid_t parent)
{
    struct watched_process *process = find(stats, pid);
    if (process)
        process->record.parent = parent;
}

/* False while our child is not yet a zombie. */
static bool read_zombie(struct process_stats *stats, struct watched_process *process)
{
    pid_t pid = process->record.pid;
    siginfo_t child = {0};
    struct rusage usage, own_usage;
    /* The C library's waitid does not pass the usage on. */
    if (process->is_final ||
        syscall(SYS_waitid, P_PID, pid, &child, WEXITED | WNOHANG | WNOWAIT, &usage) != 0)
        return true;
    if (!child.si_pid || child.si_code == CLD_TRAPPED)
        return false;
    char text[1280];
    if (!proc_read_and_close(proc_open(pid, "stat", O_RDONLY), text, sizeof text) ||
        has_reaped(text) || !proc_reread(process->own_io_fd, text, sizeof text))
        return true;
    struct process_record record = process->record;
    struct io_counts io = {0};
    add_io(text, &io);
    count_io(process, io, record.figures);
    /* Its peak includes the time before its exec, when it was a copy of this process. */
    if (getrusage(RUSAGE_SELF, &own_usage) == 0 && usage.ru_maxrss > own_usage.ru_maxrss)
        record.figures[PROCESS_PEAK_RESIDENT] =
            MAX(record.figures[PROCESS_PEAK_RESIDENT], (int64_t)usage.ru_maxrss << 10);
    record.time_ns = clock_monotonic_ns();
    write_change(stats, process, &record);
    process->is_final = true;
    return true;
}

static void write_end(struct process_stats *stats, struct watched_process *process)
{
    pid_t pid = process->record.pid;
    struct process_record record = process->record;
    record.time_ns = MAX(process->ended_ns, MAX(record.time_ns, process->checked_ns));
    record.flags = PROCESS_ENDED | (process->is_final ? 0 : PROCESS_ESTIMATED);
    /* A reading that missed much of its life says little about the whole, and so does a count that
     * had not begun: a compiler writes last of all. */
    bool stale = record.time_ns - process->checked_ns > (record.time_ns - record.start_ns) / 4;
    for (size_t i = 0; i < PROCESS_FIGURE_COUNT && !process->is_final; i++)
        if (stale || !record.figures[i])
            record.figures[i] = -1;
    stream_writer_process(stats->writer, &record);

    array_each (child, &stats->own_children)
        if (*child == pid) {
            *child = stats->own_children.items[--stats->own_children.count];
            break;
        }
    stats->busy_count -= process->busy;
    release(process);
    *process = stats->processes.items[--stats->processes.count];
    id_map_put(&stats->places, (uint32_t)process->record.pid,
               (uint32_t)(process - stats->processes.items));
    id_map_remove(&stats->places, (uint32_t)pid);
}

void process_stats_read_zombies(struct process_stats *stats)
{
    for (size_t i = stats->own_children.count; i--;) {
        struct watched_process *process = find(stats, stats->own_children.items[i]);
        if (read_zombie(stats, process) && process->ended_ns)
            write_end(stats, process);
    }
}

void process_stats_ended(struct process_stats *stats, pid_t pid, int64_t time_ns)
{
    struct watched_process *process = find(stats, pid);
    if (!process)
        return;
    process->ended_ns = MAX(time_ns, 1);
    if (process->own_io_fd < 0 || read_zombie(stats, process))
        write_end(stats, process);
}

void process_stats_finish(struct process_stats *stats)
{
    process_stats_read_zombies(stats);
    for (size_t i = stats->processes.count; i--;)
        if (stats->processes.items[i].ended_ns)
            write_end(stats, &stats->processes.items[i]);
    process_stats_read(stats, true);
}
