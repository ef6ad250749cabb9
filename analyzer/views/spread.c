#include "views/spread.h"

#include <assert.h>

#include "analysis/recursion.h"
#include "analysis/stack_tree.h"
#include "base/id_map.h"

enum { LOWEST, LOWEST_BY, MEAN, HIGHEST, HIGHEST_BY, IMBALANCE, COLUMNS_PER_TIME };

struct spread_group {
    ARRAY(uint32_t) threads;
    ARRAY(uint32_t) samples;
};

/* A group's place is the id of its first thread; the other places are empty. */
struct groups {
    ARRAY_OF(struct spread_group);
    uint32_t *by_thread;
};

/* One row's time in the group at hand. */
struct spread_tally {
    struct weight self, total;
    uint32_t times_on_stack;
    bool seen;
    /* For self and total: how many groups had time, and how many of those came before the first
     * that had none. */
    size_t groups_with_time[2], leading_groups[2];
};

/* Takes one group after another, at a cost that follows the rows in which each has time. */
struct spreading {
    struct spread *spreads;
    struct spread_tally *tallies;
    size_t row_count;
    struct function_list seen;   /* rows */
    struct function_list groups; /* the first thread of each so far */
};

/* The tree holds only the stacks of the group at hand, so a small group costs little. A branch's
 * `total.samples` is set while it is linked. */
struct spread_fold {
    const struct profile *profile;
    struct stack_tree tree;
    struct spreading *spreading; /* by function */
};

static int32_t group_number(const struct profile_thread *thread, enum view_by by)
{
    return by == BY_RANK ? thread->rank : by == BY_PID ? thread->id.pid : thread->id.tid;
}

static struct groups make_groups(const struct selection *selection, enum view_by by)
{
    const struct profile *profile = selection->profile;
    struct groups groups = {0};
    struct id_map places = {0};
    uint32_t *by_thread = groups.by_thread =
        memory_zeroed(profile->threads.count, sizeof *by_thread);
    array_resize(&groups, profile->threads.count);
    for (uint32_t id = 0; id < profile->threads.count; id++) {
        const struct profile_thread *thread = &profile->threads.items[id];
        uint64_t key = id_map_key(by == BY_RANK ? 0 : thread->stream,
                                  by == BY_THREAD ? id : (uint32_t)group_number(thread, by));
        if (id_map_get(&places, key) == NO_ID)
            id_map_put(&places, key, id);
        by_thread[id] = id_map_get(&places, key);
        array_push(&groups.items[by_thread[id]].threads, id);
    }
    const struct profile_samples *samples = selection_samples(selection);
    for (size_t i = 0; groups.count && i < samples->count; i++)
        if (selection_keeps(selection, i))
            array_push(&groups.items[by_thread[samples->thread[i]]].samples, (uint32_t)i);
    id_map_free(&places);
    return groups;
}

static void free_groups(struct groups *groups)
{
    array_each (group, groups) {
        array_free(&group->samples);
        array_free(&group->threads);
    }
    free(groups->by_thread);
    array_free(groups);
}

static struct spreading begin_spreading(size_t row_count)
{
    return (struct spreading){memory_zeroed(row_count + 1, sizeof(struct spread)),
                              memory_zeroed(row_count + 1, sizeof(struct spread_tally)), row_count};
}

static struct spread_tally *tally_of(struct spreading *spreading, uint32_t row)
{
    struct spread_tally *tally = &spreading->tallies[row];
    if (!tally->seen)
        array_push(&spreading->seen, row);
    tally->seen = true;
    return tally;
}

static struct spread_of_time *part_of(struct spread *spread, int is_total)
{
    return is_total ? &spread->total : &spread->self;
}

/* `mean_ns` holds the sum until the end. */
static void end_group(struct spreading *spreading, uint32_t first_thread)
{
    array_each (row, &spreading->seen) {
        struct spread_tally *tally = &spreading->tallies[*row];
        for (int is_total = 0; is_total < 2; is_total++) {
            struct spread_of_time *spread = part_of(&spreading->spreads[*row], is_total);
            int64_t ns = is_total ? tally->total.value : tally->self.value;
            if (ns <= 0)
                continue;
            tally->leading_groups[is_total] +=
                tally->leading_groups[is_total] == spreading->groups.count;
            if (!tally->groups_with_time[is_total]++ || ns < spread->lowest_ns) {
                spread->lowest_ns = ns;
                spread->lowest_thread = first_thread;
            }
            spread->mean_ns = (int64_t)((uint64_t)spread->mean_ns + (uint64_t)ns);
            if (ns > spread->highest_ns) {
                spread->highest_ns = ns;
                spread->highest_thread = first_thread;
            }
        }
        tally->self = tally->total = (struct weight){0};
        tally->seen = false;
    }
    spreading->seen.count = 0;
    array_push(&spreading->groups, first_thread);
}

