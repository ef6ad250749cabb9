/* Walks stacks on a thread of its own, while the target's thread leaves the target as it is.
 *
 * It does only what needs no change to the target: a walk that stays within the copy of the stack
 * and within binaries that an earlier walk has opened. It has its own cache of steps and its own
 * copy of each module, whose bytes it reads under a lock that all walkers share. */
#pragma once

#include <pthread.h>

#include "target/process.h"
#include "target/target.h"

struct walker *walker_create(pthread_mutex_t *read_lock);
void walker_destroy(struct walker *walker);

/* The frames of a whole stack, which last until the next call; or NULL. */
const struct unwind_frame *walker_walk(struct walker *walker, const struct process *process,
                                       const struct target_capture *capture, uint32_t capacity,
                                       uint32_t *depth);
