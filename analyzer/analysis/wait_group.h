/* Sums up the waits of one row: how much of their time is an estimate, what they were on, and
 * which recorded thread they waited for. */
#pragma once

#include "analysis/wait_holder.h"
#include "base/id_map.h"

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

enum { WAIT_MOST_HOLDERS = 3 };

struct wait_summary {
    const struct profile_wait_object *object; /* that most of the time was on, or NULL */
    /* Each after the first is the thread that the one before mostly waited for. */
    struct wait_holder holders[WAIT_MOST_HOLDERS];
    size_t holder_count;
    bool is_estimate;
    int64_t error_ns; /* of the whole time: half the width of a 95% confidence interval */
};

struct wait_summary wait_group_summarize(const struct wait_group *group, enum wait_purpose purpose,
                                         struct holder_search *search);
/* Adds `waiting for cache_lock in lookup, held by thread janitor in rebuild_cache`, or
 * `blocked in fsync under save_page on /data/pages`. */
void wait_add_sentence(struct buffer *out, const struct profile *profile,
                       const struct wait_site *site, const struct wait_summary *summary);
/* Adds `janitor in rebuild_cache`. */
void wait_add_holder(struct buffer *out, const struct profile *profile,
                     const struct wait_holder *holder);
