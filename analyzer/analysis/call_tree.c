/* A node stands for a set of places in the tree of stacks. Its children are those places moved on
 * by one frame (inward, or outward when inverted) and grouped by function. */
#include "analysis/call_tree.h"

#include <string.h>

#include "analysis/stack_tree.h"

/* Places form linked lists, so grouping them moves no memory. */
struct call_tree_place {
    uint32_t stack;
    uint32_t frame; /* within the stack's innermost location */
    uint32_t leaf;  /* inverted: the stack that the walk began at, whose weight it carries */
    uint32_t next;  /* or NO_ID */
};

struct call_tree_node {
    struct call_node shown;
    uint32_t first_place; /* until it is expanded */
    bool expanded;
    struct call_children children;
};

struct call_tree {
    struct stack_weights weights; /* borrowed */
    bool inverted;
    struct stack_tree stacks; /* top down only */
    ARRAY(struct call_tree_node) nodes;
    ARRAY(struct call_tree_place) places;
    uint32_t *child_by_function; /* during an expansion; 0 elsewhere */
};

struct call_tree *call_tree_create(const struct stack_weights *weights, bool inverted)
{
    struct call_tree *tree = memory_zeroed(1, sizeof *tree);
    tree->weights = *weights;
    tree->inverted = inverted;
    if (!inverted)
        tree->stacks =
            stack_tree_of(weights->profile->stacks.items, weights->items, weights->count);
    tree->child_by_function = memory_zeroed(weights->profile->functions.count, sizeof(uint32_t));
    struct call_node root = {.function = NO_ID,
                             .parent = NO_ID,
                             .total = weights->sum,
                             .has_children = !weight_is_zero(weights->sum)};
    array_push(&tree->nodes, (struct call_tree_node){root, NO_ID});
    return tree;
}

void call_tree_destroy(struct call_tree *tree)
{
    if (!tree)
        return;
    stack_tree_free(&tree->stacks);
    array_free(&tree->nodes);
    array_free(&tree->places);
    free(tree->child_by_function);
    free(tree);
}

struct call_node call_tree_node(const struct call_tree *tree, uint32_t node)
{
    return tree->nodes.items[node].shown;
}

static struct call_tree_node *add_node(struct call_tree *tree, uint32_t parent, uint32_t function)
{
    struct call_node above = tree->nodes.items[parent].shown;
    uint64_t id = (above.id + function + 2) * 0x9e3779b97f4a7c15U;
    struct call_node shown = {id ^ id >> 31, function, parent, above.depth + 1};
    array_push(&tree->nodes, (struct call_tree_node){shown, NO_ID});
    return array_last(&tree->nodes);
}

static uint32_t outermost_frame(const struct call_tree *tree, uint32_t stack)
{
    return profile_stack_location(tree->weights.profile, stack)->frame_count - 1;
}

/* Hands a place to the child of `parent` that stands for its function. */
static void give_place(struct call_tree *tree, uint32_t parent, uint32_t index)
{
    const struct profile *profile = tree->weights.profile;
    struct call_tree_place *place = &tree->places.items[index];
    const struct profile_location *location = profile_stack_location(profile, place->stack);
    uint32_t function = profile->frames.items[location->first_frame + place->frame].function;
    if (!tree->child_by_function[function]) {
        tree->child_by_function[function] = (uint32_t)tree->nodes.count;
        add_node(tree, parent, function)->shown.inlined = true;
    }
    struct call_tree_node *child = &tree->nodes.items[tree->child_by_function[function]];
    struct call_node *shown = &child->shown;
    place->next = child->first_place;
    child->first_place = index;

    bool inlined = place->frame + 1 < location->frame_count;
    shown->inlined &= inlined;
    if (tree->inverted) {
        weight_add(&shown->total, tree->weights.items[place->leaf]);
        shown->has_children |= inlined || profile->stacks.items[place->stack].parent != STACK_EMPTY;
    } else {
        const struct stack_branch *branch = &tree->stacks.branches[place->stack];
        weight_add(&shown->total, branch->total);
        shown->has_children |= place->frame || branch->first_child != STACK_EMPTY;
    }
    if (tree->inverted ? parent == CALL_TREE_ROOT : !place->frame)
        weight_add(&shown->self, tree->weights.items[place->stack]);
}