static struct spreads end_spreading(struct spreading *spreading)
{
    size_t group_count = spreading->groups.count;
    for (size_t row = 0; row < spreading->row_count; row++) {
        const struct spread_tally *tally = &spreading->tallies[row];
        for (int is_total = 0; is_total < 2; is_total++) {
            struct spread_of_time *spread = part_of(&spreading->spreads[row], is_total);
            if (!tally->groups_with_time[is_total] || !group_count)
                continue;
            spread->mean_ns = MAX(spread->mean_ns, 0) / (int64_t)group_count;
            if (tally->leading_groups[is_total] < group_count) {
                spread->lowest_ns = 0;
                spread->lowest_thread = spreading->groups.items[tally->leading_groups[is_total]];
            }
        }
    }
    array_free(&spreading->seen);
    array_free(&spreading->groups);
    free(spreading->tallies);
    return (struct spreads){spreading->spreads, group_count};
}

/* How one kind of row takes the time of stacks. */
struct stack_taker {
    void (*add)(void *context, uint32_t thread, uint32_t stack, int64_t ns);
    void (*end_group)(void *context); /* or NULL */
    void *context;
    bool has_time;
};

static void add_wait(void *context, const struct span_piece *piece)
{
    struct stack_taker *taker = context;
    if (piece->state == THREAD_RUNNING)
        return;
    taker->has_time = true;
    taker->add(taker->context, piece->thread, piece->stack, piece->stop_ns - piece->start_ns);
}

static struct spreads spread_stacks(const struct selection *selection,
                                    const struct view_request *request, struct spreading *spreading,
                                    struct stack_taker taker)
{
    const struct profile *profile = selection->profile;
    const struct profile_samples *samples = profile_samples_of(profile, request->metric);
    struct groups groups =
        make_groups(selection_of_metric(selection, request->metric), request->by);
    array_each (group, &groups) {
        taker.has_time = group->samples.count;
        array_each (i, &group->samples)
            taker.add(taker.context, samples->thread[*i], samples->stack[*i],
                      profile->weights.items[samples->weight[*i]].value);
        for (size_t i = 0; request->metric == METRIC_WALL && i < group->threads.count; i++)
            selection_each_span(selection, group->threads.items[i], 0, INT64_MAX, add_wait, &taker);
        if (taker.end_group)
            taker.end_group(taker.context);
        /* A rank that did none of it is what an imbalance looks like. */
        if (group->threads.count && (taker.has_time || request->by == BY_RANK))
            end_group(spreading, group->threads.items[0]);
    }
    free_groups(&groups);
    return end_spreading(spreading);
}

