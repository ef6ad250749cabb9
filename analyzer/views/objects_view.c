/* Time by binary. */
#include "views/stack_tree.h"
#include "views/weight_columns.h"

enum { NAME = WEIGHT_COLUMN_COUNT, PATH };

static const struct column columns[] = {
    [NAME] = {"name", "object", COLUMN_TEXT},
    [PATH] = {"path", "path", COLUMN_FILE, COLUMN_OPTIONAL},
};

/* Time that is in no binary gets a place of its own, before the objects'. */
static const char *const root_names[ROOT_COUNT] = {
    [STACK_EMPTY] = "[unplaced]",
    [STACK_TRUNCATED] = "[truncated]",
    [STACK_KERNEL] = "[kernel]",
    [STACK_UNSAMPLED] = "[unsampled]",
};

static struct function_weight *fold_objects(const struct stack_weights *weights)
{
    const struct profile *profile = weights->profile;
    size_t count = ROOT_COUNT + profile->objects.count;
    struct function_weight *sums = memory_zeroed(count, sizeof *sums);
    uint32_t *times_on_stack = memory_zeroed(count, sizeof *times_on_stack);
    struct stack_tree tree = stack_tree_of(weights);
    for (struct stack_step step = {0}; stack_tree_step(&tree, &step);) {
        size_t place = step.stack;
        if (step.stack >= ROOT_COUNT) {
            uint32_t object = profile_stack_location(profile, step.stack)->object;
            bool in_kernel = profile->objects.items[object].record.kind == OBJECT_KERNEL;
            place = in_kernel ? STACK_KERNEL : ROOT_COUNT + object;
        }
        if (step.leaving) {
            times_on_stack[place]--;
            continue;
        }
        weight_add(&sums[place].self, weights->items[step.stack]);
        if (!times_on_stack[place]++)
            weight_add(&sums[place].total, tree.branches[step.stack].total);
    }
    sums[STACK_EMPTY].self = sums[STACK_EMPTY].total = weights->items[STACK_EMPTY];
    stack_tree_free(&tree);
    free(times_on_stack);
    return sums;
}

static bool build(const struct selection *selection, const struct view_request *request,
                  struct table *table, struct error *error)
{
    (void)error;
    const struct profile *profile = selection->profile;
    weight_columns_set(table, columns, COUNT_OF(columns), STRESS_SELF);
    struct stack_weights weights = stack_weights_of(selection, request->metric);
    struct function_weight *sums = fold_objects(&weights);
    for (uint32_t place = 0; place < ROOT_COUNT + profile->objects.count; place++) {
        if (weight_is_zero(place < ROOT_COUNT ? sums[place].self : sums[place].total))
            continue;
        struct row *row = table_add_row(table, place);
        weight_columns_fill(table, row, sums[place], weights.sum);
        if (place < ROOT_COUNT) {
            row->cells[NAME] = cell_text(root_names[place]);
            continue;
        }
        row->object = place - ROOT_COUNT;
        row->cells[NAME] = cell_text(profile->objects.items[row->object].name);
        row->cells[PATH] = cell_text(profile->objects.items[row->object].record.path);
    }
    table_sort(table, WEIGHT_TOTAL_SHARE, false);
    table_sort(table, WEIGHT_TIME, false);
    weight_columns_explain(table, &weights, request->metric);
    free(sums);
    stack_weights_free(&weights);
    return true;
}

const struct view objects_view = {"objects", "Time by binary", VIEW_METRIC, NEEDS_BINARIES, build};
