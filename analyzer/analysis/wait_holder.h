/* Which recorded thread a wait was behind, and what that did meanwhile. A wrong holder is worse
 * than none, so one is named only on the evidence that hotspan-latency(7) lists. */
#pragma once

#include "analysis/wait_site.h"

/* The thread that ended one wait at which the collector looked, or held its lock; or NO_ID. */
uint32_t wait_find_holder(const struct profile *profile, uint32_t thread,
                          const struct profile_span *span);

struct span_pieces {
    ARRAY_OF(struct span_piece);
};

struct wait_holder {
    uint32_t thread;
    uint32_t function;    /* what it mostly did meanwhile, or NO_ID */
    uint32_t under;       /* the caller of that, if it may say more; or NO_ID */
    struct interval time; /* the longest of the waits that it held up */
};

/* What the search for holders works out once. A zeroed one with these two is ready. */
struct holder_search {
    const struct profile *profile;
    const struct wait_sites *sites;
    uint32_t *callers; /* by function */
};

void holder_search_free(struct holder_search *search);
/* For waits at which the collector looked: gives the thread that most of their time was behind,
 * then the one that this mostly waited for, and so on, at most `limit` (above 0) in all. Returns
 * how many. */
size_t holder_search_chain(struct holder_search *search, const struct span_pieces *waits,
                           struct wait_holder *holders, size_t limit);
