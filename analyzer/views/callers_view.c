/* Who calls a function, and what it calls. A sample counts once for each caller and callee,
 * however often recursion repeats the call on its stack. */
#include <string.h>

#include "analysis/metric_text.h"
#include "analysis/stack_tree.h"
#include "views/weight_columns.h"

enum relation { CALLER, CALLEE, RELATION_COUNT };
enum { RELATION, SHARE, NS, BAR, SAMPLES, CALLS, NAME, OBJECT, VALUE };

static const struct column columns[] = {
    [RELATION] = {"relation", "", COLUMN_TEXT},
    [SHARE] = {NULL, "share", COLUMN_SHARE},
    [BAR] = {NULL, "", COLUMN_BAR, COLUMN_OPTIONAL},
    [SAMPLES] = {"samples", NULL, COLUMN_COUNT, COLUMN_FOR_MACHINES},
    [NS] = {"ns", "time", COLUMN_DURATION, COLUMN_OPTIONAL},
    [CALLS] = {"calls", "calls", COLUMN_COUNT, COLUMN_ABSENT},
    [NAME] = {"name", "function", COLUMN_FUNCTION},
    [OBJECT] = {"object", "object", COLUMN_TEXT, COLUMN_OPTIONAL},
    [VALUE] = {"value", NULL, COLUMN_COUNT, COLUMN_FOR_MACHINES},
};

struct neighbour {
    struct weight weight;
    uint64_t calls;
    uint32_t times_on_stack;
    uint32_t function;
};

struct neighbours {
    uint32_t centre;
    struct neighbour *by_function[RELATION_COUNT];
    struct neighbour itself;
    struct weight self;
};

static void count_step(struct neighbour *neighbour, bool leaving, struct weight total)
{
    if (leaving)
        neighbour->times_on_stack--;
    else if (!neighbour->times_on_stack++)
        weight_add(&neighbour->weight, total);
}

/* The tree of stacks, cut down to those that end in the function or just beyond it. */
struct excerpt {
    ARRAY(struct profile_stack) stacks;
    ARRAY(struct weight) weights; /* with all that was cut from above it */
    ARRAY(uint32_t) originals;
};

static struct excerpt make_excerpt(const struct stack_weights *weights, uint32_t function)
{
    const struct profile_stack *stacks = weights->profile->stacks.items;
    bool *in_location = fold_locations_holding(weights->profile, function);
    bool *ends_in_it = memory_zeroed(weights->count, sizeof *ends_in_it);
    uint32_t *nearest = memory_zeroed(weights->count, sizeof *nearest);
    struct excerpt excerpt = {0};
    array_resize(&excerpt.stacks, 1);
    array_resize(&excerpt.weights, 1);
    array_resize(&excerpt.originals, 1);
    for (uint32_t id = STACK_EMPTY + 1; id < weights->count; id++) {
        struct profile_stack stack = stacks[id];
        ends_in_it[id] = in_location[stack.location];
        nearest[id] = nearest[stack.parent];
        if (ends_in_it[id] || ends_in_it[stack.parent]) {
            array_push(&excerpt.stacks, (struct profile_stack){nearest[id], stack.location});
            array_push(&excerpt.weights, (struct weight){0});
            array_push(&excerpt.originals, id);
            nearest[id] = (uint32_t)excerpt.stacks.count - 1;
        }
        weight_add(&excerpt.weights.items[nearest[id]], weights->items[id]);
    }
    free(nearest);
    free(ends_in_it);
    free(in_location);
    return excerpt;
}

static void count_stacks(struct neighbours *found, const struct stack_weights *weights)
{
    const struct profile *profile = weights->profile;
    struct excerpt excerpt = make_excerpt(weights, found->centre);
    struct stack_tree tree =
        stack_tree_of(excerpt.stacks.items, excerpt.weights.items, excerpt.stacks.count);
    for (struct stack_step step = {0}; stack_tree_step(&tree, &step);) {
        uint32_t stack = excerpt.originals.items[step.stack];
        const struct profile_location *location = profile_stack_location(profile, stack);
        uint32_t parent = profile->stacks.items[stack].parent;
        uint32_t caller =
            parent == STACK_EMPTY ? NO_ID : profile_stack_leaf(profile, parent)->function;
        struct weight total = tree.branches[step.stack].total;
        for (uint32_t i = location->frame_count; i--;) {
            uint32_t callee = profile->frames.items[location->first_frame + i].function;
            if (callee == found->centre)
                count_step(&found->itself, step.leaving, total);
            if (callee == found->centre && caller != NO_ID)
                count_step(&found->by_function[CALLER][caller], step.leaving, total);
            if (caller == found->centre)
                count_step(&found->by_function[CALLEE][callee], step.leaving, total);
            caller = callee;
        }
        if (caller == found->centre && !step.leaving)
            weight_add(&found->self, weights->items[stack]);
    }
    stack_tree_free(&tree);
    array_free(&excerpt.stacks);
    array_free(&excerpt.weights);
    array_free(&excerpt.originals);
}

static void count_arcs(struct neighbours *found, const struct profile *profile)
{
    array_each (arc, &profile->calls) {
        uint32_t caller = profile_physical_function(profile, arc->caller);
        uint32_t callee = profile_physical_function(profile, arc->callee);
        if (callee == found->centre)
            found->by_function[CALLER][caller].calls += arc->count;
        if (caller == found->centre)
            found->by_function[CALLEE][callee].calls += arc->count;
    }
}

