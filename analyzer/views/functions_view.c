/* Self and total time by function. */
#include <string.h>

#include "base/file.h"
#include "views/main_callers.h"
#include "views/spread.h"
#include "views/weight_columns.h"

enum {
    CALLS = WEIGHT_COLUMN_COUNT,
    SPREAD,
    NAME = SPREAD + SPREAD_COLUMN_COUNT,
    SHOWN_NAME,
    OBJECT,
    SCOPE,
    INLINED,
    ALIASES,
};

static const struct column columns[] = {
    [CALLS] = {"calls", "calls", COLUMN_COUNT, COLUMN_BLANK_ZERO},
    [NAME] = {"name", NULL, COLUMN_FUNCTION, COLUMN_FOR_MACHINES},
    [SHOWN_NAME] = {NULL, "function", COLUMN_FUNCTION},
    [OBJECT] = {"object", "object", COLUMN_TEXT, COLUMN_OPTIONAL},
    [SCOPE] = {"scope", NULL, COLUMN_TEXT, COLUMN_FOR_MACHINES},
    [INLINED] = {"inlined", NULL, COLUMN_FLAG, COLUMN_FOR_MACHINES},
    [ALIASES] = {"aliases", NULL, COLUMN_PATH, COLUMN_FOR_MACHINES},
};

struct function_row {
    uint32_t function;
    const char *name;
    struct function_weight weight;
    uint64_t calls;
};

struct entries {
    ARRAY_OF(struct function_row);
};

static int compare_entries(const void *first, const void *second)
{
    const struct function_row *a = first, *b = second;
    if (a->weight.self.value != b->weight.self.value)
        return COMPARE(b->weight.self.value, a->weight.self.value);
    if (a->weight.total.value != b->weight.total.value)
        return COMPARE(b->weight.total.value, a->weight.total.value);
    int order = strcmp(a->name, b->name);
    return order ? order : COMPARE(a->function, b->function);
}

static struct entries list_functions(const struct selection *selection,
                                     const struct stack_weights *weights)
{
    const struct profile *profile = selection->profile;
    struct function_weight *sums = fold_functions(weights);
    uint64_t *calls = memory_zeroed(profile->functions.count, sizeof *calls);
    array_each (arc, &profile->calls)
        calls[profile_physical_function(profile, arc->callee)] += arc->count;

    struct entries entries = {0};
    for (uint32_t id = 0; id < profile->functions.count; id++)
        if (!weight_is_zero(sums[id].total) || (calls[id] && !*selection->filter))
            array_push(&entries,
                       (struct function_row){id, function_name(profile, id), sums[id], calls[id]});
    struct weight unplaced = weights->items[STACK_EMPTY];
    if (!weight_is_zero(unplaced))
        array_push(&entries, (struct function_row){FUNCTION_UNPLACED,
                                                   function_name(profile, FUNCTION_UNPLACED),
                                                   {unplaced, unplaced}});
    array_sort(&entries, compare_entries);
    free(calls);
    free(sums);
    return entries;
}

static void add_row(struct table *table, const struct stack_weights *weights,
                    const struct function_row *entry)
{
    const struct profile *profile = weights->profile;
    struct row *row = table_add_row(table, entry->function);
    weight_columns_fill(table, row, entry->weight, weights->sum);
    row->cells[CALLS] = cell_count(entry->calls);
    row->cells[NAME] = row->cells[SHOWN_NAME] = cell_text(entry->name);
    row->cells[OBJECT] = cell_text(function_object_name(profile, entry->function));
    row->cells[INLINED] = cell_flag(false);
    if (entry->function == FUNCTION_UNPLACED)
        return;
    const struct profile_function *function = &profile->functions.items[entry->function];
    row->function = entry->function;
    row->object = function->object;
    row->flags = function->inlined ? ROW_INLINED : 0;
    row->cells[SCOPE] = cell_text(function->scope && *function->scope ? function->scope : NULL);
    row->cells[INLINED] = cell_flag(function->inlined);
    if (function->shared)
        row->cells[ALIASES] =
            cell_names(function->shared->aliases.items, function->shared->aliases.count);
}

/* As function_find takes it. */
static void show_scope(struct table *table, struct row *row)
{
    if (row->cells[SCOPE].type != CELL_TEXT)
        return;
    const char *scope = row->cells[SCOPE].text;
    row->cells[SHOWN_NAME] =
        cell_text(table_format(table, "%s%s%s", row->cells[NAME].text, *scope == '(' ? "" : "@",
                               *scope == '(' ? scope : file_base_name(scope)));
}

/* Overloads, and file-local functions of one name, would otherwise look like one row twice. */
static void tell_namesakes_apart(struct table *table)
{
    struct hash_index index = {0};
    for (uint32_t i = 0; i < table->rows.count; i++) {
        struct row *row = &table->rows.items[i];
        uint32_t hash = hash_pair(hash_text(row->cells[NAME].text), row->object);
        struct hash_probe probe = hash_probe_for(hash);
        uint32_t other;
        if (!hash_index_next(&index, &probe, &other)) {
            hash_index_add(&index, hash, i);
        } else if (strcmp(table->rows.items[other].cells[NAME].text, row->cells[NAME].text) == 0) {
            show_scope(table, &table->rows.items[other]);
            show_scope(table, row);
        }
    }
    hash_index_free(&index);
}

static bool sorts_by_total(const struct view_request *request)
{
    return request->sort && strstr(request->sort, "total");
}

/* People see the spread of the time that the rows are sorted by. */
static void add_spreads(struct table *table, const struct selection *selection,
                        const struct view_request *request)
{
    struct spreads spreads = spread_functions(selection, request);
    array_each (row, &table->rows)
        if (row->function != NO_ID)
            spread_fill(row->cells + SPREAD, &spreads.items[row->function], selection->profile,
                        request->by);
    spread_finish(table, &spreads, request, sorts_by_total(request));
}

static bool build(const struct selection *selection, const struct view_request *request,
                  struct table *table, struct error *error)
{
    (void)error;
    const struct profile *profile = selection->profile;
    weight_columns_set(table, columns, COUNT_OF(columns),
                       sorts_by_total(request) ? STRESS_TOTAL : STRESS_SELF);
    if (!profile->calls.count)
        table->columns.items[CALLS].flags = COLUMN_ABSENT;
    if (profile->traits & STREAM_FLAT)
        table->columns.items[WEIGHT_TOTAL_SHARE].flags = COLUMN_ABSENT;
    spread_set_columns(table, SPREAD, request, sorts_by_total(request));

    struct stack_weights weights = stack_weights_of(selection, request->metric);
    struct entries entries = list_functions(selection, &weights);
    array_each (entry, &entries)
        add_row(table, &weights, entry);
    tell_namesakes_apart(table);
    main_callers_remark(table, &weights);
    weight_columns_explain(table, &weights, request->metric);
    if (request->by != BY_NOTHING)
        add_spreads(table, selection, request);
    array_free(&entries);
    stack_weights_free(&weights);
    return true;
}

const struct view functions_view = {
    "functions", "Self and total time of each function", VIEW_BY | VIEW_METRIC, NEEDS_SYMBOLS,
    build,
};