static void give_new_place(struct call_tree *tree, uint32_t parent, uint32_t stack, uint32_t frame)
{
    array_push(&tree->places, (struct call_tree_place){stack, frame, stack});
    give_place(tree, parent, (uint32_t)tree->places.count - 1);
}

static void give_callees(struct call_tree *tree, uint32_t parent, uint32_t stack)
{
    const struct stack_branch *branches = tree->stacks.branches;
    for (uint32_t callee = branches[stack].first_child; callee != STACK_EMPTY;
         callee = branches[callee].next_sibling)
        give_new_place(tree, parent, callee, outermost_frame(tree, callee));
}

static void expand_root(struct call_tree *tree)
{
    const struct weight *weights = tree->weights.items;
    if (tree->inverted) {
        for (uint32_t stack = STACK_EMPTY + 1; stack < tree->weights.count; stack++)
            if (!weight_is_zero(weights[stack]))
                give_new_place(tree, CALL_TREE_ROOT, stack, 0);
    } else {
        give_callees(tree, CALL_TREE_ROOT, STACK_EMPTY);
    }
    if (!weight_is_zero(weights[STACK_EMPTY])) {
        struct call_tree_node *unplaced = add_node(tree, CALL_TREE_ROOT, FUNCTION_UNPLACED);
        unplaced->shown.self = unplaced->shown.total = weights[STACK_EMPTY];
    }
}

static void move_place(struct call_tree *tree, uint32_t node, uint32_t index)
{
    struct call_tree_place *place = &tree->places.items[index];
    if (!tree->inverted && !place->frame) {
        give_callees(tree, node, place->stack);
        return;
    }
    if (!tree->inverted) {
        place->frame--;
    } else if (place->frame < outermost_frame(tree, place->stack)) {
        place->frame++;
    } else {
        place->stack = tree->weights.profile->stacks.items[place->stack].parent;
        place->frame = 0;
    }
    if (place->stack != STACK_EMPTY)
        give_place(tree, node, index);
}

static int compare_nodes(const void *first, const void *second, void *profile)
{
    const struct call_node *a = first, *b = second;
    if (a->total.value != b->total.value)
        return COMPARE(b->total.value, a->total.value);
    int order = strcmp(function_name(profile, a->function), function_name(profile, b->function));
    return order ? order : COMPARE(a->function, b->function);
}

struct call_children call_tree_children(struct call_tree *tree, uint32_t node)
{
    if (tree->nodes.items[node].expanded)
        return tree->nodes.items[node].children;
    uint32_t first = (uint32_t)tree->nodes.count;
    if (node == CALL_TREE_ROOT)
        expand_root(tree);
    for (uint32_t index = tree->nodes.items[node].first_place; index != NO_ID;) {
        uint32_t next = tree->places.items[index].next;
        move_place(tree, node, index);
        index = next;
    }
    struct call_children children = {first, (uint32_t)tree->nodes.count - first};
    for (size_t i = first; i < tree->nodes.count; i++)
        if (tree->nodes.items[i].shown.function != FUNCTION_UNPLACED)
            tree->child_by_function[tree->nodes.items[i].shown.function] = 0;
    qsort_r(tree->nodes.items + first, children.count, sizeof(struct call_tree_node), compare_nodes,
            (void *)tree->weights.profile);
    tree->nodes.items[node].expanded = true;
    tree->nodes.items[node].children = children;
    return children;
}

void call_tree_skip_shared(struct call_tree *tree, uint32_t node)
{
    struct call_children children = call_tree_children(tree, node);
    for (uint32_t child = children.first; child < children.first + children.count; child++) {
        struct call_node top = call_tree_node(tree, child);
        for (struct call_children below; (below = call_tree_children(tree, child)).count;) {
            struct call_tree_node heaviest = tree->nodes.items[below.first];
            if (heaviest.shown.total.value < top.total.value - top.total.value / 100)
                break;
            heaviest.shown.parent = node;
            heaviest.shown.depth = top.depth;
            tree->nodes.items[child] = heaviest;
        }
    }
}
