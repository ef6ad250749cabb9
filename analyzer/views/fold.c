#include "views/fold.h"

#include "views/stack_tree.h"

struct stack_weights stack_weights_from(const struct profile *profile, struct weight *items)
{
    struct stack_weights weights = {profile, items, profile->stacks.count, .owned = items};
    for (size_t stack = 0; stack < weights.count; stack++)
        weight_add(&weights.sum, items[stack]);
    return weights;
}

struct stack_weights stack_weights_of(const struct selection *selection, enum metric metric)
{
    const struct profile *profile = selection->profile;
    if (metric == METRIC_CPU)
        return (struct stack_weights){profile, selection->stacks.items, selection->stacks.count,
                                      selection->cpu};
    const int64_t *wait_ns = selection_wait_ns(selection);
    struct weight *items =
        memory_copy(selection->stacks.items, selection->stacks.count * sizeof *items);
    for (size_t stack = 0; stack < selection->stacks.count; stack++)
        weight_add(&items[stack], (struct weight){.ns = wait_ns[stack]});
    return stack_weights_from(profile, items);
}

void stack_weights_free(struct stack_weights *weights)
{
    free(weights->owned);
    *weights = (struct stack_weights){0};
}

struct function_weight *fold_functions(const struct stack_weights *weights)
{
    const struct profile *profile = weights->profile;
    struct function_weight *sums = memory_zeroed(profile->functions.count, sizeof *sums);
    uint32_t *times_on_stack = memory_zeroed(profile->functions.count, sizeof *times_on_stack);
    struct stack_tree tree = stack_tree_of(weights);
    for (struct stack_step step = {0}; stack_tree_step(&tree, &step);) {
        const struct profile_location *location = profile_stack_location(profile, step.stack);
        const struct profile_frame *frames = &profile->frames.items[location->first_frame];
        if (step.leaving) {
            for (uint32_t i = 0; i < location->frame_count; i++)
                times_on_stack[frames[i].function]--;
            continue;
        }
        for (uint32_t i = 0; i < location->frame_count; i++)
            if (!times_on_stack[frames[i].function]++)
                weight_add(&sums[frames[i].function].total, tree.branches[step.stack].total);
    }
    stack_tree_free(&tree);
    free(times_on_stack);
    for (uint32_t stack = STACK_EMPTY + 1; stack < weights->count; stack++)
        if (!weight_is_zero(weights->items[stack]))
            weight_add(&sums[profile_stack_leaf(profile, stack)->function].self,
                       weights->items[stack]);
    return sums;
}

struct weight *fold_locations(const struct stack_weights *weights)
{
    const struct profile *profile = weights->profile;
    struct weight *sums = memory_zeroed(profile->locations.count, sizeof *sums);
    for (size_t stack = STACK_EMPTY + 1; stack < weights->count; stack++)
        if (!weight_is_zero(weights->items[stack]))
            weight_add(&sums[profile->stacks.items[stack].location], weights->items[stack]);
    return sums;
}

bool *fold_stacks_holding(const struct profile *profile, uint32_t function)
{
    bool *in_location = memory_zeroed(profile->locations.count, sizeof *in_location);
    for (size_t id = 0; id < profile->locations.count; id++) {
        const struct profile_location *location = &profile->locations.items[id];
        for (uint32_t i = 0; i < location->frame_count; i++)
            in_location[id] |=
                profile->frames.items[location->first_frame + i].function == function;
    }
    bool *holding = memory_zeroed(profile->stacks.count, sizeof *holding);
    for (size_t id = STACK_EMPTY + 1; id < profile->stacks.count; id++) {
        const struct profile_stack *stack = &profile->stacks.items[id];
        holding[id] = holding[stack->parent] || in_location[stack->location];
    }
    holding[STACK_EMPTY] = function == FUNCTION_UNPLACED;
    free(in_location);
    return holding;
}

void fold_stack_path(const struct profile *profile, uint32_t stack, struct function_list *path)
{
    path->count = 0;
    for (; stack != STACK_EMPTY; stack = profile->stacks.items[stack].parent) {
        const struct profile_location *location = profile_stack_location(profile, stack);
        for (uint32_t i = 0; i < location->frame_count; i++)
            array_push(path, profile->frames.items[location->first_frame + i].function);
    }
    for (size_t i = 0; i < path->count / 2; i++) {
        uint32_t function = path->items[i];
        path->items[i] = path->items[path->count - 1 - i];
        path->items[path->count - 1 - i] = function;
    }
}
