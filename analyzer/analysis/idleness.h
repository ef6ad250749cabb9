/* Tells waiting for work from waiting that holds work up, so that a pool of idle threads does not
 * drown the answer. It only sorts time into two kinds: no total changes. */
#pragma once

#include "query/selection.h"

struct thread_idleness {
    uint32_t rest_stack; /* where it waits for work, or NO_ID */
    bool in_pool;        /* several threads rest there */
    bool dormant;        /* it never ran in the selection, though others did */
};

/* By thread id, for the caller to free. */
struct thread_idleness *idleness_find(const struct selection *selection);

static inline bool idleness_covers(const struct thread_idleness *threads,
                                   const struct span_piece *piece)
{
    const struct thread_idleness *thread = &threads[piece->thread];
    return piece->state == THREAD_BLOCKED &&
           (thread->dormant || piece->stack == thread->rest_stack);
}
