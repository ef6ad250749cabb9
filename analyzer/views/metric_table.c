#include "views/metric_table.h"

#include <string.h>

#include "base/id_map.h"

static size_t find_key(const struct table *table, const char *key)
{
    size_t at = 0;
    while (at < table->columns.count &&
           (!table->columns.items[at].key || strcmp(table->columns.items[at].key, key) != 0))
        at++;
    return at;
}

static void mark_rows(struct table *table, const struct table *estimates)
{
    static const char *const keys[] = {"self_ns", "total_ns", "ns"};
    struct id_map places = {0};
    for (uint32_t i = 0; i < estimates->rows.count; i++)
        id_map_put(&places, estimates->rows.items[i].id, i);
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        size_t column = find_key(table, keys[i]);
        if (column == table->columns.count)
            continue;
        array_each (row, &table->rows) {
            uint32_t place = id_map_get(&places, row->id);
            if (place != NO_ID &&
                metric_table_is_estimate(estimates->rows.items[place].cells[column].integer,
                                         row->cells[column].integer))
                row->flags |= ROW_ESTIMATED;
        }
    }
    id_map_free(&places);
}

/* A third field in every weight would cost all experiments half as much memory again. So the view
 * is built a second time, from the estimates alone, and the rows are matched by their ids. */
void metric_table_mark_estimates(struct table *table, const struct view *view,
                                 const struct selection *selection,
                                 const struct view_request *request)
{
    if (!selection->profile->has_estimates)
        return;
    struct selection masked = *selection;
    masked.only_estimates = true;
    struct view_request whole = *request;
    whole.by = BY_NOTHING;
    whole.limit = 0;
    whole.least_share = 0;
    struct error ignored; /* the first build met the same checks */
    uint32_t function;
    if (view->options & VIEW_FUNCTION &&
        view_request_function(selection, request, &function, &ignored))
        whole.function_id_plus_one = function + 1;
    struct table estimates = {0};
    if (view->build(&masked, &whole, &estimates, &ignored) &&
        estimates.columns.count == table->columns.count)
        mark_rows(table, &estimates);
    table_free(&estimates);
}

/* Where the rows have the key that `column` would get, they need it only once. */
static void set_column_unit(struct table *table, struct column *column, bool of_rows,
                            const struct profile_metric *metric)
{
    if (column->kind != COLUMN_DURATION && column->kind != COLUMN_CHANGE &&
        column->kind != COLUMN_ERROR)
        return;
    column->units = metric->units;
    if (column->title && strcmp(column->title, "time") == 0)
        column->title = metric->record.name;
    if (!column->key || metric->units == UNITS_NANOSECONDS)
        return;
    const char *key =
        table_format(table, "%.*svalue", (int)(strlen(column->key) - strlen("ns")), column->key);
    if (!of_rows || find_key(table, key) == table->columns.count)
        column->key = key;
    else
        column->flags |= column->flags & COLUMN_FOR_MACHINES ? COLUMN_ABSENT : COLUMN_FOR_PEOPLE;
}

void metric_table_set_unit(struct table *table, const struct profile *profile, enum metric metric)
{
    if (metric < METRIC_BUILTIN_COUNT)
        return;
    const struct profile_metric *known = &profile->metrics.items[metric];
    array_each (column, &table->columns)
        set_column_unit(table, column, true, known);
    array_each (fact, &table->facts)
        set_column_unit(table, &fact->column, false, known);
    array_each (part, &table->parts)
        metric_table_set_unit(*part, profile, metric);
}
