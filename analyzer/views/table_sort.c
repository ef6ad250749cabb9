/* Sorting a table's rows without taking them from under their parents. */
#include <string.h>

#include "views/table.h"

struct sort_key {
    size_t parent; /* the row's index plus one, or 0 at the top */
    size_t row;
    struct cell cell;
    int direction;
};

static int compare_cells(const struct cell *a, const struct cell *b)
{
    bool numbers = a->type <= CELL_REAL && b->type <= CELL_REAL;
    if (numbers && (a->type == CELL_REAL || b->type == CELL_REAL))
        return COMPARE(cell_as_real(a), cell_as_real(b));
    if (a->type != b->type)
        return COMPARE(a->type, b->type);
    if (a->type == CELL_TEXT)
        return COMPARE(strcmp(a->text, b->text), 0);
    if (a->type == CELL_INTEGER || a->type == CELL_FLAG)
        return COMPARE(a->integer, b->integer);
    return COMPARE(a->count, b->count);
}

static int compare_keys(const void *first, const void *second)
{
    const struct sort_key *a = first, *b = second;
    if (a->parent != b->parent)
        return COMPARE(a->parent, b->parent);
    int order = a->cell.type == CELL_NULL || b->cell.type == CELL_NULL
                    ? COMPARE(a->cell.type == CELL_NULL, b->cell.type == CELL_NULL)
                    : a->direction * compare_cells(&a->cell, &b->cell);
    return order ? order : COMPARE(a->row, b->row);
}

static bool sorts_upward(const struct column *column)
{
    return column->kind <= COLUMN_CODE || column->kind == COLUMN_NUMBER ||
           column->kind == COLUMN_ADDRESS || column->kind == COLUMN_TIME ||
           column->flags & COLUMN_ASCENDING;
}

static struct sort_key *make_keys(const struct table *table, size_t column, int direction)
{
    const struct row *rows = table->rows.items;
    struct sort_key *keys = memory_zeroed(table->rows.count, sizeof *keys);
    for (size_t i = 0; i < table->rows.count; i++) {
        size_t parent = i;
        while (parent && rows[parent - 1].depth >= rows[i].depth)
            parent = keys[parent - 1].parent;
        keys[i] = (struct sort_key){parent, i, rows[i].cells[column], direction};
    }
    return keys;
}

void table_sort(struct table *table, size_t column, bool reversed)
{
    size_t count = table->rows.count;
    if (count < 2)
        return;
    bool upward = sorts_upward(&table->columns.items[column]) != reversed;
    struct sort_key *keys = make_keys(table, column, upward ? 1 : -1);

    size_t *family_size = memory_zeroed(count + 1, sizeof *family_size);
    for (size_t i = count; i > 0; i--)
        family_size[keys[i - 1].parent] += ++family_size[i];
    qsort(keys, count, sizeof *keys, compare_keys);

    /* Parents come before their children in the keys, so each finds its parent placed. */
    size_t *next_place = memory_zeroed(count + 1, sizeof *next_place);
    struct row *unsorted = memory_copy(table->rows.items, count * sizeof *unsorted);
    for (size_t i = 0; i < count; i++) {
        size_t place = next_place[keys[i].parent];
        next_place[keys[i].parent] += family_size[keys[i].row + 1];
        next_place[keys[i].row + 1] = place + 1;
        table->rows.items[place] = unsorted[keys[i].row];
    }
    free(unsorted);
    free(next_place);
    free(family_size);
    free(keys);
}
