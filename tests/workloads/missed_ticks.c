/* Preloaded, this adds to the losses that a perf event reports when it is read, as a kernel does
 * that counts the ticks of a stalled CPU among them. It says on standard error that it did. */
#define _GNU_SOURCE
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t read(int fd, void *bytes, size_t size)
{
    ssize_t length = syscall(SYS_read, fd, bytes, size);
    uint64_t id, *count_and_lost = bytes;
    if (length == 2 * sizeof(uint64_t) && ioctl(fd, PERF_EVENT_IOC_ID, &id) == 0 &&
        count_and_lost[0]) {
        count_and_lost[1] += 6;
        fputs("ticks missed\n", stderr);
    }
    return length;
}
