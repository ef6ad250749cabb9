/* The tree of functions, top down or inverted. A node's children are worked out when first asked
 * for, so a screen pays only for what it shows. */
#pragma once

#include "analysis/fold.h"

enum { CALL_TREE_ROOT = 0 };

struct call_node {
    uint64_t id;       /* a hash of its path: the same in every tree of that direction */
    uint32_t function; /* or FUNCTION_UNPLACED; the root has none */
    uint32_t parent;
    uint32_t depth; /* the root's is 0 */
    bool inlined;   /* every frame merged into it is */
    bool has_children;
    /* Inverted, a node at depth 1 has `self` equal to `total`, and the deeper ones have none. */
    struct weight self, total;
};

/* Nodes `first` to `first + count - 1`, heaviest first. */
struct call_children {
    uint32_t first, count;
};

/* The weights must outlive the tree. Stacks with no weight are left out. */
struct call_tree *call_tree_create(const struct stack_weights *weights, bool inverted);
void call_tree_destroy(struct call_tree *tree);

struct call_node call_tree_node(const struct call_tree *tree, uint32_t node);
struct call_children call_tree_children(struct call_tree *tree, uint32_t node);
/* Replaces each child of `node` by the deepest node below it that holds 99% of its weight.
 * Call it before asking for anything below those children. */
void call_tree_skip_shared(struct call_tree *tree, uint32_t node);
