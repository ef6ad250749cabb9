/* Preloaded, this makes perf_event_open refuse what Linux 5.10 refuses. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { FORMAT_LOST = 1 << 4, ARGUMENT_COUNT = 6 };

static int is_too_new(const struct perf_event_attr *event)
{
    return (event->inherit && event->sample_type & PERF_SAMPLE_READ) ||
           event->read_format & FORMAT_LOST || event->inherit_thread;
}

long syscall(long number, ...)
{
    long words[ARGUMENT_COUNT];
    va_list arguments;
    va_start(arguments, number);
    for (int at = 0; at < ARGUMENT_COUNT; at++)
        words[at] = va_arg(arguments, long);
    va_end(arguments);
    if (number == SYS_perf_event_open && is_too_new((const struct perf_event_attr *)words[0])) {
        errno = EINVAL;
        return -1;
    }
    long (*real)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
    return real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
