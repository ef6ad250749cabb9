#include "sampler/ptrace/thread_gauge.h"

#include <unistd.h>

#include "base/clock.h"
#include "proc/proc.h"

enum { STAT_FLAGS = 9, STAT_USER_TIME = 14, STAT_SYSTEM_TIME = 15 };
enum { STAT_CODE_START = 26, STAT_STACK_START = 28 };
enum { FLAG_FORKED_WITHOUT_EXEC = 0x40 };

struct thread_gauge thread_gauge_for(struct thread_id thread, bool keeps_open)
{
    return (struct thread_gauge){thread, keeps_open, -1, -1};
}

static void close_file(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

void thread_gauge_close(struct thread_gauge *gauge)
{
    close_file(&gauge->stat_fd);
    close_file(&gauge->schedule_fd);
}

static bool read_file(struct thread_gauge *gauge, int *fd, const char *name, char *text,
                      size_t size)
{
    if (*fd < 0)
        *fd = proc_open_thread(gauge->thread, name);
    bool read = *fd >= 0 && proc_reread(*fd, text, size);
    if (!gauge->keeps_open)
        close_file(fd);
    return read;
}

bool thread_gauge_usage(struct thread_gauge *gauge, struct thread_usage *usage)
{
    char text[96], *next;
    if (!read_file(gauge, &gauge->schedule_fd, "schedstat", text, sizeof text))
        return false;
    usage->cpu_ns = strtoll(text, &next, 10);
    usage->waiting_ns = strtoll(next, &next, 10);
    usage->runs = strtoull(next, NULL, 10);
    return usage->runs > 0;
}

static uint64_t number_at(const char *stat, unsigned field)
{
    return strtoull(proc_stat_field(stat, field), NULL, 10);
}

bool thread_gauge_read(struct thread_gauge *gauge)
{
    struct thread_reading *last = &gauge->last;
    struct thread_usage usage = {0};
    bool exact = thread_gauge_usage(gauge, &usage);
    last->ran = usage.runs != last->usage.runs || usage.cpu_ns != last->usage.cpu_ns;
    /* Nothing changes in a sleeping thread until it has been given a CPU. */
    if (exact && !last->ran && last->facts.state != 'R')
        return true;

    char stat[1280];
    if (!read_file(gauge, &gauge->stat_fd, "stat", stat, sizeof stat) ||
        !thread_facts_parse(stat, &last->facts))
        return false;
    if (!exact) {
        usage.cpu_ns = MAX(proc_stat_cpu_ns(stat, STAT_USER_TIME), last->usage.cpu_ns);
        last->ran = usage.cpu_ns != last->usage.cpu_ns || last->facts.state == 'R';
    }
    /* Sandboxes that keep no schedstat do not tell the two times apart either. */
    usage.system_ns =
        exact ? (int64_t)number_at(stat, STAT_SYSTEM_TIME) * (NS_PER_SECOND / sysconf(_SC_CLK_TCK))
              : usage.cpu_ns;
    last->usage = usage;
    last->before_exec = number_at(stat, STAT_FLAGS) & FLAG_FORKED_WITHOUT_EXEC;
    last->image_stamp = number_at(stat, STAT_CODE_START) + number_at(stat, STAT_STACK_START);
    return true;
}
