#include "libhotspan/pstat/statistics.h"

#include <fcntl.h>
#include <pstat.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "proc/proc.h"

const struct statistic_kind STATISTIC_KINDS[STATISTIC_COUNT] = {
    [STATISTIC_WALL] = {"wall time (s)", PSTAT_WALL_TIME, true},
    [STATISTIC_CPU] = {"CPU time (s)", PSTAT_CPU_TIME, true},
    [STATISTIC_USER] = {"user time (s)", PSTAT_USER_SYSTEM_TIME, true},
    [STATISTIC_SYSTEM] = {"system time (s)", PSTAT_USER_SYSTEM_TIME, true},
    [STATISTIC_MINOR_FAULTS] = {"minor page faults", PSTAT_PAGE_FAULTS},
    [STATISTIC_MAJOR_FAULTS] = {"major page faults", PSTAT_PAGE_FAULTS},
    [STATISTIC_VOLUNTARY_SWITCHES] = {"voluntary switches", PSTAT_CONTEXT_SWITCHES},
    [STATISTIC_INVOLUNTARY_SWITCHES] = {"involuntary switches", PSTAT_CONTEXT_SWITCHES},
    [STATISTIC_BYTES_READ] = {"bytes read", PSTAT_IO},
    [STATISTIC_BYTES_WRITTEN] = {"bytes written", PSTAT_IO},
    [STATISTIC_PEAK_MEMORY] = {"peak memory growth (KiB)", PSTAT_MEMORY},
};

enum {
    USAGE_GROUPS =
        PSTAT_USER_SYSTEM_TIME | PSTAT_PAGE_FAULTS | PSTAT_CONTEXT_SWITCHES | PSTAT_MEMORY,
    KNOWN_GROUPS = USAGE_GROUPS | PSTAT_WALL_TIME | PSTAT_CPU_TIME | PSTAT_IO,
};

int statistics_groups(int functions)
{
    return functions & PSTAT_QSTAT ? PSTAT_WALL_TIME | PSTAT_CPU_TIME : functions & KNOWN_GROUPS;
}

static int64_t nanoseconds(struct timeval time)
{
    return time.tv_sec * NS_PER_SECOND + time.tv_usec * NS_PER_US;
}

static bool read_usage(int64_t *values)
{
    struct rusage usage;
    if (getrusage(RUSAGE_SELF, &usage) != 0)
        return false;
    values[STATISTIC_USER] = nanoseconds(usage.ru_utime);
    values[STATISTIC_SYSTEM] = nanoseconds(usage.ru_stime);
    values[STATISTIC_MINOR_FAULTS] = usage.ru_minflt;
    values[STATISTIC_MAJOR_FAULTS] = usage.ru_majflt;
    values[STATISTIC_VOLUNTARY_SWITCHES] = usage.ru_nvcsw;
    values[STATISTIC_INVOLUNTARY_SWITCHES] = usage.ru_nivcsw;
    values[STATISTIC_PEAK_MEMORY] = usage.ru_maxrss;
    return true;
}

static bool read_transfers(int64_t *values)
{
    /* Reading the counters is itself counted, and is not the program's doing. */
    static _Atomic int64_t own_bytes;
    int fd = open("/proc/self/io", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    char text[512];
    ssize_t length = read(fd, text, sizeof text - 1);
    close(fd);
    if (length <= 0)
        return false;
    text[length] = '\0';
    values[STATISTIC_BYTES_READ] =
        strtoll(proc_status_field(text, "rchar"), NULL, 10) - atomic_fetch_add(&own_bytes, length);
    values[STATISTIC_BYTES_WRITTEN] = strtoll(proc_status_field(text, "wchar"), NULL, 10);
    return true;
}

int statistics_read(int groups, struct statistics *now)
{
    if (groups & PSTAT_IO && !read_transfers(now->values))
        groups &= ~PSTAT_IO;
    if (groups & USAGE_GROUPS && !read_usage(now->values))
        groups &= ~USAGE_GROUPS;
    if (groups & PSTAT_CPU_TIME)
        now->values[STATISTIC_CPU] = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
    if (groups & PSTAT_WALL_TIME)
        now->values[STATISTIC_WALL] = clock_monotonic_ns();
    return groups;
}
