#include "analysis/why/culprits.h"

#include <math.h>

#include "analysis/call_site.h"
#include "base/id_map.h"

enum { SAMPLES_OF_A_STINT = 4 };
static const double nearly_all = 0.95, most = 0.8, large_part = 0.25, seldom = 0.1,
                    next_to_none = 0.02;

/* The samples of a function whose next frame is `callee`, or NO_ID for those in its own code. */
struct call {
    uint32_t caller, callee;
    double samples[GROUP_COUNT];
};

struct suspect {
    double samples[GROUP_COUNT];
    /* How far the two groups differ in what it calls: as a G statistic, and as a share. */
    double surprise, difference;
    uint32_t call_count;
    uint32_t last_stack; /* so that recursion counts once */
    uint32_t heir;       /* the callee that does nearly all of its work, or NO_ID */
    bool is_entry;       /* start-up code, or a thread's first function */
    bool is_mixed;       /* slow intervals do other things in it than typical ones */
    bool is_whole;       /* it can be named for all that it calls */
};

struct inquiry {
    const struct culprit_evidence *evidence;
    const struct profile *profile;
    struct suspect *suspects; /* by function id */
    ARRAY(struct call) calls;
    struct id_map call_ids;
    double samples[GROUP_COUNT];
};

static void add_samples(double sums[GROUP_COUNT], const struct inquiry *inquiry, uint32_t stack)
{
    for (enum group group = 0; group < GROUP_COUNT; group++)
        sums[group] += (double)inquiry->evidence->stacks[group][stack].count;
}

static void count_call(struct inquiry *inquiry, uint32_t caller, uint32_t callee, uint32_t stack)
{
    uint32_t id = id_map_get(&inquiry->call_ids, id_map_key(caller, callee));
    if (id >= inquiry->calls.count) {
        id = (uint32_t)inquiry->calls.count;
        id_map_put(&inquiry->call_ids, id_map_key(caller, callee), id);
        array_push(&inquiry->calls, (struct call){caller, callee});
    }
    add_samples(inquiry->calls.items[id].samples, inquiry, stack);
}

