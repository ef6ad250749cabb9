#include "analysis/program_roots.h"

#include "analysis/idleness.h"
#include "base/id_map.h"

struct stack_copy_id {
    uint32_t program, id; /* the id is STACK_EMPTY until there is a copy */
};

/* Most stacks are run by one program only, so the first copy of each is found without hashing. */
struct rooting {
    const struct selection *selection;
    struct profile *rooted;
    ARRAY(struct weight) weights;
    struct stack_copy_id *first_copies; /* by the original stack */
    struct id_map other_copies;         /* by program and original stack */
};

/* The copy of STACK_EMPTY is the program's own root. */
static uint32_t copy_of(struct rooting *rooting, uint32_t program, uint32_t stack)
{
    struct stack_copy_id *first = &rooting->first_copies[stack];
    if (first->id && first->program == program)
        return first->id;
    uint32_t id = id_map_get(&rooting->other_copies, id_map_key(program, stack));
    if (id != NO_ID)
        return id;
    struct profile_stack copy = {STACK_EMPTY, program};
    if (stack != STACK_EMPTY) {
        copy = rooting->selection->profile->stacks.items[stack];
        copy.parent = copy_of(rooting, program, copy.parent);
    }
    id = (uint32_t)rooting->rooted->stacks.count;
    array_push(&rooting->rooted->stacks, copy);
    array_push(&rooting->weights, (struct weight){0});
    if (first->id)
        id_map_put(&rooting->other_copies, id_map_key(program, stack), id);
    else
        *first = (struct stack_copy_id){program, id};
    return id;
}

static void add_weight(struct rooting *rooting, uint32_t thread, uint32_t stack,
                       struct weight weight)
{
    const struct profile *profile = rooting->selection->profile;
    if (rooting->selection->only_estimates && !(profile->stack_marks.items[stack] & MARK_ESTIMATED))
        return;
    uint32_t program = profile->processes.items[profile->threads.items[thread].process].program;
    uint32_t id = stack == STACK_EMPTY ? STACK_EMPTY : copy_of(rooting, program, stack);
    weight_add(&rooting->weights.items[id], weight);
}

static void add_waiting(void *rooting, const struct span_piece *piece)
{
    add_weight(rooting, piece->thread, piece->stack,
               (struct weight){.value = piece->stop_ns - piece->start_ns});
}

struct stack_weights program_roots_weights(const struct selection *selection, enum metric metric)
{
    const struct profile *profile = selection->profile;
    if (!profile->has_programs)
        return stack_weights_of(selection, metric);
    struct rooting rooting = {
        selection, memory_copy(profile, sizeof *profile),
        .first_copies = memory_zeroed(profile->stacks.count, sizeof *rooting.first_copies)};
    rooting.rooted->stacks = (__typeof__(profile->stacks)){0};
    array_push(&rooting.rooted->stacks, profile->stacks.items[STACK_EMPTY]);
    array_push(&rooting.weights, (struct weight){0});

    const struct selection *kept = selection_of_metric(selection, metric);
    const struct profile_samples *samples = selection_samples(kept);
    for (size_t i = 0; i < samples->count; i++)
        if (selection_keeps(kept, i))
            add_weight(&rooting, samples->thread[i], samples->stack[i],
                       profile->weights.items[samples->weight[i]]);
    if (metric == METRIC_WALL)
        idleness_each_wait(selection, add_waiting, &rooting);
    free(rooting.first_copies);
    id_map_free(&rooting.other_copies);

    struct stack_weights weights = stack_weights_from(rooting.rooted, rooting.weights.items);
    weights.metric = metric;
    weights.owned_profile = rooting.rooted;
    return weights;
}

bool program_roots_is_program(const struct profile *profile, uint32_t function)
{
    return profile->has_programs && function != FUNCTION_UNPLACED &&
           profile->functions.items[function].object == OBJECT_ID_NONE &&
           *profile->functions.items[function].name != '[';
}
