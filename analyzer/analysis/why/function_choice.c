/* Picks, for each stack, the one function that its CPU time is best said to be in.
 *
 * Naming leaves would scatter a cause: a rehash shows as some hashing, some malloc and some memcpy.
 * Naming the root would say nothing. The choice is the outermost function that behaves as one
 * thing, which is to say that slow intervals run more of all of it, and not just of one callee. */
#include <assert.h>
#include <math.h>

#include "analysis/why/steps.h"
#include "base/id_map.h"

enum { SAMPLES_OF_A_LONG_CALL = 4 };
static const double nearly_all = 0.95, most = 0.8, large_part = 0.25, seldom = 0.1,
                    next_to_none = 0.02;

/* The samples of a function whose next frame is `callee`, or NO_ID for those in its own code. */
struct call {
    uint32_t caller, callee;
    double samples[GROUP_COUNT];
};

struct function_samples {
    double samples[GROUP_COUNT];
    /* How far the two groups differ in what it calls: as a G statistic, and as a share. */
    double g_statistic, difference;
    uint32_t call_count;
    uint32_t last_stack; /* so that recursion counts once */
    uint32_t wrapped;    /* the callee that does nearly all of its work, or NO_ID */
    bool is_entry;       /* start-up code, or a thread's first function */
    bool is_mixed;       /* slow intervals do other things in it than typical ones */
    bool is_whole;       /* it can be named for all that it calls */
};

struct call_graph {
    const struct group_samples *input;
    const struct profile *profile;
    struct function_samples *functions; /* by function id */
    ARRAY(struct call) calls;
    struct id_map call_ids;
    double samples[GROUP_COUNT];
};

static void add_samples(double sums[GROUP_COUNT], const struct call_graph *graph, uint32_t stack)
{
    for (enum group group = 0; group < GROUP_COUNT; group++)
        sums[group] += (double)graph->input->stacks[group][stack].count;
}

static void count_call(struct call_graph *graph, uint32_t caller, uint32_t callee, uint32_t stack)
{
    uint32_t id = id_map_get(&graph->call_ids, id_map_key(caller, callee));
    if (id >= graph->calls.count) {
        id = (uint32_t)graph->calls.count;
        id_map_put(&graph->call_ids, id_map_key(caller, callee), id);
        array_push(&graph->calls, (struct call){caller, callee});
    }
    add_samples(graph->calls.items[id].samples, graph, stack);
}

static void mark_entries(struct call_graph *graph, const struct function_list *path)
{
    size_t count = 1;
    while (count < path->count && (call_site_is_system(graph->profile, path->items[count]) ||
                                   call_site_is_system(graph->profile, path->items[count - 1]))) {
        if (!call_site_is_system(graph->profile, path->items[count++]))
            break;
    }
    /* With none of the program's own code further in, this was a call to a library. */
    if (call_site_is_system(graph->profile, path->items[count - 1]))
        count = 1;
    while (count-- > 0)
        graph->functions[path->items[count]].is_entry = true;
}

/* Frames with no name are many functions under one id, so the search looks through them. */
static void drop_nameless(const struct profile *profile, struct function_list *path)
{
    size_t count = 0;
    array_each (function, path)
        if (!call_site_is_nameless(profile, *function))
            path->items[count++] = *function;
    path->count = count;
}

static void count_calls(struct call_graph *graph)
{
    const struct weight *const *stacks = graph->input->stacks;
    struct function_list path = {0};
    for (uint32_t stack = STACK_EMPTY + 1; stack < graph->profile->stacks.count; stack++) {
        if (!stacks[GROUP_SLOW][stack].count && !stacks[GROUP_TYPICAL][stack].count)
            continue;
        add_samples(graph->samples, graph, stack);
        fold_stack_path(graph->profile, stack, &path);
        if (!(graph->profile->stack_marks.items[stack] & MARK_TRUNCATED))
            mark_entries(graph, &path);
        drop_nameless(graph->profile, &path);
        for (size_t i = path.count; i-- > 0;) {
            struct function_samples *sums = &graph->functions[path.items[i]];
            if (sums->last_stack == stack)
                continue;
            sums->last_stack = stack;
            add_samples(sums->samples, graph, stack);
            uint32_t callee = i + 1 < path.count ? path.items[i + 1] : NO_ID;
            count_call(graph, path.items[i], callee, stack);
        }
    }
    array_free(&path);
}

