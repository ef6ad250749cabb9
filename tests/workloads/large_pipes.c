/* A library to preload, which gives new pipes the size that they have under 64 KiB pages. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

int pipe2(int ends[2], int flags)
{
    if (syscall(SYS_pipe2, ends, flags) != 0)
        return -1;
    return fcntl(ends[0], F_SETPIPE_SZ, 1 << 20) < 0 ? -1 : 0;
}
