/* Follows a thread's chain of Python frames. This runs twice for a sample: on a pinned reader's
 * thread, to fetch the pages while the thread stands still, and later on those pages. */
#pragma once

#include "target/runtimes/python/layout.h"
#include "target/thread_memory.h"

/* A PyThreadState, and its pthread_t. Zeroed if it is not known. */
struct python_thread {
    uint64_t state, pthread;
};

struct python_frame {
    uint64_t code;
    int64_t offset; /* of its instruction, in bytes; negative before the first */
    /* From 3.11, an address within the C frame of the eval loop that runs it. */
    uint64_t anchor;
    bool is_body; /* of a module or a class, whose code is freed as soon as it has run */
};

struct python_chain {
    ARRAY_OF(struct python_frame); /* innermost first */
};

/* For the thread whose stack `memory` holds. `thread` is tried first, and set to the one found.
 * False if the chain could not be followed to its end. */
bool python_chain_read(const struct python_layout *layout, struct thread_memory *memory,
                       struct python_thread *thread, struct python_chain *chain);
