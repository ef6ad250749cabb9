#include "views/weight_columns.h"

#include "analysis/metric_text.h"
#include "views/caveats.h"

enum {
    SELF_SAMPLES,
    TOTAL_SAMPLES,
    SELF_NS,
    TOTAL_NS,
    SELF_VALUE,
    TOTAL_VALUE,
    EXACT_COLUMN_COUNT
};

static const struct column first_columns[WEIGHT_COLUMN_COUNT] = {
    [WEIGHT_SELF_SHARE] = {NULL, "self", COLUMN_SHARE},
    [WEIGHT_TOTAL_SHARE] = {NULL, "total", COLUMN_SHARE},
    [WEIGHT_TIME] = {NULL, "time", COLUMN_DURATION, COLUMN_OPTIONAL | COLUMN_BLANK_ZERO},
    [WEIGHT_BAR] = {NULL, "", COLUMN_BAR, COLUMN_OPTIONAL},
};

static const struct column exact_columns[EXACT_COLUMN_COUNT] = {
    [SELF_SAMPLES] = {"self_samples", NULL, COLUMN_COUNT, COLUMN_FOR_MACHINES},
    [TOTAL_SAMPLES] = {"total_samples", NULL, COLUMN_COUNT, COLUMN_FOR_MACHINES},
    [SELF_NS] = {"self_ns", NULL, COLUMN_DURATION, COLUMN_FOR_MACHINES},
    [TOTAL_NS] = {"total_ns", NULL, COLUMN_DURATION, COLUMN_FOR_MACHINES},
    [SELF_VALUE] = {"self_value", NULL, COLUMN_COUNT, COLUMN_FOR_MACHINES},
    [TOTAL_VALUE] = {"total_value", NULL, COLUMN_COUNT, COLUMN_FOR_MACHINES},
};

void weight_columns_set(struct table *table, const struct column *columns, size_t count,
                        enum weight_stress stress)
{
    table_set_columns(table, first_columns, WEIGHT_COLUMN_COUNT);
    for (size_t i = WEIGHT_COLUMN_COUNT; i < count; i++)
        array_push(&table->columns, columns[i]);
    for (size_t i = 0; i < EXACT_COLUMN_COUNT; i++)
        array_push(&table->columns, exact_columns[i]);
    struct column *set = table->columns.items;
    if (stress == STRESS_TOTAL)
        set[WEIGHT_SELF_SHARE].flags = COLUMN_BLANK_ZERO;
    if (stress == STRESS_SELF_ALONE)
        set[WEIGHT_TOTAL_SHARE].flags = set[count + TOTAL_SAMPLES].flags =
            set[count + TOTAL_NS].flags = set[count + TOTAL_VALUE].flags = COLUMN_ABSENT;
}

void weight_columns_fill(const struct table *table, struct row *row, struct function_weight weight,
                         struct weight whole)
{
    bool stresses_total = table->columns.items[WEIGHT_SELF_SHARE].flags & COLUMN_BLANK_ZERO;
    int64_t stressed_ns = stresses_total ? weight.total.value : weight.self.value;
    row->cells[WEIGHT_SELF_SHARE] = cell_share(weight.self.value, whole.value);
    row->cells[WEIGHT_TOTAL_SHARE] = cell_share(weight.total.value, whole.value);
    row->cells[WEIGHT_TIME] = cell_integer(stressed_ns);
    row->cells[WEIGHT_BAR] = cell_share(stressed_ns, whole.value);
    struct cell *exact = row->cells + table->columns.count - EXACT_COLUMN_COUNT;
    exact[SELF_SAMPLES] = cell_count(weight.self.count);
    exact[TOTAL_SAMPLES] = cell_count(weight.total.count);
    exact[SELF_NS] = exact[SELF_VALUE] = cell_integer(weight.self.value);
    exact[TOTAL_NS] = exact[TOTAL_VALUE] = cell_integer(weight.total.value);
}

void weight_columns_explain(struct table *table, const struct stack_weights *weights,
                            enum metric metric)
{
    if (metric >= METRIC_BUILTIN_COUNT)
        table->headline =
            table_format(table, "%s: %s in all.", metric_title(weights->profile, metric),
                         metric_value_text(weights->profile, metric, weights->sum.value).text);
    if (metric != METRIC_WALL)
        return;
    table->headline = table_format(table, "Wall time, running plus waiting: %s over all threads.",
                                   quantity_duration(weights->sum.value).text);
    int64_t unplaced_ns = weights->items[STACK_EMPTY].value;
    if (unplaced_ns > weights->sum.value / 50)
        table_add_note(table,
                       "%s of waiting has no stack and is shown as [unplaced]: no such wait was "
                       "seen, or its stack could not be read (see `hotspan doctor`).",
                       quantity_duration(unplaced_ns).text);
    if (weights->profile->traits & STREAM_STATES_ESTIMATED)
        table_add_note(table, CAVEAT_ESTIMATED_WAITS);
}
