#include "views/spread.h"

#include "analysis/stack_tree.h"
#include "base/id_map.h"

struct spread_group {
    ARRAY(uint32_t) threads;
    ARRAY(uint32_t) samples;
};

struct groups {
    ARRAY_OF(struct spread_group);
};

/* One function's time in the group at hand. */
struct spread_tally {
    struct weight self, total;
    uint32_t times_on_stack;
    bool seen;
    size_t groups_with_self, groups_with_total;
};

/* The tree holds only the stacks of the group at hand, so a small group costs little. A branch's
 * `total.samples` is set while it is linked. */
struct spread_fold {
    const struct profile *profile;
    struct stack_tree tree;
    struct spread_tally *tallies; /* by function */
    struct function_list seen;
    bool has_time;
};

int32_t spread_group_number(const struct profile_thread *thread, enum view_by by)
{
    return by == BY_RANK ? thread->rank : by == BY_PID ? thread->id.pid : thread->id.tid;
}

static struct groups make_groups(const struct selection *selection, enum view_by by)
{
    const struct profile *profile = selection->profile;
    struct groups groups = {0};
    struct id_map places = {0};
    uint32_t *by_thread = memory_zeroed(profile->threads.count, sizeof *by_thread);
    array_resize(&groups, profile->threads.count);
    for (uint32_t id = 0; id < profile->threads.count; id++) {
        const struct profile_thread *thread = &profile->threads.items[id];
        uint64_t key = id_map_key(by == BY_RANK ? 0 : thread->stream,
                                  by == BY_THREAD ? id : (uint32_t)spread_group_number(thread, by));
        if (id_map_get(&places, key) == NO_ID)
            id_map_put(&places, key, id);
        by_thread[id] = id_map_get(&places, key);
        array_push(&groups.items[by_thread[id]].threads, id);
    }
    const struct profile_samples *samples = selection_samples(selection);
    for (size_t i = 0; groups.count && i < samples->count; i++)
        if (selection_keeps(selection, i))
            array_push(&groups.items[by_thread[samples->thread[i]]].samples, (uint32_t)i);
    free(by_thread);
    id_map_free(&places);
    return groups;
}

static void add_time(struct spread_fold *folding, uint32_t stack, int64_t ns)
{
    folding->has_time = true;
    if (stack == STACK_EMPTY)
        return;
    struct stack_branch *branches = folding->tree.branches;
    weight_add(&branches[stack].total, (struct weight){.value = ns});
    while (stack != STACK_EMPTY && !branches[stack].total.count) {
        uint32_t parent = folding->tree.stacks[stack].parent;
        branches[stack].total.count = 1;
        branches[stack].next_sibling = branches[parent].first_child;
        branches[parent].first_child = stack;
        stack = parent;
    }
}

static void add_wait(void *folding, const struct span_piece *piece)
{
    if (piece->state != THREAD_RUNNING)
        add_time(folding, piece->stack, piece->stop_ns - piece->start_ns);
}

/* On entering a stack, its branch holds its own time; on leaving, that of its callees too. */
static void tally_step(struct spread_fold *folding, struct stack_step step)
{
    const struct profile_location *location = profile_stack_location(folding->profile, step.stack);
    struct stack_branch *branch = &folding->tree.branches[step.stack];
    struct weight time = {.value = branch->total.value};
    for (uint32_t i = 0; i < location->frame_count; i++) {
        uint32_t function = folding->profile->frames.items[location->first_frame + i].function;
        struct spread_tally *tally = &folding->tallies[function];
        if (!tally->seen)
            array_push(&folding->seen, function);
        tally->seen = true;
        tally->times_on_stack += step.leaving ? -1U : 1;
        if (!tally->times_on_stack)
            weight_add(&tally->total, time);
        else if (!step.leaving && !i)
            weight_add(&tally->self, time);
    }
    if (step.leaving) {
        weight_add(&folding->tree.branches[folding->tree.stacks[step.stack].parent].total, time);
        *branch = (struct stack_branch){.next_sibling = branch->next_sibling};
    }
}

/* `mean_ns` holds the sum until the end. */
static void enter_time(struct spread_of_time *spread, size_t *groups, int64_t ns, uint32_t group)
{
    if (!ns)
        return;
    spread->lowest_ns = (*groups)++ ? MIN(spread->lowest_ns, ns) : ns;
    spread->mean_ns = (int64_t)((uint64_t)spread->mean_ns + (uint64_t)ns);
    if (ns > spread->highest_ns) {
        spread->highest_ns = ns;
        spread->highest_thread = group;
    }
}

static void settle(struct spread_of_time *spread, size_t groups_with_time, size_t group_count)
{
    if (groups_with_time < group_count)
        spread->lowest_ns = 0;
    if (groups_with_time && group_count)
        spread->mean_ns /= (int64_t)group_count;
    else
        spread->highest_thread = NO_ID;
}

static void fold_group(struct spread_fold *folding, uint32_t first_thread, struct spread *spreads)
{
    for (struct stack_step step = {0}; stack_tree_step(&folding->tree, &step);)
        tally_step(folding, step);
    folding->tree.branches[STACK_EMPTY] = (struct stack_branch){0};
    array_each (function, &folding->seen) {
        struct spread_tally *tally = &folding->tallies[*function];
        struct spread *spread = &spreads[*function];
        enter_time(&spread->self, &tally->groups_with_self, tally->self.value, first_thread);
        enter_time(&spread->total, &tally->groups_with_total, tally->total.value, first_thread);
        tally->self = tally->total = (struct weight){0};
        tally->seen = false;
    }
    folding->seen.count = 0;
}

struct spread *spread_functions(const struct selection *selection, enum view_by by,
                                enum metric metric, size_t *group_count)
{
    const struct profile *profile = selection->profile;
    const struct profile_samples *samples = profile_samples_of(profile, metric);
    struct spread *spreads = memory_zeroed(profile->functions.count, sizeof *spreads);
    struct spread_fold folding = {
        profile,
        {profile->stacks.items, memory_zeroed(profile->stacks.count, sizeof(struct stack_branch))},
        memory_zeroed(profile->functions.count, sizeof(struct spread_tally)),
    };
    struct groups groups = make_groups(selection_of_metric(selection, metric), by);
    *group_count = 0;
    array_each (group, &groups) {
        folding.has_time = false;
        array_each (i, &group->samples)
            add_time(&folding, samples->stack[*i],
                     profile->weights.items[samples->weight[*i]].value);
        for (size_t i = 0; metric == METRIC_WALL && i < group->threads.count; i++)
            selection_each_span(selection, group->threads.items[i], 0, INT64_MAX, add_wait,
                                &folding);
        if (group->threads.count)
            fold_group(&folding, group->threads.items[0], spreads);
        /* A rank that did none of it is what an imbalance looks like. */
        *group_count += by == BY_RANK ? group->threads.count > 0 : folding.has_time;
        array_free(&group->samples);
        array_free(&group->threads);
    }
    for (size_t id = 0; id < profile->functions.count; id++) {
        settle(&spreads[id].self, folding.tallies[id].groups_with_self, *group_count);
        settle(&spreads[id].total, folding.tallies[id].groups_with_total, *group_count);
    }
    array_free(&groups);
    array_free(&folding.seen);
    free(folding.tallies);
    stack_tree_free(&folding.tree);
    return spreads;
}
