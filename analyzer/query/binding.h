/* Inside this folder: a filter's terms looked up in a profile, so that each is a table or a set of
 * time. A regular expression runs once for each name, not for each sample. */
#pragma once

#include "query/coverage.h"
#include "query/filter_tree.h"

struct truths {
    ARRAY_OF(uint8_t);
};

struct bound_term {
    /* Names and stretches of time. */
    struct coverage coverage;
    struct index_list picked;
    bool resolved;
    uint64_t generation, label_generation;
    size_t instance_count;
    /* Terms about stacks, by stack id; about threads, by thread id. */
    struct truths truths;
    struct truths by_name, by_location;
};

struct binding {
    struct filter *filter;
    const struct profile *profile;
    enum metric metric;       /* whose samples it is asked about */
    struct bound_term *terms; /* by node */
    uint64_t symbol_generation;
};

/* Takes over the filter. Nothing is looked up before binding_update. */
struct binding binding_create(struct filter *filter);
void binding_free(struct binding *binding);

/* Catches up with the profile. Lowers `*changed_ns` to the time from which the answer for an old
 * sample may differ. */
bool binding_update(struct binding *binding, const struct profile *profile, int64_t *changed_ns,
                    struct error *error);
/* The part of that which needs nothing but labels. False if some name is not a label. */
bool binding_update_labels(struct binding *binding, const struct profile *profile);
