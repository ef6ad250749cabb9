/* Time by binary. */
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

static size_t place_of(const struct profile *profile, uint32_t stack)
{
    if (stack < ROOT_COUNT)
        return stack;
    uint32_t object = profile_stack_location(profile, stack)->object;
    bool in_kernel = profile->objects.items[object].record.kind == OBJECT_KERNEL;
    return in_kernel ? STACK_KERNEL : ROOT_COUNT + object;
}

static bool passes_through(const struct profile *profile, uint32_t stack, size_t place)
{
    while (stack != STACK_EMPTY && place_of(profile, stack) != place)
        stack = profile->stacks.items[stack].parent;
    return stack != STACK_EMPTY;
}

/* A stack's mask has a bit for each place on it, which settles most questions without a walk. */
static struct function_weight *fold_objects(const struct stack_weights *weights)
{
    const struct profile *profile = weights->profile;
    size_t count = ROOT_COUNT + profile->objects.count;
    struct function_weight *sums = memory_zeroed(count, sizeof *sums);
    struct weight *totals = fold_totals(weights);
    uint64_t *masks = memory_zeroed(weights->count, sizeof *masks);
    for (uint32_t stack = STACK_EMPTY + 1; stack < weights->count; stack++) {
        uint32_t parent = profile->stacks.items[stack].parent;
        size_t place = place_of(profile, stack);
        masks[stack] = masks[parent] | UINT64_C(1) << place % 64;
        weight_add(&sums[place].self, weights->items[stack]);
        if (masks[stack] != masks[parent] ||
            (count > 64 && !passes_through(profile, parent, place)))
            weight_add(&sums[place].total, totals[stack]);
    }
    sums[STACK_EMPTY].self = sums[STACK_EMPTY].total = weights->items[STACK_EMPTY];
    free(masks);
    free(totals);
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
