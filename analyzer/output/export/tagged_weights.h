/* A selection's weights, summed for each stack, thread and set of labels. */
#pragma once

#include "base/id_map.h"
#include "views/view.h"

/* A set of labels is one label added to a smaller set. Set 0 is empty. */
struct label_tags {
    uint32_t smaller;
    uint32_t label;
};

struct tagged_weight {
    uint32_t stack, thread, labels;
    struct weight sampled;
    int64_t wait_ns;
};

struct tagged_weights {
    ARRAY_OF(struct tagged_weight);
    ARRAY(struct label_tags) label_sets;
    struct id_map larger_sets; /* by set and label */
    struct hash_index index;
};

/* Waits are included under METRIC_WALL, and are cut where a label begins or ends. */
struct tagged_weights tagged_weights_of(const struct selection *selection, enum metric metric);
void tagged_weights_free(struct tagged_weights *weights);
