/* Tells waiting for work from waiting that holds work up, so that a pool of idle threads does not
 * drown the answer. Hiding a real wait is far worse than showing an idle one, so a wait is idle
 * only on the evidence that hotspan-latency(7) lists. No total changes. */
#pragma once

#include "analysis/wait_site.h"

struct thread_idleness {
    uint32_t site; /* where it waits for work, or NO_ID */
    bool dormant;  /* it never ran in the selection, though others did */
};

struct idleness {
    const struct profile *profile;
    struct wait_sites sites;
    struct thread_idleness *threads; /* by thread id */
};

struct idleness idleness_find(const struct selection *selection);
void idleness_free(struct idleness *idleness);

bool idleness_covers(const struct idleness *idleness, const struct span_piece *piece);

/* Visits the blocked and preempted time that counts as wall time: all that the selection keeps,
 * less the idle waits if it is `without_idle`. */
void idleness_each_wait(const struct selection *selection,
                        void (*visit)(void *context, const struct span_piece *piece),
                        void *context);
