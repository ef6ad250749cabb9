#include "views/weight_columns.h"

#include "base/quantity.h"

static const struct column weight_columns[WEIGHT_COLUMN_COUNT] = {
    [WEIGHT_SELF_SHARE] = {NULL, "self", COLUMN_SHARE},
    [WEIGHT_TOTAL_SHARE] = {NULL, "total", COLUMN_SHARE},
    [WEIGHT_BAR] = {NULL, "", COLUMN_BAR, COLUMN_OPTIONAL},
    [WEIGHT_SELF_SAMPLES] = {"self_samples", NULL, COLUMN_COUNT, COLUMN_FOR_MACHINES},
    [WEIGHT_TOTAL_SAMPLES] = {"total_samples", NULL, COLUMN_COUNT, COLUMN_FOR_MACHINES},
    [WEIGHT_SELF_NS] = {"self_ns", "self time", COLUMN_DURATION, COLUMN_FOR_MACHINES},
    [WEIGHT_TOTAL_NS] = {"total_ns", "total time", COLUMN_DURATION, COLUMN_FOR_MACHINES},
};

void weight_columns_set(struct table *table, const struct column *columns, size_t count,
                        enum weight_stress stress)
{
    table_set_columns(table, columns, count);
    struct column *set = table->columns.items;
    for (size_t i = 0; i < WEIGHT_COLUMN_COUNT; i++)
        set[i] = weight_columns[i];
    set[stress == STRESS_TOTAL ? WEIGHT_TOTAL_NS : WEIGHT_SELF_NS].flags =
        COLUMN_OPTIONAL | COLUMN_BLANK_ZERO;
    if (stress == STRESS_TOTAL)
        set[WEIGHT_SELF_SHARE].flags = COLUMN_BLANK_ZERO;
    if (stress == STRESS_SELF_ALONE)
        set[WEIGHT_TOTAL_SHARE].flags = set[WEIGHT_TOTAL_SAMPLES].flags =
            set[WEIGHT_TOTAL_NS].flags = COLUMN_ABSENT;
}

void weight_columns_fill(const struct table *table, struct row *row, struct function_weight weight,
                         struct weight whole)
{
    bool stresses_total = column_is_for_people(&table->columns.items[WEIGHT_TOTAL_NS]);
    struct cell *cells = row->cells;
    cells[WEIGHT_SELF_SHARE] = cell_share(weight.self.ns, whole.ns);
    cells[WEIGHT_TOTAL_SHARE] = cell_share(weight.total.ns, whole.ns);
    cells[WEIGHT_BAR] = cells[stresses_total ? WEIGHT_TOTAL_SHARE : WEIGHT_SELF_SHARE];
    cells[WEIGHT_SELF_SAMPLES] = cell_count(weight.self.samples);
    cells[WEIGHT_TOTAL_SAMPLES] = cell_count(weight.total.samples);
    cells[WEIGHT_SELF_NS] = cell_integer(weight.self.ns);
    cells[WEIGHT_TOTAL_NS] = cell_integer(weight.total.ns);
}

void weight_columns_explain(struct table *table, const struct stack_weights *weights,
                            enum metric metric)
{
    if (metric != METRIC_WALL)
        return;
    table->headline = table_format(table, "Wall time, running plus waiting: %s over all threads.",
                                   quantity_duration(weights->sum.ns).text);
    int64_t unplaced_ns = weights->items[STACK_EMPTY].ns;
    if (unplaced_ns > weights->sum.ns / 50)
        table_add_note(table,
                       "%s of waiting has no stack and is shown as [unplaced]: the waits were "
                       "short, or their stacks could not be read (see `hotspan doctor`).",
                       quantity_duration(unplaced_ns).text);
    if (weights->profile->traits & STREAM_STATES_ESTIMATED)
        table_add_note(table, "Waiting times are estimates, made by polling the threads.");
}
