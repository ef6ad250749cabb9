/* The call tree, top down or inverted, as rows in depth-first order. */
#include "analysis/call_tree.h"
#include "analysis/program_roots.h"
#include "analysis/recursion.h"
#include "views/spread.h"
#include "views/weight_columns.h"

enum { SPREAD = WEIGHT_COLUMN_COUNT, NAME = SPREAD + SPREAD_COLUMN_COUNT, OBJECT, DEPTH, INLINED };

/* More rows than this would take gigabytes. */
enum { MOST_ROWS = 4000000, DEEPEST_WIDE_INDENT = 12 };

static const struct column columns[] = {
    [NAME] = {"name", "function", COLUMN_FUNCTION, COLUMN_INDENTED},
    [OBJECT] = {"object", NULL, COLUMN_TEXT, COLUMN_FOR_MACHINES},
    [DEPTH] = {"depth", NULL, COLUMN_NUMBER, COLUMN_FOR_MACHINES},
    [INLINED] = {"inlined", NULL, COLUMN_FLAG, COLUMN_FOR_MACHINES},
};

static void add_row(struct table *table, const struct stack_weights *weights,
                    const struct call_node *node)
{
    struct row *row = table_add_row(table, node->id);
    row->function = node->function;
    row->depth = node->depth - 1;
    row->flags = (node->inlined ? ROW_INLINED : 0) | (node->has_children ? ROW_HAS_CHILDREN : 0);
    weight_columns_fill(table, row, (struct function_weight){node->self, node->total},
                        weights->sum);
    row->cells[NAME] = cell_text(function_name(weights->profile, node->function));
    row->cells[OBJECT] = cell_text(function_object_name(weights->profile, node->function));
    row->cells[DEPTH] = cell_integer(row->depth);
    row->cells[INLINED] = cell_flag(node->inlined);
    table->narrow_indent |= row->depth > DEEPEST_WIDE_INDENT;
}

/* Returns whether any branch was too light to list. */
static bool add_rows(struct table *table, const struct stack_weights *weights,
                     const struct view_request *request, size_t most_rows)
{
    struct call_tree *tree = call_tree_create(weights, request->inverted);
    double least_ns = request->least_share * (double)weights->sum.value;
    bool pruned = false;
    ARRAY(struct call_children) unlisted = {0};
    array_push(&unlisted, call_tree_children(tree, CALL_TREE_ROOT));
    while (unlisted.count && table->rows.count < most_rows) {
        struct call_children *siblings = array_last(&unlisted);
        if (!siblings->count--) {
            unlisted.count--;
            continue;
        }
        uint32_t id = siblings->first++;
        struct call_node node = call_tree_node(tree, id);
        if ((double)node.total.value < least_ns) {
            pruned = true;
            unlisted.count--;
            continue;
        }
        add_row(table, weights, &node);
        array_push(&unlisted, call_tree_children(tree, id));
    }
    array_free(&unlisted);
    call_tree_destroy(tree);
    return pruned;
}

static bool build(const struct selection *selection, const struct view_request *request,
                  struct table *table, struct error *error)
{
    weight_columns_set(table, columns, COUNT_OF(columns), STRESS_TOTAL);
    spread_set_columns(table, SPREAD, request, true);
    table->fixed_order = true;
    if (request->inverted) {
        table->columns.items[WEIGHT_SELF_SHARE].flags |= COLUMN_ABSENT;
        table->columns.items[NAME].title = "function, then its callers";
    }
    struct stack_weights weights = program_roots_weights(selection, request->metric);
    if (request->fold_recursion)
        recursion_fold_weights(&weights);
    bool stops_early = request->limit && request->limit < MOST_ROWS && !request->sort;
    if (add_rows(table, &weights, request, stops_early ? request->limit : MOST_ROWS + 1)) {
        table_add_note(table, "Branches below %g%% are left out; --min-percent 0 lists them all.",
                       request->least_share * 100);
        table->if_empty = "Every branch is below --min-percent.";
    }
    weight_columns_explain(table, &weights, request->metric);
    stack_weights_free(&weights);
    if (request->by != BY_NOTHING) {
        struct spreads spreads = spread_tree(selection, request, table);
        for (size_t i = 0; i < table->rows.count; i++)
            spread_fill(table->rows.items[i].cells + SPREAD, &spreads.items[i], selection->profile,
                        request->by);
        spread_finish(table, &spreads, request, true);
    }
    return table->rows.count <= MOST_ROWS ||
           error_set(error, "the tree has more than 4,000,000 rows; leave out its lightest "
                            "branches with --min-percent, or narrow the filter");
}

const struct view tree_view = {
    "tree",
    "The call tree, top down or inverted",
    VIEW_BY | VIEW_METRIC | VIEW_INVERTED | VIEW_LEAST_SHARE,
    NEEDS_SYMBOLS | NEEDS_STACKS,
    build,
};
