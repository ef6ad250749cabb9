#include "views/table_layout.h"

#include <string.h>

#include "views/cell_format.h"
#include "views/text_fit.h"

/* Optional columns give way before a table's main text gets narrower than the first of these,
 * or its other text narrower than the second. Trees and code need more. */
enum { MAIN_TEXT_WIDTH = 28, OTHER_TEXT_WIDTH = 12 };
enum { TREE_WIDTH = 40, DEEP_TREE_WIDTH = 54, CODE_WIDTH = 80 };

static bool can_shrink(const struct column *column)
{
    return column->kind <= COLUMN_CODE || column->kind >= COLUMN_HISTOGRAM;
}

static size_t natural_width(const struct table *table, size_t row_count, size_t index)
{
    const struct column *column = &table->columns.items[index];
    struct buffer text = {0};
    size_t width = 0;
    if (column->kind == COLUMN_BAR) {
        struct cell full = cell_real(1);
        cell_format(&text, column, &full, TEXT_ANY_WIDTH);
        width = text_fit_width(buffer_text(&text));
        row_count = 0;
    }
    for (size_t i = 0; i < row_count; i++) {
        text.count = 0;
        cell_format_in_row(&text, table, &table->rows.items[i], index, TEXT_ANY_WIDTH);
        width = MAX(width, text_fit_width(buffer_text(&text)));
        if (column->flags & COLUMN_INDENTED)
            width = MAX(width, cell_format_width_for_depth(table, table->rows.items[i].depth));
    }
    buffer_free(&text);
    if (!width && (column->flags & COLUMN_OPTIONAL || column->kind == COLUMN_FLAG))
        return 0;
    return MAX(width, column->title ? text_fit_width(column->title) : 0);
}

/* A column that can shrink is at most `cap` wide, and an optional one less in proportion. */
static size_t capped_width(const struct column *column, size_t natural, size_t cap)
{
    if (column->flags & COLUMN_OPTIONAL)
        cap = MAX(cap * OTHER_TEXT_WIDTH / MAIN_TEXT_WIDTH, (size_t)1);
    if (column->flags & COLUMN_WIDE)
        cap *= 2;
    return can_shrink(column) ? MIN(natural, cap) : natural;
}

static size_t line_width(const struct table *table, const size_t *widths, size_t cap)
{
    size_t sum = 0;
    for (size_t i = 0; i < table->columns.count; i++)
        if (widths[i])
            sum += capped_width(&table->columns.items[i], widths[i], cap) +
                   (sum ? TABLE_COLUMN_GAP : 0);
    return sum;
}

/* The order in which columns give way. */
enum need { NEED_OPTIONAL, NEED_REMARK, NEED_MOMENT, NEED_NUMBER, NEED_NAME, NEED_COUNT };

static enum need need_of(const struct table *table, const size_t *widths, size_t index)
{
    const struct column *column = &table->columns.items[index];
    if (column->flags & COLUMN_OPTIONAL)
        return NEED_OPTIONAL;
    if (!can_shrink(column))
        return column->kind == COLUMN_TIME ? NEED_MOMENT : NEED_NUMBER;
    bool first_text = true, first_of_kind = true;
    for (size_t i = 0; i < index; i++) {
        first_text &= !widths[i] || !can_shrink(&table->columns.items[i]);
        first_of_kind &= !widths[i] || table->columns.items[i].kind != column->kind;
    }
    bool names_the_row =
        first_of_kind && (column->kind == COLUMN_FUNCTION || column->kind == COLUMN_CODE);
    return first_text || names_the_row ? NEED_NAME : NEED_REMARK;
}

static size_t main_text_width(const struct table *table)
{
    bool is_tree = false;
    array_each (column, &table->columns) {
        if (column->kind == COLUMN_CODE && column_is_for_people(column))
            return CODE_WIDTH;
        is_tree |= column->kind == COLUMN_FUNCTION && column->flags & COLUMN_INDENTED;
    }
    return table->narrow_indent ? DEEP_TREE_WIDTH : is_tree ? TREE_WIDTH : MAIN_TEXT_WIDTH;
}

static void drop_columns(const struct table *table, size_t width, size_t *widths)
{
    for (enum need need = NEED_OPTIONAL; need < NEED_COUNT; need++) {
        size_t cap = need == NEED_NAME ? 1 : OTHER_TEXT_WIDTH;
        if (need == NEED_OPTIONAL)
            cap = main_text_width(table);
        for (size_t i = table->columns.count; i--;)
            if (need_of(table, widths, i) == need && line_width(table, widths, cap) > width)
                widths[i] = 0;
    }
}

void table_layout(const struct table *table, size_t row_count, size_t width, size_t *widths)
{
    row_count = MIN(row_count, table->rows.count);
    for (size_t i = 0; i < table->columns.count; i++)
        widths[i] =
            column_is_for_people(&table->columns.items[i]) ? natural_width(table, row_count, i) : 0;
    if (width == TEXT_ANY_WIDTH)
        return;
    drop_columns(table, width, widths);
    size_t cap = 1;
    while (cap < 3 * width && line_width(table, widths, cap + 1) <= width)
        cap++;
    for (size_t i = 0; i < table->columns.count; i++)
        widths[i] = capped_width(&table->columns.items[i], widths[i], cap);
}