/* What the typical samples would come to in as many intervals as there are slow ones. */
static double expected(const struct call_graph *graph, const double samples[GROUP_COUNT])
{
    const size_t *counts = graph->input->interval_counts;
    return samples[GROUP_TYPICAL] * (double)counts[GROUP_SLOW] / (double)counts[GROUP_TYPICAL];
}

static double extra(const struct call_graph *graph, const double samples[GROUP_COUNT])
{
    return samples[GROUP_SLOW] - expected(graph, samples);
}

static bool is_only_in_slow(const struct call_graph *graph, const struct function_samples *sums)
{
    return expected(graph, sums->samples) <= next_to_none * sums->samples[GROUP_SLOW];
}

static void compare_call(struct function_samples *caller, const struct call *call)
{
    const double *all = caller->samples, *part = call->samples;
    double share =
        (part[GROUP_SLOW] + part[GROUP_TYPICAL]) / (all[GROUP_SLOW] + all[GROUP_TYPICAL]);
    caller->call_count++;
    for (enum group group = 0; group < GROUP_COUNT; group++)
        if (part[group] > 0)
            caller->g_statistic += 2 * part[group] * log(part[group] / (share * all[group]));
    if (all[GROUP_SLOW] > 0 && all[GROUP_TYPICAL] > 0)
        caller->difference +=
            fabs(part[GROUP_SLOW] / all[GROUP_SLOW] - part[GROUP_TYPICAL] / all[GROUP_TYPICAL]) / 2;
}

static bool calls_differ(const struct call_graph *graph, const struct function_samples *sums)
{
    double freedom = sums->call_count - 1.0;
    return freedom > 0 && sums->g_statistic > freedom + 3 * sqrt(2 * freedom) + 1 &&
           sums->difference * sums->samples[GROUP_SLOW] >
               large_part * fabs(extra(graph, sums->samples));
}

/* Whether the callee fills some of the caller's slow intervals and is absent from others: then the
 * caller only dispatches to causes, even if no typical interval was sampled to show that. */
static bool is_one_of_several(const struct call_graph *graph, const struct call *call)
{
    const uint32_t *counts = graph->input->slow_counts;
    double samples = call->samples[GROUP_SLOW];
    return samples >= large_part * graph->functions[call->caller].samples[GROUP_SLOW] &&
           samples >= SAMPLES_OF_A_LONG_CALL * (double)counts[call->callee] &&
           counts[call->callee] <= (1 - large_part) * counts[call->caller];
}

static bool passes_mixture_up(const struct call_graph *graph, const struct call *call)
{
    const struct function_samples *caller = &graph->functions[call->caller];
    return call->callee != NO_ID && graph->functions[call->callee].is_mixed && !caller->is_mixed &&
           !is_only_in_slow(graph, caller) &&
           extra(graph, call->samples) > large_part * fabs(extra(graph, caller->samples));
}

static void find_mixtures(struct call_graph *graph)
{
    array_each (call, &graph->calls) {
        compare_call(&graph->functions[call->caller], call);
        if (call->callee != NO_ID && is_one_of_several(graph, call))
            graph->functions[call->caller].is_mixed = true;
    }
    for (size_t i = 0; i < graph->profile->functions.count; i++)
        graph->functions[i].is_mixed |= calls_differ(graph, &graph->functions[i]);
    for (bool changed = true; changed;) {
        changed = false;
        array_each (call, &graph->calls)
            if (passes_mixture_up(graph, call))
                changed = graph->functions[call->caller].is_mixed = true;
    }
}

