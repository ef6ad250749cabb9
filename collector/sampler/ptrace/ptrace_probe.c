#include "sampler/ptrace/ptrace_probe.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proc/proc.h"
#include "sampler/ptrace/interrupted_call.h"

enum { USUAL_PIPE_BYTES = 64 << 10 };

static struct ptrace_abilities stop_once(pid_t child)
{
    struct stopped_thread thread;
    if (ptrace(PTRACE_SEIZE, child, NULL, NULL) != 0 ||
        ptrace(PTRACE_INTERRUPT, child, NULL, NULL) != 0 || waitpid(child, NULL, __WALL) != child ||
        !stopped_thread_read(child, &thread))
        return (struct ptrace_abilities){errno};
    char byte;
    bool reads = proc_read_memory(child, thread.registers.values[REGISTER_SP], &byte, 1);
    interrupted_call_repair(&thread, 0);
    ptrace(PTRACE_DETACH, child, NULL, NULL);
    return (struct ptrace_abilities){0, reads};
}

struct ptrace_abilities ptrace_probe(void)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return (struct ptrace_abilities){errno};
    /* More than the pipe holds, which goes by the size of a page, so the write waits for us. */
    size_t length = 2 * (size_t)MAX(fcntl(ends[0], F_GETPIPE_SZ), USUAL_PIPE_BYTES);
    char *bytes = memory_zeroed(length, 1);
    pid_t child = fork();
    if (child == 0) {
        close(ends[0]);
        _exit(write(ends[1], bytes, length) != (ssize_t)length);
    }
    struct ptrace_abilities abilities = {errno};
    close(ends[1]);
    if (child > 0) {
        poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, -1);
        abilities = stop_once(child);
        while (!abilities.refusal && read(ends[0], bytes, length) > 0)
            continue;
        if (abilities.refusal)
            kill(child, SIGKILL);
        int status;
        abilities.finishes_calls = waitpid(child, &status, 0) == child && status == 0;
    }
    close(ends[0]);
    free(bytes);
    return abilities;
}
