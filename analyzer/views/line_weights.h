/* The self weights of source lines, for the views that rank them. */
#pragma once

#include "analysis/fold.h"

struct line_weight {
    struct profile_frame frame;
    struct weight self;
};

struct line_weights {
    ARRAY_OF(struct line_weight);
};

/* Merges the entries that have the same file, line and function, and puts the heaviest first. */
void line_weights_rank(struct line_weights *lines);
