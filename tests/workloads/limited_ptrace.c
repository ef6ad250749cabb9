/* A library to preload, which stands for a system that allows ptrace but, with -DDENY_READS, no
 * reading of a process's memory, or with -DDENY_WRITES, no writing to it. */
#define _GNU_SOURCE
#include <errno.h>
#include <linux/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#ifdef DENY_READS
ssize_t process_vm_readv(pid_t pid, const struct iovec *local, unsigned long local_count,
                         const struct iovec *remote, unsigned long remote_count,
                         unsigned long flags)
{
    errno = EFAULT;
    return -1;
}
#else
long ptrace(int request, pid_t tid, void *address, void *data);

long ptrace(int request, pid_t tid, void *address, void *data)
{
    if (request != PTRACE_POKEDATA)
        return syscall(SYS_ptrace, request, tid, address, data);
    errno = EIO;
    return -1;
}
#endif
