/* Inside this folder: what a selection keeps between updates. */
#pragma once

#include "query/binding.h"
#include "query/selection.h"

/* A kept sample near the live end, where later ones may still be sorted in before it. */
struct recent_sample {
    size_t index;
    uint32_t thread, stack, weight;
};

struct selection_state {
    struct binding binding;
    bool bound;
    uint64_t generation;
    size_t folded_count;
    size_t recent_from;
    ARRAY(struct recent_sample) recent;
    ARRAY(int64_t) wait_ns;               /* empty until asked for */
    ARRAY(struct selection *) of_metrics; /* by metric; NULL until asked for */
};

/* Filters and sums the samples from `from` on, which is a multiple of 64. */
void selection_fold(struct selection *selection, size_t from);
