/* Sums up the waits of one row: how much of their time is an estimate, what they were on, and
 * which recorded thread they waited for. A wrong holder is worse than none, so one is named only on
 * the evidence that hotspan-latency(7) lists. */
#pragma once

#include "analysis/wait_site.h"
#include "base/id_map.h"

struct span_pieces {
    ARRAY_OF(struct span_piece);
};

/* A zeroed one is empty and ready. */
struct wait_group {
    double ns, estimated_ns;
    struct length_class *classes; /* for the error of the estimate */
    ARRAY(struct object_time) objects;
    struct id_map object_places; /* by name */
    struct span_pieces seen;     /* the waits at which the collector looked */
};

/* The piece is of a blocked span. */
void wait_group_add(struct wait_group *group, const struct profile *profile,
                    const struct span_piece *piece);
void wait_group_free(struct wait_group *group);

struct wait_holder {
    uint32_t thread;
    uint32_t function;    /* what it mostly did meanwhile, or NO_ID */
    uint32_t under;       /* the caller of that, if it may say more; or NO_ID */
    struct interval time; /* the longest of the waits that it held up */
};

enum { WAIT_MOST_HOLDERS = 3 };

struct wait_summary {
    const struct profile_wait_object *object; /* that most of the time was on, or NULL */
    /* Each after the first is the thread that the one before mostly waited for. */
    struct wait_holder holders[WAIT_MOST_HOLDERS];
    size_t holder_count;
    bool is_estimate;
    int64_t error_ns; /* of the whole time: half the width of a 95% confidence interval */
};

/* What the search for holders works out once. A zeroed one with these two is ready. */
struct holder_search {
    const struct profile *profile;
    const struct wait_sites *sites;
    uint32_t *callers; /* by function */
};

void holder_search_free(struct holder_search *search);
struct wait_summary wait_group_summarize(const struct wait_group *group, enum wait_purpose purpose,
                                         struct holder_search *search);
/* The thread that ended one wait at which the collector looked, or held its lock; or NO_ID. */
uint32_t wait_find_holder(const struct profile *profile, uint32_t thread,
                          const struct profile_span *span);

/* Adds `waiting for cache_lock in lookup, held by thread janitor in rebuild_cache`, or
 * `blocked in fsync under save_page on /data/pages`. */
void wait_add_sentence(struct buffer *out, const struct profile *profile,
                       const struct wait_site *site, const struct wait_summary *summary);
/* Adds `janitor in rebuild_cache`. */
void wait_add_holder(struct buffer *out, const struct profile *profile,
                     const struct wait_holder *holder);
