/* Keeps each thread's clocks its own on kernels before Linux 6.12.
 *
 * When a CPU passes between two threads that inherited the same events, or between such a thread
 * and its parent, the kernel swaps their events instead of stopping one set and starting the other.
 * A tick then falls on whichever runs, and a short-lived thread takes its parent's clock with it to
 * its end. Any event opened on a thread sets it apart from its relatives for good, and one that is
 * held open does the same for the threads that it starts. */
#pragma once

#include <sys/types.h>

#include "base/id_map.h"

struct swap_guards {
    bool needed;        /* otherwise, nothing here has any effect */
    int64_t highest_fd; /* the rest are left for others */
    struct id_map held; /* descriptors, by tid */
};

void swap_guards_free(struct swap_guards *guards);
/* Closes the descriptors and nothing else. Async-signal-safe. */
void swap_guards_abandon(const struct swap_guards *guards);

/* For a thread that is at work. */
void swap_guards_separate(const struct swap_guards *guards, pid_t tid);
/* For a thread that starts others, until it is released. */
void swap_guards_hold(struct swap_guards *guards, pid_t tid);
void swap_guards_release(struct swap_guards *guards, pid_t tid);
