#include "analysis/stack_tree.h"

struct stack_tree stack_tree_of(const struct profile_stack *stacks, const struct weight *weights,
                                size_t count)
{
    struct stack_branch *branches = memory_zeroed(count, sizeof *branches);
    for (uint32_t stack = (uint32_t)count - 1; stack != STACK_EMPTY; stack--) {
        struct stack_branch *branch = &branches[stack];
        weight_add(&branch->total, weights[stack]);
        if (weight_is_zero(branch->total))
            continue;
        struct stack_branch *parent = &branches[stacks[stack].parent];
        weight_add(&parent->total, branch->total);
        branch->next_sibling = parent->first_child;
        parent->first_child = stack;
    }
    weight_add(&branches[STACK_EMPTY].total, weights[STACK_EMPTY]);
    return (struct stack_tree){stacks, branches};
}

void stack_tree_free(struct stack_tree *tree)
{
    free(tree->branches);
    tree->branches = NULL;
}
