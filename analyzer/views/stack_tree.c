#include "views/stack_tree.h"

struct stack_tree stack_tree_of(const struct stack_weights *weights)
{
    const struct profile_stack *stacks = weights->profile->stacks.items;
    struct stack_branch *branches = memory_zeroed(weights->count, sizeof *branches);
    for (uint32_t stack = (uint32_t)weights->count - 1; stack != STACK_EMPTY; stack--) {
        struct stack_branch *branch = &branches[stack];
        weight_add(&branch->total, weights->items[stack]);
        if (weight_is_zero(branch->total))
            continue;
        struct stack_branch *parent = &branches[stacks[stack].parent];
        weight_add(&parent->total, branch->total);
        branch->next_sibling = parent->first_child;
        parent->first_child = stack;
    }
    weight_add(&branches[STACK_EMPTY].total, weights->items[STACK_EMPTY]);
    return (struct stack_tree){stacks, branches};
}

void stack_tree_free(struct stack_tree *tree)
{
    free(tree->branches);
    tree->branches = NULL;
}