/* A callee that others use too, such as a helper or memcpy, says less than its caller. */
static bool is_wrapped_by_caller(const struct call_graph *graph, const struct call *call)
{
    const struct profile *profile = graph->profile;
    if (call->callee == NO_ID || call_site_is_system(profile, call->callee))
        return false;
    const double *all = graph->functions[call->caller].samples, *part = call->samples;
    const double *callee = graph->functions[call->callee].samples;
    /* Where typical intervals are seldom sampled, the functions that all of them run through look
     * peculiar to the slow ones too, and are passed over more readily. */
    double typical_count = (double)graph->input->interval_counts[GROUP_TYPICAL];
    bool may_be_common = graph->samples[GROUP_TYPICAL] < seldom * typical_count &&
                         all[GROUP_SLOW] >= graph->samples[GROUP_SLOW] / 2;
    return part[GROUP_SLOW] > 0 &&
           part[GROUP_SLOW] >= (may_be_common ? most : nearly_all) * all[GROUP_SLOW] &&
           part[GROUP_SLOW] >= nearly_all * callee[GROUP_SLOW] &&
           part[GROUP_TYPICAL] >= nearly_all * callee[GROUP_TYPICAL];
}

static void find_wholes(struct call_graph *graph)
{
    for (uint32_t i = 0; i < graph->profile->functions.count; i++) {
        struct function_samples *sums = &graph->functions[i];
        bool is_the_whole_job =
            sums->samples[GROUP_TYPICAL] > most * graph->samples[GROUP_TYPICAL] &&
            !call_site_is_system(graph->profile, i);
        sums->is_whole = !sums->is_mixed && !sums->is_entry && !is_the_whole_job;
        sums->wrapped = NO_ID;
    }
    array_each (call, &graph->calls)
        if (is_wrapped_by_caller(graph, call))
            graph->functions[call->caller].wrapped = call->callee;
}

/* How the search stands at the end of a stack. */
struct descent {
    bool is_decided;  /* otherwise the choice is the leaf */
    uint32_t wrapped; /* the function that would take over as the next frame, or NO_ID */
};

/* A wrapper gives way only to a function that tells a person as much: the program's own not to a
 * library's, and one with a name not to an address. */
static bool may_replace(const struct profile *profile, uint32_t callee, uint32_t wrapper)
{
    const struct profile_function *functions = profile->functions.items;
    return !functions[callee].inlined && (!functions[callee].shape || functions[wrapper].shape) &&
           call_site_origin(profile, callee) <= call_site_origin(profile, wrapper);
}

static void follow(const struct call_graph *graph, uint32_t function,
                   struct function_choice *choice, struct descent *descent)
{
    const struct function_samples *sums = &graph->functions[function];
    if (call_site_is_nameless(graph->profile, function)) {
        choice->function = descent->is_decided ? choice->function : function;
        return;
    }
    bool is_wrapped = descent->is_decided && descent->wrapped == function;
    if (!descent->is_decided ||
        (is_wrapped && may_replace(graph->profile, function, choice->function)))
        *choice = (struct function_choice){function, is_wrapped};
    bool is_named = is_wrapped || (!descent->is_decided && sums->is_whole);
    descent->is_decided |= is_named;
    descent->wrapped = is_named ? sums->wrapped : NO_ID;
}

static struct function_choice *assign(const struct call_graph *graph)
{
    const struct profile *profile = graph->profile;
    struct function_choice *choices = memory_zeroed(profile->stacks.count, sizeof *choices);
    struct descent *descents = memory_zeroed(profile->stacks.count, sizeof *descents);
    for (uint32_t stack = STACK_EMPTY + 1; stack < profile->stacks.count; stack++) {
        const struct profile_location *location = profile_stack_location(profile, stack);
        assert(profile->stacks.items[stack].parent < stack);
        choices[stack] = choices[profile->stacks.items[stack].parent];
        descents[stack] = descents[profile->stacks.items[stack].parent];
        for (uint32_t i = location->frame_count; i-- > 0;)
            follow(graph, profile->frames.items[location->first_frame + i].function,
                   &choices[stack], &descents[stack]);
    }
    free(descents);
    return choices;
}

struct function_choice *function_choices_make(const struct group_samples *input)
{
    struct call_graph graph = {
        .input = input,
        .profile = input->profile,
        .functions =
            memory_zeroed(input->profile->functions.count + 1, sizeof(struct function_samples)),
    };
    assert(input->interval_counts[GROUP_TYPICAL] > 0);
    count_calls(&graph);
    find_mixtures(&graph);
    find_wholes(&graph);
    struct function_choice *choices = assign(&graph);
    free(graph.functions);
    array_free(&graph.calls);
    id_map_free(&graph.call_ids);
    return choices;
}