static void mark_entries(struct inquiry *inquiry, const struct function_list *path)
{
    size_t count = 1;
    while (count < path->count && (call_site_is_system(inquiry->profile, path->items[count]) ||
                                   call_site_is_system(inquiry->profile, path->items[count - 1]))) {
        if (!call_site_is_system(inquiry->profile, path->items[count++]))
            break;
    }
    /* With none of the program's own code further in, this was a call to a library. */
    if (call_site_is_system(inquiry->profile, path->items[count - 1]))
        count = 1;
    while (count-- > 0)
        inquiry->suspects[path->items[count]].is_entry = true;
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

static void count_calls(struct inquiry *inquiry)
{
    const struct weight *const *stacks = inquiry->evidence->stacks;
    struct function_list path = {0};
    for (uint32_t stack = STACK_EMPTY + 1; stack < inquiry->profile->stacks.count; stack++) {
        if (!stacks[GROUP_SLOW][stack].count && !stacks[GROUP_TYPICAL][stack].count)
            continue;
        add_samples(inquiry->samples, inquiry, stack);
        fold_stack_path(inquiry->profile, stack, &path);
        if (!(inquiry->profile->stack_marks.items[stack] & MARK_TRUNCATED))
            mark_entries(inquiry, &path);
        drop_nameless(inquiry->profile, &path);
        for (size_t i = path.count; i-- > 0;) {
            struct suspect *suspect = &inquiry->suspects[path.items[i]];
            if (suspect->last_stack == stack)
                continue;
            suspect->last_stack = stack;
            add_samples(suspect->samples, inquiry, stack);
            uint32_t callee = i + 1 < path.count ? path.items[i + 1] : NO_ID;
            count_call(inquiry, path.items[i], callee, stack);
        }
    }
    array_free(&path);
}

/* What the typical samples would come to in as many intervals as there are slow ones. */
static double expected(const struct inquiry *inquiry, const double samples[GROUP_COUNT])
{
    const size_t *counts = inquiry->evidence->interval_counts;
    return samples[GROUP_TYPICAL] * (double)counts[GROUP_SLOW] / (double)counts[GROUP_TYPICAL];
}

static double extra(const struct inquiry *inquiry, const double samples[GROUP_COUNT])
{
    return samples[GROUP_SLOW] - expected(inquiry, samples);
}

static bool is_only_in_slow(const struct inquiry *inquiry, const struct suspect *suspect)
{
    return expected(inquiry, suspect->samples) <= next_to_none * suspect->samples[GROUP_SLOW];
}

static void compare_call(struct suspect *caller, const struct call *call)
{
    const double *all = caller->samples, *part = call->samples;
    double share =
        (part[GROUP_SLOW] + part[GROUP_TYPICAL]) / (all[GROUP_SLOW] + all[GROUP_TYPICAL]);
    caller->call_count++;
    for (enum group group = 0; group < GROUP_COUNT; group++)
        if (part[group] > 0)
            caller->surprise += 2 * part[group] * log(part[group] / (share * all[group]));
    if (all[GROUP_SLOW] > 0 && all[GROUP_TYPICAL] > 0)
        caller->difference +=
            fabs(part[GROUP_SLOW] / all[GROUP_SLOW] - part[GROUP_TYPICAL] / all[GROUP_TYPICAL]) / 2;
}

static bool calls_differ(const struct inquiry *inquiry, const struct suspect *suspect)
{
    double freedom = suspect->call_count - 1.0;
    return freedom > 0 && suspect->surprise > freedom + 3 * sqrt(2 * freedom) + 1 &&
           suspect->difference * suspect->samples[GROUP_SLOW] >
               large_part * fabs(extra(inquiry, suspect->samples));
}

/* Whether the callee fills some of the caller's slow intervals and is absent from others: then the
 * caller only dispatches to causes, even if no typical interval was sampled to show that. */
static bool is_one_of_several(const struct inquiry *inquiry, const struct call *call)
{
    const uint32_t *counts = inquiry->evidence->slow_counts;
    double samples = call->samples[GROUP_SLOW];
    return samples >= large_part * inquiry->suspects[call->caller].samples[GROUP_SLOW] &&
           samples >= SAMPLES_OF_A_STINT * (double)counts[call->callee] &&
           counts[call->callee] <= (1 - large_part) * counts[call->caller];
}

static bool passes_mixture_up(const struct inquiry *inquiry, const struct call *call)
{
    const struct suspect *caller = &inquiry->suspects[call->caller];
    return call->callee != NO_ID && inquiry->suspects[call->callee].is_mixed && !caller->is_mixed &&
           !is_only_in_slow(inquiry, caller) &&
           extra(inquiry, call->samples) > large_part * fabs(extra(inquiry, caller->samples));
}

static void find_mixtures(struct inquiry *inquiry)
{
    array_each (call, &inquiry->calls) {
        compare_call(&inquiry->suspects[call->caller], call);
        if (call->callee != NO_ID && is_one_of_several(inquiry, call))
            inquiry->suspects[call->caller].is_mixed = true;
    }
    for (size_t i = 0; i < inquiry->profile->functions.count; i++)
        inquiry->suspects[i].is_mixed |= calls_differ(inquiry, &inquiry->suspects[i]);
    for (bool changed = true; changed;) {
        changed = false;
        array_each (call, &inquiry->calls)
            if (passes_mixture_up(inquiry, call))
                changed = inquiry->suspects[call->caller].is_mixed = true;
    }
}

/* A callee that others use too, such as a helper or memcpy, says less than its caller. */
static bool is_heir(const struct inquiry *inquiry, const struct call *call)
{
    const struct profile *profile = inquiry->profile;
    if (call->callee == NO_ID || call_site_is_system(profile, call->callee))
        return false;
    const double *all = inquiry->suspects[call->caller].samples, *part = call->samples;
    const double *callee = inquiry->suspects[call->callee].samples;
    /* Where typical intervals are seldom sampled, the functions that all of them run through look
     * peculiar to the slow ones too, and are passed over more readily. */
    double typical_count = (double)inquiry->evidence->interval_counts[GROUP_TYPICAL];
    bool may_be_common = inquiry->samples[GROUP_TYPICAL] < seldom * typical_count &&
                         all[GROUP_SLOW] >= inquiry->samples[GROUP_SLOW] / 2;
    return part[GROUP_SLOW] > 0 &&
           part[GROUP_SLOW] >= (may_be_common ? most : nearly_all) * all[GROUP_SLOW] &&
           part[GROUP_SLOW] >= nearly_all * callee[GROUP_SLOW] &&
           part[GROUP_TYPICAL] >= nearly_all * callee[GROUP_TYPICAL];
}

static void find_wholes(struct inquiry *inquiry)
{
    for (uint32_t i = 0; i < inquiry->profile->functions.count; i++) {
        struct suspect *suspect = &inquiry->suspects[i];
        bool is_the_whole_job =
            suspect->samples[GROUP_TYPICAL] > most * inquiry->samples[GROUP_TYPICAL] &&
            !call_site_is_system(inquiry->profile, i);
        suspect->is_whole = !suspect->is_mixed && !suspect->is_entry && !is_the_whole_job;
        suspect->heir = NO_ID;
    }
    array_each (call, &inquiry->calls)
        if (is_heir(inquiry, call))
            inquiry->suspects[call->caller].heir = call->callee;
}

/* How the search stands at the end of a stack. */
struct trail {
    bool is_decided; /* otherwise the culprit is the leaf */
    uint32_t heir;   /* the function that would take over as the next frame, or NO_ID */
};

static void follow(const struct inquiry *inquiry, uint32_t function, struct culprit *culprit,
                   struct trail *trail)
{
    const struct suspect *suspect = &inquiry->suspects[function];
    if (call_site_is_nameless(inquiry->profile, function)) {
        culprit->function = trail->is_decided ? culprit->function : function;
        return;
    }
    bool inherits = trail->is_decided && trail->heir == function;
    if (!trail->is_decided || (inherits && !inquiry->profile->functions.items[function].inlined))
        *culprit = (struct culprit){function, inherits};
    bool is_named = inherits || (!trail->is_decided && suspect->is_whole);
    trail->is_decided |= is_named;
    trail->heir = is_named ? suspect->heir : NO_ID;
}

static struct culprit *assign(const struct inquiry *inquiry)
{
    const struct profile *profile = inquiry->profile;
    struct culprit *culprits = memory_zeroed(profile->stacks.count, sizeof *culprits);
    struct trail *trails = memory_zeroed(profile->stacks.count, sizeof *trails);
    for (uint32_t stack = STACK_EMPTY + 1; stack < profile->stacks.count; stack++) {
        const struct profile_location *location = profile_stack_location(profile, stack);
        culprits[stack] = culprits[profile->stacks.items[stack].parent];
        trails[stack] = trails[profile->stacks.items[stack].parent];
        for (uint32_t i = location->frame_count; i-- > 0;)
            follow(inquiry, profile->frames.items[location->first_frame + i].function,
                   &culprits[stack], &trails[stack]);
    }
    free(trails);
    return culprits;
}

struct culprit *culprits_find(const struct culprit_evidence *evidence)
{
    struct inquiry inquiry = {
        .evidence = evidence,
        .profile = evidence->profile,
        .suspects = memory_zeroed(evidence->profile->functions.count + 1, sizeof(struct suspect)),
    };
    count_calls(&inquiry);
    find_mixtures(&inquiry);
    find_wholes(&inquiry);
    struct culprit *culprits = assign(&inquiry);
    free(inquiry.suspects);
    array_free(&inquiry.calls);
    id_map_free(&inquiry.call_ids);
    return culprits;
}
