#include "views/code/listing.h"

#include <string.h>

#include "analysis/metric_text.h"

void listing_set_columns(struct table *table, const struct column *columns, size_t count)
{
    static const struct column shared[LISTING_COLUMN_COUNT] = {
        [LISTING_SELF_SHARE] = {NULL, "self", COLUMN_SHARE, COLUMN_FOR_PEOPLE},
        [LISTING_TOTAL_SHARE] = {NULL, "total", COLUMN_SHARE, COLUMN_FOR_PEOPLE},
        [LISTING_BAR] = {NULL, "", COLUMN_BAR, COLUMN_FOR_PEOPLE | COLUMN_OPTIONAL},
        [LISTING_SELF_SAMPLES] = {"self_samples", "self samples", COLUMN_COUNT,
                                  COLUMN_FOR_MACHINES},
        [LISTING_TOTAL_SAMPLES] = {"total_samples", "total samples", COLUMN_COUNT,
                                   COLUMN_FOR_MACHINES},
        [LISTING_SELF_NS] = {"self_ns", "self time", COLUMN_DURATION, COLUMN_FOR_MACHINES},
        [LISTING_TOTAL_NS] = {"total_ns", "total time", COLUMN_DURATION, COLUMN_FOR_MACHINES},
    };
    table_set_columns(table, columns, count);
    memcpy(table->columns.items, shared, sizeof shared);
    array_push(&table->columns,
               (struct column){"self_value", NULL, COLUMN_COUNT, COLUMN_FOR_MACHINES});
    array_push(&table->columns,
               (struct column){"total_value", NULL, COLUMN_COUNT, COLUMN_FOR_MACHINES});
    table->fixed_order = true;
}

void listing_fill_row(const struct heat *heat, struct row *row, struct weight self,
                      struct weight total)
{
    row->cells[LISTING_SELF_SAMPLES] = cell_count(self.count);
    row->cells[LISTING_TOTAL_SAMPLES] = cell_count(total.count);
    row->cells[LISTING_SELF_NS] = cell_integer(self.value);
    row->cells[LISTING_TOTAL_NS] = cell_integer(total.value);
    if (!weight_is_zero(self))
        row->cells[LISTING_SELF_SHARE] = cell_share(self.value, heat->total.value);
    if (!weight_is_zero(total))
        row->cells[LISTING_TOTAL_SHARE] = row->cells[LISTING_BAR] =
            cell_share(total.value, heat->total.value);
}

static struct row *highest_row(struct table *table, size_t column)
{
    struct row *highest = NULL;
    array_each (row, &table->rows)
        if (row->cells[column].integer > (highest ? highest->cells[column].integer : 0))
            highest = row;
    return highest;
}

void listing_finish(const struct heat *heat, const struct selection *selection, uint32_t function,
                    struct table *table)
{
    const struct profile *profile = selection->profile;
    array_each (row, &table->rows) {
        row->cells[table->columns.count - 2] = row->cells[LISTING_SELF_NS];
        row->cells[table->columns.count - 1] = row->cells[LISTING_TOTAL_NS];
    }
    /* A few stray samples of its own should not draw the eye from the call that took the time. */
    bool mostly_calls = heat->self.value < heat->total.value / 10;
    struct row *hottest = highest_row(table, mostly_calls ? LISTING_TOTAL_NS : LISTING_SELF_NS);
    if (hottest)
        hottest->flags |= ROW_FOCUS;
    const char *name = function_name(profile, function);
    const char *object = function_object_name(profile, function);
    if (weight_is_zero(heat->total))
        table->headline =
            table_format(table, "%s in %s has no time in what the filter keeps.", name, object);
    else
        table->headline =
            table_format(table, "%s in %s: %s self, %s total. Percentages are of this total.", name,
                         object, metric_value_text(profile, heat->metric, heat->self.value).text,
                         metric_value_text(profile, heat->metric, heat->total.value).text);
}

bool listing_frame_is(const struct symbol_frame *frame, const struct profile_function *function)
{
    for (size_t i = 0; frame->shared && i < frame->shared->aliases.count; i++)
        if (strcmp(frame->shared->aliases.items[i], function->name) == 0)
            return true;
    return frame->function && strcmp(frame->function, function->name) == 0 &&
           strcmp(frame->scope ? frame->scope : "", function->scope ? function->scope : "") == 0;
}