static void add_to_stack(void *context, uint32_t thread, uint32_t stack, int64_t ns)
{
    (void)thread;
    struct spread_fold *folding = context;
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

/* On entering a stack, its branch holds its own time; on leaving, that of its callees too. */
static void tally_step(struct spread_fold *folding, struct stack_step step)
{
    const struct profile_location *location = profile_stack_location(folding->profile, step.stack);
    struct stack_branch *branch = &folding->tree.branches[step.stack];
    struct weight time = {.value = branch->total.value};
    for (uint32_t i = 0; i < location->frame_count; i++) {
        uint32_t function = folding->profile->frames.items[location->first_frame + i].function;
        struct spread_tally *tally = tally_of(folding->spreading, function);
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

static void fold_group(void *context)
{
    struct spread_fold *folding = context;
    for (struct stack_step step = {0}; stack_tree_step(&folding->tree, &step);)
        tally_step(folding, step);
    folding->tree.branches[STACK_EMPTY] = (struct stack_branch){0};
}

struct spreads spread_functions(const struct selection *selection,
                                const struct view_request *request)
{
    const struct profile *profile = selection->profile;
    struct spreading spreading = begin_spreading(profile->functions.count);
    struct spread_fold folding = {
        profile,
        {profile->stacks.items, memory_zeroed(profile->stacks.count, sizeof(struct stack_branch))},
        &spreading};
    struct spreads spreads = spread_stacks(
        selection, request, &spreading, (struct stack_taker){add_to_stack, fold_group, &folding});
    stack_tree_free(&folding.tree);
    return spreads;
}

struct program_stack {
    uint32_t program, stack;
    struct weight time;
};

struct tree_walk {
    const struct profile *profile;
    bool inverted;
    struct spreading *spreading;
    struct id_map rows; /* by the parent's row plus one, and function */
    struct function_list path;
    /* The group's time by program and stack, so that each path is followed once. */
    struct id_map places;
    ARRAY(struct program_stack) stacks;
};

static void add_to_tree(void *context, uint32_t thread, uint32_t stack, int64_t ns)
{
    struct tree_walk *walk = context;
    const struct profile *profile = walk->profile;
    uint32_t program =
        profile->has_programs
            ? profile->processes.items[profile->threads.items[thread].process].program
            : 0;
    uint32_t place = id_map_get(&walk->places, id_map_key(program, stack));
    if (place == NO_ID) {
        place = (uint32_t)walk->stacks.count;
        id_map_put(&walk->places, id_map_key(program, stack), place);
        array_push(&walk->stacks, (struct program_stack){program, stack});
    }
    weight_add(&walk->stacks.items[place].time, (struct weight){.value = ns});
}

static void follow_path(struct tree_walk *walk, const struct program_stack *entry)
{
    struct function_list *path = &walk->path;
    fold_stack_path(walk->profile, entry->stack, path);
    size_t has_program = path->count && walk->profile->has_programs;
    if (!path->count)
        array_push(path, FUNCTION_UNPLACED);
    size_t length = path->count + has_program;
    for (uint32_t depth = 0, row = NO_ID; depth < length; depth++) {
        size_t place = walk->inverted ? length - 1 - depth : depth;
        uint32_t function = place < has_program
                                ? profile_physical_function(walk->profile, entry->program)
                                : path->items[place - has_program];
        if ((row = id_map_get(&walk->rows, id_map_key(row + 1, function))) == NO_ID)
            return;
        struct spread_tally *tally = tally_of(walk->spreading, row);
        weight_add(&tally->total, entry->time);
        if (place == length - 1)
            weight_add(&tally->self, entry->time);
    }
}

static void follow_paths(void *context)
{
    struct tree_walk *walk = context;
    array_each (entry, &walk->stacks)
        follow_path(walk, entry);
    walk->stacks.count = 0;
    id_map_free(&walk->places);
}

struct spreads spread_tree(const struct selection *selection, const struct view_request *request,
                           const struct table *tree)
{
    struct profile *folded = request->fold_recursion ? recursion_fold(selection->profile) : NULL;
    struct spreading spreading = begin_spreading(tree->rows.count);
    struct tree_walk walk = {folded ? folded : selection->profile, request->inverted, &spreading};
    struct function_list ancestors = {0};
    for (uint32_t place = 0; place < tree->rows.count; place++) {
        const struct row *row = &tree->rows.items[place];
        assert(row->depth <= ancestors.count);
        ancestors.count = row->depth;
        id_map_put(&walk.rows,
                   id_map_key(row->depth ? *array_last(&ancestors) + 1 : 0, row->function), place);
        array_push(&ancestors, place);
    }
    struct spreads spreads = spread_stacks(selection, request, &spreading,
                                           (struct stack_taker){add_to_tree, follow_paths, &walk});
    array_free(&ancestors);
    array_free(&walk.path);
    array_free(&walk.stacks);
    id_map_free(&walk.rows);
    recursion_destroy(folded);
    return spreads;
}

struct spreads spread_timers(const struct selection *selection, const struct view_request *request,
                             const struct nesting *nesting)
{
    const struct profile *profile = selection->profile;
    struct groups groups = make_groups(selection, request->by);
    struct spreading spreading = begin_spreading(profile->timers.count);
    /* Each group's events as pairs of a timer and a place, in the room of its samples. */
    array_each (group, &groups)
        group->samples.count = 0;
    for (uint32_t id = 0; id < profile->timers.count; id++) {
        const struct profile_timer *timer = &profile->timers.items[id];
        for (uint32_t i = 0; timer->record.kind == TIMER_TIMER && i < timer->events.count; i++) {
            if (nesting->event_groups.items[id][i] == NO_ID)
                continue;
            struct spread_group *group =
                &groups.items[groups.by_thread[profile_event_at(timer, i).thread]];
            array_push(&group->samples, id);
            array_push(&group->samples, i);
        }
    }
    int64_t *open_until_ns = memory_zeroed(profile->threads.count + 1, sizeof *open_until_ns);
    array_each (group, &groups) {
        const uint32_t *pairs = group->samples.items;
        for (size_t i = 0; i < group->samples.count; i += 2) {
            uint32_t id = pairs[i],
                     parent = nesting->groups.items[nesting->event_groups.items[id][pairs[i + 1]]]
                                  .parent;
            struct profile_event event = profile_event_at(&profile->timers.items[id], pairs[i + 1]);
            for (size_t j = 0; (!i || pairs[i - 2] != id) && j < group->threads.count; j++)
                open_until_ns[group->threads.items[j]] = -1;
            /* Recursion counts once. */
            if (event.start_ns < open_until_ns[event.thread] &&
                event.stop_ns <= open_until_ns[event.thread])
                continue;
            open_until_ns[event.thread] = event.stop_ns;
            weight_add(&tally_of(&spreading, id)->total, (struct weight){.value = event.value});
            weight_add(&tally_of(&spreading, id)->self, (struct weight){.value = event.value});
            if (parent != NO_ID)
                weight_add(&tally_of(&spreading, parent)->self,
                           (struct weight){.value = -event.value});
        }
        if (group->threads.count && (group->samples.count || request->by == BY_RANK))
            end_group(&spreading, group->threads.items[0]);
    }
    free(open_until_ns);
    free_groups(&groups);
    return end_spreading(&spreading);
}

static const struct {
    const char *one, *many;
} group_names[] = {
    [BY_RANK] = {"rank", "ranks"},
    [BY_PID] = {"pid", "processes"},
    [BY_THREAD] = {"tid", "threads"},
};

void spread_set_columns(struct table *table, size_t first, const struct view_request *request,
                        bool shows_total)
{
    static const struct column columns[SPREAD_COLUMN_COUNT] = {
        {"min_ns", "lowest", COLUMN_DURATION},
        {"min_by", NULL, COLUMN_NUMBER, COLUMN_OPTIONAL},
        {"mean_ns", "mean", COLUMN_DURATION},
        {"max_ns", "highest", COLUMN_DURATION},
        {"max_by", NULL, COLUMN_NUMBER},
        {"imbalance_ns", "imbalance", COLUMN_DURATION, COLUMN_OPTIONAL},
        {"total_min_ns", "lowest", COLUMN_DURATION},
        {"total_min_by", NULL, COLUMN_NUMBER, COLUMN_OPTIONAL},
        {"total_mean_ns", "mean", COLUMN_DURATION},
        {"total_max_ns", "highest", COLUMN_DURATION},
        {"total_max_by", NULL, COLUMN_NUMBER},
        {"total_imbalance_ns", "imbalance", COLUMN_DURATION, COLUMN_OPTIONAL},
    };
    for (size_t i = 0; i < SPREAD_COLUMN_COUNT; i++) {
        struct column *column = &table->columns.items[first + i];
        *column = columns[i];
        if (request->by == BY_NOTHING)
            column->flags = COLUMN_ABSENT;
        else if (shows_total != (i >= COLUMNS_PER_TIME))
            column->flags = COLUMN_FOR_MACHINES;
        else if (!column->title)
            column->title = group_names[request->by].one;
        if (!column_is_for_people(column))
            column->title = NULL;
    }
}

static void fill_time(struct cell *cells, const struct spread_of_time *spread,
                      const struct profile *profile, enum view_by by)
{
    cells[LOWEST] = cell_integer(spread->lowest_ns);
    cells[MEAN] = cell_integer(spread->mean_ns);
    cells[HIGHEST] = cell_integer(spread->highest_ns);
    cells[IMBALANCE] = cell_integer(spread->highest_ns - spread->mean_ns);
    if (!spread->highest_ns)
        return;
    cells[LOWEST_BY] =
        cell_integer(group_number(&profile->threads.items[spread->lowest_thread], by));
    cells[HIGHEST_BY] =
        cell_integer(group_number(&profile->threads.items[spread->highest_thread], by));
}

void spread_fill(struct cell *cells, const struct spread *spread, const struct profile *profile,
                 enum view_by by)
{
    fill_time(cells, &spread->self, profile, by);
    fill_time(cells + COLUMNS_PER_TIME, &spread->total, profile, by);
}

void spread_finish(struct table *table, struct spreads *spreads, const struct view_request *request,
                   bool shows_total)
{
    table->headline = table_format(
        table, "%s%sLowest, mean and highest %s %s among %zu %s, and whose they are.",
        table->headline ? table->headline : "", table->headline ? " " : "",
        shows_total ? "total" : "self", request->metric < METRIC_BUILTIN_COUNT ? "time" : "value",
        spreads->group_count,
        spreads->group_count == 1 ? group_names[request->by].one : group_names[request->by].many);
    free(spreads->items);
}
