/* Undoes what a stop did to the system call that a thread was in. To the kernel a request to stop
 * is a pending signal, so a wait fails with EINTR and a transfer returns what it has done so far;
 * and an exec under a tracer grants no privileges. The wait is restarted, the rest of the transfer
 * is made, and the exec is repeated once the thread is released. */
#pragma once

#include "sampler/ptrace/stopped_thread.h"

struct call_repair {
    bool failed;       /* the call will return short */
    bool repeats_exec; /* another stop would undo that exec too */
    uint64_t wait_pc;  /* where the rest of the call will wait, or 0 */
};

/* `signal` is one that the thread has stopped to receive, or 0. */
struct call_repair interrupted_call_repair(const struct stopped_thread *thread, int signal);

/* Whether a stop could cut this call short in a way that cannot be undone. */
bool interrupted_call_is_beyond_repair(pid_t tid, const struct system_call *call, bool narrow);
