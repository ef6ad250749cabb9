/* Preloaded, this stands in for a processor's counters. With COUNTERS=none there are none.
 * Otherwise `cycles` counts page faults and is the only event, and with COUNTERS=shared it has its
 * counter for half of the time, though it misses nothing. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { WORD_COUNT = 6, MAX_FDS = 4096 };

static char is_counter[MAX_FDS];

static int counters_are(const char *kind)
{
    const char *setting = getenv("COUNTERS");
    return setting && strcmp(setting, kind) == 0;
}

long syscall(long number, ...)
{
    va_list rest;
    va_start(rest, number);
    struct perf_event_attr *event = va_arg(rest, struct perf_event_attr *), faults;
    long words[WORD_COUNT];
    for (int at = 1; at < WORD_COUNT; at++)
        words[at] = va_arg(rest, long);
    va_end(rest);
    if (number == SYS_perf_event_open &&
        (event->type == PERF_TYPE_HARDWARE || event->type == PERF_TYPE_RAW)) {
        if (counters_are("none") || event->type == PERF_TYPE_RAW ||
            (uint32_t)event->config != PERF_COUNT_HW_CPU_CYCLES) {
            errno = ENOENT;
            return -1;
        }
        faults = *event;
        faults.type = PERF_TYPE_SOFTWARE;
        faults.config = PERF_COUNT_SW_PAGE_FAULTS;
        event = &faults;
    }
    long (*next)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
    long result = next(number, event, words[1], words[2], words[3], words[4], words[5]);
    if (number == SYS_perf_event_open && result >= 0 && result < MAX_FDS)
        is_counter[result] = (char)(event == &faults);
    return result;
}

ssize_t read(int fd, void *bytes, size_t length)
{
    ssize_t got = ((ssize_t(*)(int, void *, size_t))dlsym(RTLD_NEXT, "read"))(fd, bytes, length);
    if (got == 3 * sizeof(uint64_t) && fd < MAX_FDS && is_counter[fd] && counters_are("shared"))
        ((uint64_t *)bytes)[2] /= 2;
    return got;
}
