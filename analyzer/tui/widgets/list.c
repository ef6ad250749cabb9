#include "tui/widgets/list.h"

#include <string.h>

#include "views/table_layout.h"

static const struct column *column_at(const struct list *list, size_t column)
{
    return &list->table.columns.items[column];
}

void list_free(struct list *list)
{
    table_free(&list->table);
    array_free(&list->widths);
}

const struct row *list_current(const struct list *list)
{
    const struct table *table = &list->table;
    return list->scroll.cursor < table->rows.count ? &table->rows.items[list->scroll.cursor] : NULL;
}

static void return_to(struct list *list, uint64_t id)
{
    const struct row *current = list_current(list);
    if (current && current->id == id)
        return;
    array_each (row, &list->table.rows) {
        if (row->id == id) {
            list->scroll.cursor = (size_t)(row - list->table.rows.items);
            return;
        }
    }
    if (!list->table.fixed_order)
        list->scroll.cursor = 0;
}

void list_replace(struct list *list, struct table *table)
{
    const struct row *current = list_current(list);
    uint64_t id = current ? current->id : 0;
    table_free(&list->table);
    list->table = *table;
    *table = (struct table){0};
    list->scroll.count = list->table.rows.count;
    list->laid_out_width = 0;
    list->sorted &= list->sort_column < list->table.columns.count;
    if (list->sorted)
        table_sort(&list->table, list->sort_column, list->reversed);
    if (current && (list->touched || list->table.fixed_order))
        return_to(list, id);
}

static bool is_sortable(const struct list *list, size_t column)
{
    enum column_kind kind = column_at(list, column)->kind;
    return !list->table.fixed_order && column < list->widths.count && list->widths.items[column] &&
           kind != COLUMN_BAR && kind != COLUMN_HISTOGRAM && kind != COLUMN_PATH &&
           kind != COLUMN_INTERVALS;
}

static void sort_by(struct list *list, size_t column, bool reversed)
{
    const struct row *current = list_current(list);
    uint64_t id = current ? current->id : 0;

    list->sorted = true;
    list->sort_column = column;
    list->reversed = reversed;
    list->laid_out_width = 0;
    table_sort(&list->table, column, reversed);
    if (list->touched)
        return_to(list, id);
}

static size_t next_sortable(const struct list *list, size_t from)
{
    size_t count = list->table.columns.count;
    for (size_t step = 0; step < count; step++)
        if (is_sortable(list, (from + step) % count))
            return (from + step) % count;
    return SIZE_MAX;
}

static void sort(struct list *list, bool reverse)
{
    /* A table comes in the order of its first column, more often than not. */
    size_t column = next_sortable(list, list->sorted ? list->sort_column : 0);
    if (column == SIZE_MAX)
        return;
    if (reverse)
        sort_by(list, column, !list->reversed);
    else
        sort_by(list, next_sortable(list, column + 1), false);
}

bool list_act(struct list *list, enum action action)
{
    enum { SHIFT_STEP = 8, SHIFT_MAX = 4096 };
    if (action == ACTION_SORT || action == ACTION_SORT_REVERSE)
        sort(list, action == ACTION_SORT_REVERSE);
    else if (action == ACTION_LEFT)
        list->shift = MAX(list->shift - SHIFT_STEP, 0);
    else if (action == ACTION_RIGHT)
        list->shift = MIN(list->shift + SHIFT_STEP, SHIFT_MAX);
    else if (scroll_act(&list->scroll, action))
        list->touched = true;
    else
        return false;
    return true;
}

static void click_heading(struct list *list, int x)
{
    x -= list->heading.x;
    for (size_t column = 0; column < MIN(list->widths.count, list->table.columns.count); column++) {
        if (list->widths.items[column])
            x -= (int)list->widths.items[column] + TABLE_COLUMN_GAP;
        if (x >= 0)
            continue;
        if (is_sortable(list, column))
            sort_by(list, column, list->sorted && list->sort_column == column && !list->reversed);
        return;
    }
}

bool list_click(struct list *list, const struct mouse *mouse)
{
    if (mouse->gesture != MOUSE_PRESS)
        return false;
    if (rect_contains(list->heading, mouse->x, mouse->y))
        click_heading(list, mouse->x);
    if (!rect_contains(list->body, mouse->x, mouse->y))
        return false;
    size_t row = list->scroll.top + (size_t)(mouse->y - list->body.y);
    bool again = row == list->scroll.cursor;
    list->touched = true;
    if (row < list->table.rows.count)
        list->scroll.cursor = row;
    return again;
}

static bool row_matches(const struct list *list, const struct row *row, const char *sought)
{
    for (size_t column = 0; column < list->table.columns.count; column++) {
        const struct cell *cell = &row->cells[column];
        if (!column_is_for_people(column_at(list, column)))
            continue;
        if (cell->type == CELL_TEXT && pen_find(cell->text, sought))
            return true;
        if (cell->type == CELL_INTEGER && column_at(list, column)->kind == COLUMN_NUMBER) {
            char *end;
            if (strtoll(sought, &end, 10) == cell->integer && !*end)
                return true;
        }
    }
    return false;
}

bool list_search(struct list *list, const char *sought, int direction)
{
    for (size_t step = 0; step < list->scroll.count; step++) {
        size_t row = scroll_search_row(&list->scroll, direction, step);
        if (row_matches(list, &list->table.rows.items[row], sought)) {
            scroll_jump(&list->scroll, row);
            list->touched = true;
            return true;
        }
    }
    return false;
}
