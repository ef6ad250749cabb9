#include "analysis/diff_tree.h"

#include <string.h>

#include "analysis/statistics.h"
#include "base/id_map.h"

/* A node, in order of discovery: a parent comes before its children. */
struct branch {
    uint32_t parent, match;
    struct weight self[SIDE_COUNT], total[SIDE_COUNT];
    uint32_t first_child, child_count; /* in the list of all children */
};

struct child {
    uint32_t parent, branch;
    const struct matched_function *function;
};

struct merge {
    const struct comparison *comparison;
    ARRAY(struct branch) branches;
    struct id_map branch_ids;
    ARRAY(struct child) children;
};

static uint32_t find_branch(struct merge *merge, uint32_t parent, uint32_t match)
{
    uint32_t id = id_map_get(&merge->branch_ids, id_map_key(parent, match));
    if (id == NO_ID) {
        id = (uint32_t)merge->branches.count;
        id_map_put(&merge->branch_ids, id_map_key(parent, match), id);
        array_push(&merge->branches, (struct branch){parent, match});
    }
    return id;
}

static void merge_side(struct merge *merge, enum side side)
{
    const struct comparison_side *source = &merge->comparison->sides[side];
    const struct stack_weights *weights = &source->weights;
    const struct profile *profile = weights->profile;
    /* First, whether a stack leads to any weight; then its branch. */
    uint32_t *branches = memory_zeroed(weights->count, sizeof *branches);
    for (size_t stack = weights->count; stack-- > STACK_EMPTY + 1;) {
        branches[stack] |= !weight_is_zero(weights->items[stack]);
        branches[profile->stacks.items[stack].parent] |= branches[stack];
    }
    branches[STACK_EMPTY] = DIFF_TREE_ROOT;
    for (uint32_t stack = STACK_EMPTY + 1; stack < weights->count; stack++) {
        if (!branches[stack])
            continue;
        const struct profile_location *location = profile_stack_location(profile, stack);
        uint32_t branch = branches[profile->stacks.items[stack].parent];
        for (uint32_t i = location->frame_count; i-- > 0;) {
            uint32_t function = profile->frames.items[location->first_frame + i].function;
            branch = find_branch(merge, branch, source->matches[function]);
        }
        branches[stack] = branch;
        weight_add(&merge->branches.items[branch].self[side], weights->items[stack]);
    }
    if (!weight_is_zero(weights->items[STACK_EMPTY])) {
        uint32_t branch = find_branch(merge, DIFF_TREE_ROOT, MATCH_UNPLACED);
        merge->branches.items[branch].self[side] = weights->items[STACK_EMPTY];
    }
    free(branches);
}

/* Returns how many of the totals count as comparisons. One that repeats its only child does not. */
static size_t sum_totals(struct merge *merge)
{
    size_t comparisons = 0;
    for (size_t i = merge->branches.count; i-- > 0;) {
        struct branch *branch = &merge->branches.items[i];
        for (enum side side = 0; side < SIDE_COUNT; side++) {
            weight_add(&branch->total[side], branch->self[side]);
            if (i != DIFF_TREE_ROOT)
                weight_add(&merge->branches.items[branch->parent].total[side], branch->total[side]);
        }
        if (i != DIFF_TREE_ROOT)
            merge->branches.items[branch->parent].child_count++;
        bool repeats = branch->child_count == 1 && weight_is_zero(branch->self[SIDE_BASE]) &&
                       weight_is_zero(branch->self[SIDE_NEW]);
        comparisons += !repeats && comparison_is_testable(merge->comparison, branch->total);
    }
    return comparisons;
}

static int compare_children(const void *left, const void *right)
{
    const struct child *a = left, *b = right;
    if (a->parent != b->parent)
        return COMPARE(a->parent, b->parent);
    int order = strcmp(a->function->name, b->function->name);
    return order ? order : COMPARE(a->branch, b->branch);
}

static void sort_children(struct merge *merge)
{
    for (uint32_t i = DIFF_TREE_ROOT + 1; i < merge->branches.count; i++) {
        const struct branch *branch = &merge->branches.items[i];
        array_push(
            &merge->children,
            (struct child){branch->parent, i, &merge->comparison->functions.items[branch->match]});
    }
    array_sort(&merge->children, compare_children);
    for (size_t i = merge->children.count; i-- > 0;)
        merge->branches.items[merge->children.items[i].parent].first_child = (uint32_t)i;
}

static uint64_t path_id(uint64_t parent_id, const struct matched_function *function)
{
    uint64_t id = (parent_id ^ id_map_key(hash_text(function->name), hash_text(function->object))) *
                  0x9e3779b97f4a7c15U;
    return id ^ id >> 32;
}

/* Breadth first, which puts each node's children side by side. */
static void lay_out(const struct merge *merge, double critical_score, struct diff_tree *tree)
{
    uint32_t *branch_of = memory_zeroed(merge->branches.count, sizeof *branch_of);
    array_resize(tree, merge->branches.count);
    uint32_t placed = 1;
    for (uint32_t i = 0; i < tree->count; i++) {
        const struct branch *branch = &merge->branches.items[branch_of[i]];
        struct diff_node *node = &tree->items[i];
        node->match = branch->match;
        node->self = comparison_change(merge->comparison, branch->self);
        node->total = comparison_change(merge->comparison, branch->total);
        node->total_significant = change_is_significant(node->total, critical_score);
        node->first_child = placed;
        node->child_count = branch->child_count;
        for (uint32_t j = 0; j < branch->child_count; j++) {
            const struct child *child = &merge->children.items[branch->first_child + j];
            branch_of[placed] = child->branch;
            tree->items[placed++] = (struct diff_node){path_id(node->id, child->function),
                                                       .parent = i, .depth = node->depth + 1};
        }
    }
    free(branch_of);
}

void diff_tree_build(struct diff_tree *tree, const struct comparison *comparison)
{
    struct merge merge = {comparison};
    array_push(&merge.branches, (struct branch){NO_ID, NO_ID});
    for (enum side side = 0; side < SIDE_COUNT; side++)
        merge_side(&merge, side);
    id_map_free(&merge.branch_ids);
    size_t comparisons = sum_totals(&merge);
    sort_children(&merge);
    lay_out(&merge, statistics_critical_score(comparisons), tree);
    array_free(&merge.branches);
    array_free(&merge.children);
}
