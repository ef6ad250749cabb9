/* Sums over the tree of stacks, shared by the views, the flame graph and the exports. Each costs
 * a pass or two over the tree, however deep the stacks are. */
#pragma once

#include "analysis/function_name.h"

/* A weight for each stack of a profile. Valid until the profile or the selection next changes. */
struct stack_weights {
    const struct profile *profile;
    const struct weight *items; /* by stack id; STACK_EMPTY holds waiting that is unplaced */
    size_t count;
    struct weight sum;
    enum metric metric;
    struct weight *owned; /* `items`, if they are to be freed with this */
    struct profile
        *owned_profile; /* `profile`, if it is a copy that has only its stacks to itself */
    struct profile *folded_profile; /* `profile`, if it came from recursion_fold */
};

/* Under METRIC_WALL, `value` includes waiting, and `count` is of CPU samples. */
struct stack_weights stack_weights_of(const struct selection *selection, enum metric metric);
/* Takes over `items`: one for each of the profile's stacks, from memory_zeroed. */
struct stack_weights stack_weights_from(const struct profile *profile, struct weight *items);
void stack_weights_free(struct stack_weights *weights);

static inline struct weight weight_less(struct weight whole, struct weight part)
{
    return (struct weight){whole.count - part.count,
                           (int64_t)((uint64_t)whole.value - (uint64_t)part.value)};
}

static inline bool weight_is_zero(struct weight weight)
{
    return !weight.count && !weight.value;
}

struct function_weight {
    struct weight self, total;
};

/* By stack id, its weight and that of all that extend it, for the caller to free. */
struct weight *fold_totals(const struct stack_weights *weights);
/* By function id, for the caller to free. An inlined function is one of its own, and recursion
 * counts once. What STACK_EMPTY holds is in none of them. */
struct function_weight *fold_functions(const struct stack_weights *weights);
/* By location id, the weight of the stacks that end there, for the caller to free. */
struct weight *fold_locations(const struct stack_weights *weights);
/* By location id, whether the function is among its frames, for the caller to free. */
bool *fold_locations_holding(const struct profile *profile, uint32_t function);
/* By stack id, whether the function is anywhere on that stack, for the caller to free. */
bool *fold_stacks_holding(const struct profile *profile, uint32_t function);

struct function_list {
    ARRAY_OF(uint32_t);
};

/* Replaces `path` with one stack's functions from the root, inlined ones included. */
void fold_stack_path(const struct profile *profile, uint32_t stack, struct function_list *path);
