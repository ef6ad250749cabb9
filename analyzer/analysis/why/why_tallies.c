/* Two passes over the intervals: the first sums by stack, from which the causes are chosen, and the
 * second sums by cause within each interval, which gives their variances. */
#include "analysis/why/why_tallies.h"

#include "analysis/call_site.h"
#include "analysis/why/charges.h"
#include "analysis/why/culprits.h"
#include "base/id_map.h"

enum { INTERVALS_PER_REPORT = 256 };
enum kind { KIND_RUNNING, KIND_BLOCKED, KIND_COUNT };

/* What the second pass keeps beside each tally. */
struct running_sum {
    double ns; /* in the current interval */
    bool touched;
    double worst_ns;
    double main_stack_extra_ns;
};

struct counting {
    const struct profile *profile;
    const struct why_groups *groups;
    struct charger charger;
    enum group group;
    uint32_t instance;

    struct weight *stacks[KIND_COUNT][GROUP_COUNT];
    uint32_t *slow_counts;                      /* by function */
    uint32_t *last_of_function, *last_of_stack; /* the last instance seen in, plus one */
    uint32_t *tally_of_stack[KIND_COUNT];       /* by stack */
    uint32_t tally_of_state[TIME_UNKNOWN + 1];  /* for charges with no stack */
    struct id_map tally_ids[TIME_STATE_COUNT];  /* by function and caller */
    ARRAY(struct running_sum) sums;
    ARRAY(uint32_t) touched;
    struct why_tallies *tallies;
};

static void note_functions(struct counting *counting, uint32_t stack)
{
    const struct profile *profile = counting->profile;
    uint32_t stamp = counting->instance + 1;
    for (; stack != STACK_EMPTY && counting->last_of_stack[stack] != stamp;
         stack = profile->stacks.items[stack].parent) {
        counting->last_of_stack[stack] = stamp;
        const struct profile_location *location = profile_stack_location(profile, stack);
        for (uint32_t i = 0; i < location->frame_count; i++) {
            uint32_t function = profile->frames.items[location->first_frame + i].function;
            counting->slow_counts[function] += counting->last_of_function[function] != stamp;
            counting->last_of_function[function] = stamp;
        }
    }
}

static enum kind kind_of(const struct charge *charge)
{
    return charge->state == TIME_BLOCKED ? KIND_BLOCKED : KIND_RUNNING;
}

static void sum_by_stack(void *context, const struct charge *charge)
{
    struct counting *counting = context;
    if (charge->stack == STACK_EMPTY)
        return;
    weight_add(&counting->stacks[kind_of(charge)][counting->group][charge->stack],
               (struct weight){charge->samples, charge->ns});
    if (counting->group == GROUP_SLOW && charge->samples) {
        counting->tallies->slow_samples += charge->samples;
        note_functions(counting, charge->stack);
    }
}

static void sum_by_tally(void *context, const struct charge *charge)
{
    struct counting *counting = context;
    uint32_t id = charge->stack == STACK_EMPTY
                      ? counting->tally_of_state[charge->state]
                      : counting->tally_of_stack[kind_of(charge)][charge->stack];
    struct running_sum *sum = &counting->sums.items[id];
    if (!sum->touched)
        array_push(&counting->touched, id);
    sum->touched = true;
    sum->ns += (double)charge->ns;
}

static void close_interval(struct counting *counting)
{
    array_each (id, &counting->touched) {
        struct running_sum *sum = &counting->sums.items[*id];
        struct tally *tally = &counting->tallies->items[*id];
        moments_add(&tally->ns[counting->group], sum->ns);
        if (counting->group == GROUP_SLOW && sum->ns > 0)
            tally->cause.slow_count++;
        if (counting->group == GROUP_SLOW && sum->ns > sum->worst_ns) {
            sum->worst_ns = sum->ns;
            tally->cause.worst = counting->instance;
        }
        sum->ns = 0;
        sum->touched = false;
    }
    counting->touched.count = 0;
}

