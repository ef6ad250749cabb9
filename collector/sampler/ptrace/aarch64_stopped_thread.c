/* No call is restarted or finished here. Before it stops a thread, the kernel has replaced the
 * call's first argument by its result and forgotten that there was a call, so a thread that is
 * leaving one looks just like one that is leaving a signal handler for the same place. */
#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "elf/aarch64_code.h"
#include "proc/proc.h"
#include "sampler/ptrace/stopped_thread.h"

const bool stopped_thread_repairs_calls = false;

bool stopped_thread_read(pid_t tid, struct stopped_thread *thread)
{
    *thread = (struct stopped_thread){tid, .call.number = CALL_UNKNOWN};
    struct iovec set = {&thread->user, sizeof thread->user};
    if (ptrace(PTRACE_GETREGSET, tid, (void *)NT_PRSTATUS, &set) != 0)
        return false;
    if (set.iov_len != sizeof thread->user) /* a 32-bit thread */
        return true;
    memcpy(thread->registers.values, &thread->user, sizeof thread->registers.values);
    thread->registers.known = REGISTERS_ALL;
    /* A call that the kernel will restart by itself has been wound back to its instruction. */
    uint32_t code[2] = {0};
    proc_read_memory(tid, thread->user.pc - A64_BYTES, code, sizeof code);
    thread->in_system_call = code[0] == A64_SYSTEM_CALL || code[1] == A64_SYSTEM_CALL;
    return true;
}

void stopped_thread_restart(const struct stopped_thread *thread)
{
    (void)thread;
}

uint64_t stopped_thread_scratch(const struct stopped_thread *thread, size_t size)
{
    (void)thread, (void)size;
    return 0;
}

uint64_t stopped_thread_continue_with(const struct stopped_thread *thread,
                                      const struct system_call *call, const void *scratch,
                                      size_t scratch_bytes)
{
    (void)thread, (void)call, (void)scratch, (void)scratch_bytes;
    return 0;
}
