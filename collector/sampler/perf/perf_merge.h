/* Reads the rings of all CPUs as one sequence in time order, so that a sample meets the mappings
 * that it was taken under. */
#pragma once

#include "sampler/perf/perf_records.h"
#include "sampler/perf/perf_watches.h"

struct merge_source {
    struct perf_record record; /* the ring's next */
    struct perf_ring *ring;
    enum perf_role role;
    struct perf_ring *waits;    /* the ring of exact stacks that goes with it, or NULL */
    struct thread_watch *watch; /* whose ring it is; NULL for that of a CPU */
    size_t place;               /* among the CPUs */
};

struct perf_merge {
    ARRAY(struct merge_source) sources;
    ARRAY(struct merge_source *) heap;
    int64_t until_ns;
    bool taken;                            /* the heap's top has been handed out */
    bool may_have_filled[PERF_ROLE_COUNT]; /* any ring of that role */
};

/* Lists the rings: at first, and between passes if thread watches have come or gone. */
void perf_merge_list(struct perf_merge *merge, const struct perf_watches *watches);
void perf_merge_free(struct perf_merge *merge);

/* Begins a pass over the records up to `until_ns`, which must have passed. Whatever led to one of
 * them was complete before it was timed, so none is met before its cause. */
void perf_merge_begin(struct perf_merge *merge, int64_t until_ns);
/* The source whose record is next, or NULL. The record lasts until the next call. */
const struct merge_source *perf_merge_next(struct perf_merge *merge);

/* Whether what followed its record may be lost. The kernel says so only with a later record. */
static inline bool merge_source_is_before_gap(const struct merge_source *source)
{
    return source->ring->tail + source->record.size == source->ring->full_head;
}