static bool visit_groups(struct counting *counting, const struct instances *subject,
                         void (*visit)(void *context, const struct charge *charge),
                         struct progress *progress)
{
    const struct index_list *members = counting->groups->members;
    size_t total = members[GROUP_SLOW].count + members[GROUP_TYPICAL].count;
    size_t done = visit == sum_by_stack ? 0 : total;
    for (counting->group = 0; counting->group < GROUP_COUNT; counting->group++) {
        for (size_t i = 0; i < members[counting->group].count; i++) {
            if (done++ % INTERVALS_PER_REPORT == 0 &&
                !progress_report(progress, "comparing intervals", done, 2 * total))
                return false;
            counting->instance = (uint32_t)members[counting->group].items[i];
            struct instance instance = instances_get(subject, counting->instance);
            charger_visit(&counting->charger, &instance, visit, counting);
            close_interval(counting);
        }
    }
    return true;
}

static uint32_t add_tally(struct counting *counting, const char *name, enum time_state state,
                          uint32_t function)
{
    struct tally tally = {{name, .state = state, .function = function, .under = NO_ID,
                           .stack = NO_ID, .worst = NO_ID}};
    array_push(counting->tallies, tally);
    array_push(&counting->sums, (struct running_sum){0});
    return (uint32_t)counting->tallies->count - 1;
}

static void add_stackless_tallies(struct counting *counting)
{
    const char *names[] = {
        [TIME_UNSAMPLED] = "[unsampled]",
        [TIME_PREEMPTED] = "[preempted]",
        [TIME_BLOCKED] = function_name(counting->profile, FUNCTION_UNPLACED),
        [TIME_UNKNOWN] = "[unaccounted]",
    };
    for (enum time_state state = TIME_UNSAMPLED; state <= TIME_UNKNOWN; state++)
        counting->tally_of_state[state] = add_tally(counting, names[state], state, NO_ID);
}

/* Makes the stack its tally's main one if it has the most extra time so far. */
static void offer_main_stack(struct counting *counting, enum kind kind, uint32_t stack,
                             bool inherited)
{
    double mean_ns[GROUP_COUNT];
    for (enum group group = 0; group < GROUP_COUNT; group++)
        mean_ns[group] = (double)counting->stacks[kind][group][stack].value /
                         (double)counting->groups->members[group].count;
    double extra_ns = mean_ns[GROUP_SLOW] - mean_ns[GROUP_TYPICAL];
    uint32_t id = counting->tally_of_stack[kind][stack];
    struct why_cause *cause = &counting->tallies->items[id].cause;
    if (cause->stack == NO_ID || extra_ns > counting->sums.items[id].main_stack_extra_ns) {
        counting->sums.items[id].main_stack_extra_ns = extra_ns;
        cause->stack = stack;
        cause->needs_under = inherited;
    }
}

static uint32_t find_tally(struct counting *counting, enum time_state state, uint32_t function,
                           uint32_t caller)
{
    uint32_t id = id_map_get(&counting->tally_ids[state], id_map_key(function, caller));
    if (id == NO_ID) {
        id = add_tally(counting, function_name(counting->profile, function), state, function);
        id_map_put(&counting->tally_ids[state], id_map_key(function, caller), id);
    }
    return id;
}

static bool was_seen(const struct counting *counting, enum kind kind, uint32_t stack)
{
    return !weight_is_zero(counting->stacks[kind][GROUP_SLOW][stack]) ||
           !weight_is_zero(counting->stacks[kind][GROUP_TYPICAL][stack]);
}

