#include "sampler/ptrace/thread_stats.h"

#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/compatibility.h"

enum { STAT_USER_TIME = 14, STAT_SYSTEM_TIME = 15 };
enum { STAT_MAPPED_BYTES = 23, STAT_CODE_START = 26, STAT_STACK_START = 28 };

struct thread_stats thread_stats_for(struct thread_id thread, bool keeps_open)
{
    return (struct thread_stats){thread, keeps_open, -1, -1};
}

static void close_file(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

void thread_stats_close(struct thread_stats *stats)
{
    close_file(&stats->stat_fd);
    close_file(&stats->schedule_fd);
}

static bool read_file(struct thread_stats *stats, int *fd, const char *name, char *text,
                      size_t size)
{
    if (*fd < 0)
        *fd = proc_open_thread(stats->thread, name);
    bool read = *fd >= 0 && proc_reread(*fd, text, size);
    if (!stats->keeps_open)
        close_file(fd);
    return read;
}

static struct proc_schedule read_schedule(struct thread_stats *stats)
{
    char text[96];
    bool read = read_file(stats, &stats->schedule_fd, "schedstat", text, sizeof text);
    return proc_schedule_parse(read ? text : "");
}

static uint64_t number_at(const char *stat, unsigned field)
{
    return strtoull(proc_stat_field(stat, field), NULL, 10);
}

bool thread_stats_read(struct thread_stats *stats)
{
    struct thread_reading *last = &stats->last;
    struct proc_schedule before = last->usage.schedule, now = read_schedule(stats);
    bool exact = now.runs > 0;
    last->ran = now.runs != before.runs || now.cpu_ns != before.cpu_ns;
    /* Nothing changes in a sleeping thread until it has been given a CPU. */
    if (exact && !last->ran && last->facts.state != 'R')
        return true;

    char stat[1280];
    if (!read_file(stats, &stats->stat_fd, "stat", stat, sizeof stat) ||
        !thread_facts_parse(stat, &last->facts))
        return false;
    if (!exact) {
        now.cpu_ns = MAX(proc_stat_cpu_ns(stat, STAT_USER_TIME), before.cpu_ns);
        last->ran = now.cpu_ns != before.cpu_ns || last->facts.state == 'R';
    }
    /* Sandboxes that keep no schedstat do not tell the two times apart either. */
    last->usage.system_ns =
        exact ? (int64_t)number_at(stat, STAT_SYSTEM_TIME) * (NS_PER_SECOND / sysconf(_SC_CLK_TCK))
              : now.cpu_ns;
    last->usage.schedule = now;
    last->image_stamp = number_at(stat, STAT_CODE_START) + number_at(stat, STAT_STACK_START);
    last->mapped_bytes = number_at(stat, STAT_MAPPED_BYTES);
    return true;
}

int64_t thread_stats_waiting_ns(struct thread_stats *stats)
{
    return read_schedule(stats).waiting_ns;
}

/* A thread has been given a CPU once more than it has left one exactly while it is on one. */
enum thread_place thread_stats_locate(struct thread_stats *stats, enum thread_place previous)
{
    uint64_t runs = read_schedule(stats).runs;
    char *status = proc_read(stats->thread.tid, "status");
    if (!status)
        return PLACE_NOT_READY;
    bool ready = *proc_status_field(status, "State") == 'R';
    uint64_t voluntary = strtoull(proc_status_field(status, "voluntary_ctxt_switches"), NULL, 10);
    uint64_t forced = strtoull(proc_status_field(status, "nonvoluntary_ctxt_switches"), NULL, 10);
    free(status);
    bool slept = voluntary != stats->voluntary_switches;
    bool preempted = forced != stats->forced_switches;
    stats->voluntary_switches = voluntary;
    stats->forced_switches = forced;
    if (!ready)
        return PLACE_NOT_READY;
    if (!runs || runs > voluntary + forced)
        return PLACE_ON_CPU;
    if (slept)
        return preempted ? PLACE_QUEUED : PLACE_WOKEN;
    if (preempted)
        return PLACE_PREEMPTED;
    return previous == PLACE_NOT_READY ? PLACE_WOKEN : previous;
}

/* When the scheduler last charged the thread, by a clock of the CPU that it was on; or 0. */
static int64_t last_charged_ns(pid_t tid)
{
    char *text = proc_read(tid, "sched"), *next = text ? strstr(text, "\nse.exec_start") : NULL;
    next = next ? strchr(next, ':') : NULL;
    int64_t time_ns = next ? strtoll(next + 1, &next, 10) * NS_PER_MS : 0;
    time_ns += next && *next == '.' ? strtoll(next + 1, NULL, 10) : 0;
    free(text);
    return time_ns;
}

int64_t thread_stats_time_off_cpu_ns(const struct thread_stats *stats)
{
    int64_t left_ns = last_charged_ns(stats->thread.tid);
    clock_read_ns(CLOCK_THREAD_CPUTIME_ID); /* which has us charged now */
    return left_ns ? last_charged_ns(gettid()) - left_ns : 0;
}
