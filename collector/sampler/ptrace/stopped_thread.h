/* A thread that ptrace has stopped: its registers, and the system call that it was leaving. Each
 * architecture implements this.
 *
 * To finish a call, the thread is sent through a stub of a few instructions, which lies in the
 * unused end of its vDSO. The stub makes one more call, adds the earlier result to the new one, and
 * restores the registers from a frame on the stack. It needs no tracer, and one write of the
 * registers commits to it, so the thread is sound whenever the tracer dies. */
#pragma once

#include <sys/syscall.h>
#include <sys/types.h>
#include <sys/user.h>

#include "unwind/registers.h"

#ifndef SYS_io_uring_enter
#define SYS_io_uring_enter 426
#endif

enum { CALL_ARGUMENTS = 6, CALL_UNKNOWN = -1 };

struct system_call {
    long number; /* a SYS_ constant of ours, also for a 32-bit thread; or CALL_UNKNOWN */
    uint64_t arguments[CALL_ARGUMENTS];
};

/* A thread inside the stub is described as the program sees it: still in the original call. */
struct stopped_thread {
    pid_t tid;
    struct registers registers; /* none is known on the way out of the stub */
    bool in_system_call;
    struct system_call call;
    int64_t result;      /* what the kernel has just returned; 0 if it is yet to be entered */
    int64_t earlier;     /* what earlier parts of the call returned */
    uint64_t stub_frame; /* the address of the frame in use, or 0 */
    struct user_regs_struct user;
};

/* Otherwise the three functions below `stopped_thread_read` do nothing. */
extern const bool stopped_thread_repairs_calls;

bool stopped_thread_read(pid_t tid, struct stopped_thread *thread);
/* Has the kernel make the call again, unless a signal handler runs first. */
void stopped_thread_restart(const struct stopped_thread *thread);

/* The address of `size` bytes below the stack that the stub leaves alone, or 0. */
uint64_t stopped_thread_scratch(const struct stopped_thread *thread, size_t size);
/* Has the thread make `call` once it is released, and return the sum of the results to the
 * program; a failure adds nothing. `scratch` is copied to the address for its size, which must be
 * the same for every part of one call. Returns the pc at which the call will wait, or 0. */
uint64_t stopped_thread_continue_with(const struct stopped_thread *thread,
                                      const struct system_call *call, const void *scratch,
                                      size_t scratch_bytes);
