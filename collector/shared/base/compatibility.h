/* What musl lacks, and the C library and kernel headers of RHEL 8. */
#pragma once

#include <elf.h>
#include <errno.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef FUSE_SUPER_MAGIC
#define FUSE_SUPER_MAGIC 0x65735546
#endif
#ifndef R_AARCH64_IRELATIVE
#define R_AARCH64_IRELATIVE 1032
#endif
#ifndef RENAME_NOREPLACE
#define RENAME_NOREPLACE 1
#endif
#ifndef SYS_close_range
#define SYS_close_range 436
#endif

#ifndef TEMP_FAILURE_RETRY
#define TEMP_FAILURE_RETRY(call)                           \
    ({                                                     \
        long retried;                                      \
        while ((retried = (call)) == -1 && errno == EINTR) \
            continue;                                      \
        retried;                                           \
    })
#endif

#if defined __GLIBC__ && __GLIBC_MINOR__ < 30
#define gettid() ((pid_t)syscall(SYS_gettid))
#endif

#ifndef __GLIBC__
#define renameat2(...) ((int)syscall(SYS_renameat2, __VA_ARGS__))
#endif

#if !defined __GLIBC__ || __GLIBC_MINOR__ < 34
static inline void closefrom(int lowest_fd)
{
    if (syscall(SYS_close_range, lowest_fd, ~0U, 0) != 0)
        for (long fd = sysconf(_SC_OPEN_MAX); fd-- > lowest_fd;)
            close((int)fd);
}
#endif
