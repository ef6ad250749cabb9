/* The frames that the tree and the flame graph show: a call tree, or the merged tree of a diff.
 * A zeroed one may be freed. Nodes may be read until it is, but children only until the profile or
 * the selection next changes. */
#pragma once

#include "analysis/call_tree.h"
#include "analysis/diff_tree.h"
#include "tui/pages/context.h"
#include "views/view.h"

enum { FRAME_TREE_ROOT = 0 };

struct frame_tree {
    const struct profile *profile;
    struct stack_weights weights;
    struct call_tree *calls;
    struct comparison *comparison;
    struct diff_tree diff;
};

struct frame_node {
    uint64_t id; /* the same whenever the tree is built */
    uint32_t parent, depth;
    uint32_t function; /* or NO_ID */
    const char *name, *object;
    int64_t self_ns, total_ns; /* in a diff, of both sides together */
    bool inlined, has_children;
    const struct diff_node *change; /* in a diff */
};

/* Both replace what the tree held. It must not move afterwards. */
bool frame_tree_of_calls(struct frame_tree *tree, const struct selection *selection,
                         const struct page_context *context, bool inverted, struct error *error);
bool frame_tree_of_diff(struct frame_tree *tree, const struct selection *selection,
                        const struct view_request *request, struct error *error);
/* Straight after making a top-down tree of calls: see call_tree_skip_shared. Programs stay. */
void frame_tree_skip_shared(struct frame_tree *tree);
void frame_tree_free(struct frame_tree *tree);

bool frame_tree_is_empty(const struct frame_tree *tree);
struct frame_node frame_tree_node(const struct frame_tree *tree, uint32_t node);
struct call_children frame_tree_children(struct frame_tree *tree, uint32_t node);
/* NO_ID if it has none. */
uint32_t frame_tree_heaviest_child(struct frame_tree *tree, uint32_t node);
/* Follows the heaviest children for as long as they outweigh their parents' own time. */
uint32_t frame_tree_hottest_below(struct frame_tree *tree, uint32_t node);

/* A node by the ids from the root down, which outlasts the tree. */
struct frame_path {
    ARRAY_OF(uint64_t);
};

void frame_tree_path(const struct frame_tree *tree, uint32_t node, struct frame_path *path);
/* As far down the path as this tree goes. */
uint32_t frame_tree_follow(struct frame_tree *tree, const struct frame_path *path);

struct frame_matches {
    uint32_t next;    /* NO_ID if nothing matches */
    int64_t total_ns; /* under matching frames */
};

/* Finds the match after `from` in reading order (`direction` 1), before it (-1), or from it on (0).
 * Frames of under a ten-thousandth of the whole are passed over. */
struct frame_matches frame_tree_search(struct frame_tree *tree, const char *sought, uint32_t from,
                                       int direction);