static int compare_neighbours(const void *first, const void *second, void *profile)
{
    const struct neighbour *a = first, *b = second;
    if (a->weight.value != b->weight.value)
        return COMPARE(b->weight.value, a->weight.value);
    if (a->calls != b->calls)
        return COMPARE(b->calls, a->calls);
    return strcmp(function_name(profile, a->function), function_name(profile, b->function));
}

static void add_rows(struct table *table, const struct profile *profile, struct neighbours *found,
                     enum relation relation)
{
    struct neighbour *list = found->by_function[relation];
    size_t count = 0;
    for (uint32_t id = 0; id < profile->functions.count; id++) {
        list[id].function = id;
        if (!weight_is_zero(list[id].weight) || list[id].calls)
            list[count++] = list[id];
    }
    qsort_r(list, count, sizeof *list, compare_neighbours, (void *)profile);
    for (const struct neighbour *neighbour = list; neighbour < list + count; neighbour++) {
        const struct profile_function *function = &profile->functions.items[neighbour->function];
        struct row *row = table_add_row(table, (uint64_t)relation << 32 | neighbour->function);
        row->function = neighbour->function;
        row->object = function->object;
        row->flags = function->inlined ? ROW_INLINED : 0;
        row->cells[RELATION] = cell_text(relation == CALLER ? "caller" : "callee");
        row->cells[SHARE] = cell_share(neighbour->weight.value, found->itself.weight.value);
        row->cells[BAR] = row->cells[SHARE];
        row->cells[SAMPLES] = cell_count(neighbour->weight.count);
        row->cells[NS] = row->cells[VALUE] = cell_integer(neighbour->weight.value);
        row->cells[CALLS] = cell_count(neighbour->calls);
        row->cells[NAME] = cell_text(function->name);
        row->cells[OBJECT] = cell_text(function_object_name(profile, neighbour->function));
    }
}

/* Short enough for a sentence. */
static const char *short_name(struct table *table, const char *name)
{
    enum { SHORT_NAME_BYTES = 60 };
    if (strlen(name) <= SHORT_NAME_BYTES)
        return name;
    struct buffer bare = {0};
    function_add_bare_name(&bare, name);
    name = table_keep_text(table, buffer_text(&bare));
    buffer_free(&bare);
    return name;
}

static void describe(struct table *table, const struct neighbours *found,
                     const struct stack_weights *weights, enum metric metric)
{
    const char *name = function_name(weights->profile, found->centre);
    struct weight total = found->itself.weight;
    table->headline = table_format(
        table, "%s: %s in all (%.1f%% of the %s), %s in itself.", short_name(table, name),
        metric_value_text(weights->profile, metric, total.value).text,
        100 * cell_share(total.value, weights->sum.value).real,
        metric_title(weights->profile, metric),
        metric_value_text(weights->profile, metric, found->self.value).text);
    table_add_fact(table, (struct column){"function"}, cell_text(name));
    table_add_fact(table, (struct column){"self_samples"}, cell_count(found->self.count));
    table_add_fact(table, (struct column){"total_samples"}, cell_count(total.count));
    table_add_fact(table, (struct column){"self_ns", NULL, COLUMN_DURATION},
                   cell_integer(found->self.value));
    table_add_fact(table, (struct column){"total_ns", NULL, COLUMN_DURATION},
                   cell_integer(total.value));
    if (!weight_is_zero(total))
        table->if_empty = "It has neither callers nor callees in any sample.";
    else if (!weight_is_zero(weights->sum))
        table->if_empty = "It is on no stack among the samples that the filter keeps.";
}

static bool build(const struct selection *selection, const struct view_request *request,
                  struct table *table, struct error *error)
{
    const struct profile *profile = selection->profile;
    struct neighbours found = {0};
    if (profile->traits & STREAM_FLAT && !profile->calls.count)
        return error_set(error,
                         "the callers view needs call stacks or call counts, and %s has neither; "
                         "the functions and lines views work without them",
                         profile->path);
    if (!view_request_function(selection, request, &found.centre, error))
        return false;
    table_set_columns(table, columns, COUNT_OF(columns));
    struct column *set = table->columns.items;
    if (profile->calls.count)
        set[CALLS].flags = 0;
    if (profile->traits & STREAM_FLAT) {
        set[SHARE].flags = set[BAR].flags = COLUMN_ABSENT;
        set[NS].flags = COLUMN_FOR_MACHINES;
    }

    for (int relation = 0; relation < RELATION_COUNT; relation++)
        found.by_function[relation] =
            memory_zeroed(profile->functions.count, sizeof(struct neighbour));
    struct stack_weights weights = stack_weights_of(selection, request->metric);
    count_stacks(&found, &weights);
    count_arcs(&found, profile);
    describe(table, &found, &weights, request->metric);
    for (int relation = 0; relation < RELATION_COUNT; relation++) {
        add_rows(table, profile, &found, relation);
        free(found.by_function[relation]);
    }
    stack_weights_free(&weights);
    return true;
}

const struct view callers_view = {
    "callers",
    "Who calls a function, and what it calls",
    VIEW_FUNCTION | VIEW_METRIC,
    NEEDS_SYMBOLS,
    build,
};