static void add_running_tallies(struct counting *counting)
{
    const struct profile *profile = counting->profile;
    struct culprit_evidence evidence = {profile, .slow_counts = counting->slow_counts};
    for (enum group group = 0; group < GROUP_COUNT; group++) {
        evidence.stacks[group] = counting->stacks[KIND_RUNNING][group];
        evidence.interval_counts[group] = counting->groups->members[group].count;
    }
    struct culprit *culprits = culprits_find(&evidence);
    for (uint32_t stack = 0; stack < profile->stacks.count; stack++) {
        if (!was_seen(counting, KIND_RUNNING, stack))
            continue;
        counting->tally_of_stack[KIND_RUNNING][stack] = find_tally(
            counting, time_state_of_stack(profile, stack), culprits[stack].function, NO_ID);
        offer_main_stack(counting, KIND_RUNNING, stack, culprits[stack].inherited);
    }
    free(culprits);
}

static void add_blocked_tallies(struct counting *counting)
{
    const struct profile *profile = counting->profile;
    struct function_list path = {0};
    for (uint32_t stack = 0; stack < profile->stacks.count; stack++) {
        if (!was_seen(counting, KIND_BLOCKED, stack))
            continue;
        fold_stack_path(profile, stack, &path);
        size_t place = call_site_of_wait(profile, &path);
        counting->tally_of_stack[KIND_BLOCKED][stack] = find_tally(
            counting, TIME_BLOCKED, path.items[place], call_site_caller(profile, &path, place));
        offer_main_stack(counting, KIND_BLOCKED, stack, true);
    }
    array_free(&path);
}

static void trace_path(const struct profile *profile, struct why_cause *cause)
{
    if (cause->stack == NO_ID)
        return;
    fold_stack_path(profile, cause->stack, &cause->path);
    size_t place = 0;
    if (cause->state == TIME_BLOCKED)
        place = call_site_of_wait(profile, &cause->path);
    while (place + 1 < cause->path.count && cause->path.items[place] != cause->function)
        place++;
    cause->path.count = place + 1;
    cause->under = call_site_caller(profile, &cause->path, place);
    cause->needs_under |= call_site_is_system(profile, cause->function) ||
                          call_site_is_nameless(profile, cause->function);
}

static void begin_counting(struct counting *counting)
{
    size_t stack_count = counting->profile->stacks.count;
    size_t function_count = counting->profile->functions.count + 1;
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        for (enum group group = 0; group < GROUP_COUNT; group++)
            counting->stacks[kind][group] = memory_zeroed(stack_count, sizeof(struct weight));
        counting->tally_of_stack[kind] = memory_zeroed(stack_count, sizeof(uint32_t));
    }
    counting->slow_counts = memory_zeroed(function_count, sizeof(uint32_t));
    counting->last_of_function = memory_zeroed(function_count, sizeof(uint32_t));
    counting->last_of_stack = memory_zeroed(stack_count, sizeof(uint32_t));
}

static void end_counting(struct counting *counting)
{
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        for (enum group group = 0; group < GROUP_COUNT; group++)
            free(counting->stacks[kind][group]);
        free(counting->tally_of_stack[kind]);
    }
    for (enum time_state state = 0; state < TIME_STATE_COUNT; state++)
        id_map_free(&counting->tally_ids[state]);
    free(counting->slow_counts);
    free(counting->last_of_function);
    free(counting->last_of_stack);
    array_free(&counting->sums);
    array_free(&counting->touched);
    charger_free(&counting->charger);
}

bool why_tallies_count(const struct selection *selection, const struct instances *subject,
                       const struct why_groups *groups, struct progress *progress,
                       struct why_tallies *tallies)
{
    struct counting counting = {selection->profile, groups, charger_of(selection),
                                .tallies = tallies};
    begin_counting(&counting);
    bool finished = visit_groups(&counting, subject, sum_by_stack, progress);
    if (finished) {
        add_stackless_tallies(&counting);
        add_running_tallies(&counting);
        add_blocked_tallies(&counting);
        finished = visit_groups(&counting, subject, sum_by_tally, progress);
    }
    if (!finished)
        array_free(tallies);
    array_each (tally, tallies)
        trace_path(selection->profile, &tally->cause);
    tallies->many_threads = counting.charger.many_threads;
    end_counting(&counting);
    return finished;
}
