#include "analysis/fold.h"

#include "analysis/idleness.h"
#include "analysis/recursion.h"
#include "profile/repeats.h"

struct stack_weights stack_weights_from(const struct profile *profile, struct weight *items)
{
    struct stack_weights weights = {profile, items, profile->stacks.count, .owned = items};
    for (size_t stack = 0; stack < weights.count; stack++)
        weight_add(&weights.sum, items[stack]);
    return weights;
}

static void add_wait(void *context, const struct span_piece *piece)
{
    struct weight *items = context;
    weight_add(&items[piece->stack], (struct weight){.value = piece->stop_ns - piece->start_ns});
}

struct stack_weights stack_weights_of(const struct selection *selection, enum metric metric)
{
    const struct profile *profile = selection->profile;
    const struct selection *kept = selection_of_metric(selection, metric);
    size_t count = kept->stacks.count;
    if (metric != METRIC_WALL && !selection->only_estimates)
        return (struct stack_weights){profile, kept->stacks.items, count, kept->cpu, metric};
    struct weight *items = memory_copy(kept->stacks.items, count * sizeof *items);
    if (metric == METRIC_WALL && selection->without_idle)
        idleness_each_wait(selection, add_wait, items);
    const int64_t *wait_ns =
        metric == METRIC_WALL && !selection->without_idle ? selection_wait_ns(selection) : NULL;
    for (size_t stack = 0; wait_ns && stack < count; stack++)
        weight_add(&items[stack], (struct weight){.value = wait_ns[stack]});
    for (size_t stack = 0; selection->only_estimates && stack < count; stack++)
        if (!(profile->stack_marks.items[stack] & MARK_ESTIMATED))
            items[stack] = (struct weight){0};
    struct stack_weights weights = stack_weights_from(profile, items);
    weights.metric = metric;
    return weights;
}

void stack_weights_free(struct stack_weights *weights)
{
    free(weights->owned);
    recursion_destroy(weights->folded_profile);
    if (weights->owned_profile)
        array_free(&weights->owned_profile->stacks);
    free(weights->owned_profile);
    *weights = (struct stack_weights){0};
}

struct weight *fold_totals(const struct stack_weights *weights)
{
    const struct profile_stack *stacks = weights->profile->stacks.items;
    struct weight *totals = memory_copy(weights->items, weights->count * sizeof *totals);
    for (size_t stack = weights->count - 1; stack != STACK_EMPTY; stack--)
        weight_add(&totals[stacks[stack].parent], totals[stack]);
    return totals;
}

static void add_frames(const struct stack_weights *weights, const struct weight *totals,
                       struct function_weight *sums)
{
    const struct profile *profile = weights->profile;
    struct function_weight *by_location =
        memory_zeroed(profile->locations.count, sizeof *by_location);
    for (size_t stack = STACK_EMPTY + 1; stack < weights->count; stack++) {
        struct function_weight *sum = &by_location[profile->stacks.items[stack].location];
        weight_add(&sum->self, weights->items[stack]);
        weight_add(&sum->total, totals[stack]);
    }
    for (size_t id = 0; id < profile->locations.count; id++) {
        const struct profile_location *location = &profile->locations.items[id];
        for (uint32_t i = 0; i < location->frame_count; i++) {
            struct function_weight *sum =
                &sums[profile->frames.items[location->first_frame + i].function];
            weight_add(&sum->total, by_location[id].total);
            if (!i)
                weight_add(&sum->self, by_location[id].self);
        }
    }
    free(by_location);
}

struct function_weight *fold_functions(const struct stack_weights *weights)
{
    const struct repeats *repeats = repeats_of(weights->profile);
    struct function_weight *sums = memory_zeroed(weights->profile->functions.count, sizeof *sums);
    struct weight *totals = fold_totals(weights);
    add_frames(weights, totals, sums);
    array_each (repeat, repeats)
        sums[repeat->function].total =
            weight_less(sums[repeat->function].total, totals[repeat->stack]);
    free(totals);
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

bool *fold_locations_holding(const struct profile *profile, uint32_t function)
{
    bool *in_location = memory_zeroed(profile->locations.count, sizeof *in_location);
    for (size_t id = 0; id < profile->locations.count; id++) {
        const struct profile_location *location = &profile->locations.items[id];
        for (uint32_t i = 0; i < location->frame_count; i++)
            in_location[id] |=
                profile->frames.items[location->first_frame + i].function == function;
    }
    return in_location;
}

bool *fold_stacks_holding(const struct profile *profile, uint32_t function)
{
    bool *in_location = fold_locations_holding(profile, function);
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
