/* The call trees of a comparison's two sides, merged: what a red and blue flame graph draws. */
#pragma once

#include "analysis/comparison.h"

enum { DIFF_TREE_ROOT = 0 };

struct diff_node {
    uint64_t id;    /* a hash of the names on its path */
    uint32_t match; /* in the comparison's `functions`; NO_ID for the root */
    uint32_t parent;
    uint32_t depth;                    /* the root's is 0 */
    uint32_t first_child, child_count; /* by name, so that they stay put */
    struct change self, total;         /* one side may be 0: a path that is new, or gone */
    bool total_significant;
};

struct diff_tree {
    ARRAY_OF(struct diff_node);
};

/* Fills an empty tree, for array_free. It always has its root. */
void diff_tree_build(struct diff_tree *tree, const struct comparison *comparison);
