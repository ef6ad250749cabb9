/* The stacks that have weight, linked from the root down, and a walk over them:
 *
 *     for (struct stack_step step = {0}; stack_tree_step(&tree, &step);)
 *         step.leaving ? leave(step.stack) : enter(step.stack); */
#pragma once

#include "analysis/fold.h"

/* STACK_EMPTY, which is nobody's child, ends the lists. */
struct stack_branch {
    struct weight total; /* of this stack and all that extend it */
    uint32_t first_child, next_sibling;
};

struct stack_tree {
    const struct profile_stack *stacks;
    struct stack_branch *branches; /* by stack id */
};

/* Of a profile's stacks, or others in the same order. It borrows `stacks`. */
struct stack_tree stack_tree_of(const struct profile_stack *stacks, const struct weight *weights,
                                size_t count);
void stack_tree_free(struct stack_tree *tree);

struct stack_step {
    uint32_t stack;
    bool leaving;
};

/* Enters each stack but STACK_EMPTY before those that extend it, and leaves it after them. */
static inline bool stack_tree_step(const struct stack_tree *tree, struct stack_step *step)
{
    const struct stack_branch *branch = &tree->branches[step->stack];
    /* Siblings lie anywhere in memory, and the walk would otherwise wait for each. */
    __builtin_prefetch(&tree->branches[branch->next_sibling]);
    __builtin_prefetch(&tree->stacks[branch->next_sibling]);
    uint32_t next = step->leaving ? branch->next_sibling : branch->first_child;
    if (next != STACK_EMPTY)
        step->stack = next;
    else if (step->leaving)
        step->stack = tree->stacks[step->stack].parent;
    step->leaving = next == STACK_EMPTY;
    return step->stack != STACK_EMPTY;
}
