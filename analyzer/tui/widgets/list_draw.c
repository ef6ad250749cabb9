#include <math.h>
#include <string.h>

#include "tui/widgets/list.h"
#include "views/cell_format.h"
#include "views/table_layout.h"
#include "views/text_fit.h"

enum {
    MEASURED_ROWS = 200,   /* beyond those that have been in sight */
    STRETCHED_WIDTH = 110, /* up to which the names take the room that is left */
    INDENT = 2,
    BAR_WIDTH_BESIDE_CODE = 3,
};

/* Bars are scaled to the longest, unless even that is as short as this. */
#define SHORTEST_FULL_BAR 0.1

struct drawing {
    const struct list *list;
    const char *sought;
    uint32_t hidden_depth; /* levels of indentation scrolled off to the left */
    struct buffer text;
};

static bool is_text(enum column_kind kind)
{
    return kind == COLUMN_TEXT || kind == COLUMN_FUNCTION || kind == COLUMN_FILE ||
           kind == COLUMN_CODE || kind == COLUMN_PATH;
}

/* The first column of that kind that people see, or the count. */
static size_t first_column(const struct table *table, enum column_kind kind)
{
    size_t i = 0;
    while (i < table->columns.count && (table->columns.items[i].kind != kind ||
                                        !column_is_for_people(&table->columns.items[i])))
        i++;
    return i;
}

/* Columns that keep their places as rows come and go are easier on the eye. */
static void stretch(struct list *list, size_t width)
{
    size_t used = 0, *stretched = NULL;
    for (size_t i = 0; i < list->widths.count; i++) {
        enum column_kind kind = list->table.columns.items[i].kind;
        if (!list->widths.items[i])
            continue;
        used += list->widths.items[i] + (used ? TABLE_COLUMN_GAP : 0);
        if (!stretched && (kind == COLUMN_FUNCTION || kind == COLUMN_CODE))
            stretched = &list->widths.items[i];
    }
    size_t wanted = list->folding ? width : MIN(width, STRETCHED_WIDTH);
    if (stretched && used < wanted)
        *stretched += wanted - used;
}

/* Code is hard to read once cut, so it takes most of the bars' room unless there is plenty. */
static void favour_code(struct list *list, int width)
{
    size_t code = first_column(&list->table, COLUMN_CODE),
           bars = first_column(&list->table, COLUMN_BAR);
    if (MAX(code, bars) == list->widths.count || width > STRETCHED_WIDTH ||
        !list->widths.items[code] || list->widths.items[bars] <= BAR_WIDTH_BESIDE_CODE)
        return;
    list->widths.items[code] += list->widths.items[bars] - BAR_WIDTH_BESIDE_CODE;
    list->widths.items[bars] = BAR_WIDTH_BESIDE_CODE;
}

static void lay_out(struct list *list, int width)
{
    size_t needed = MIN(list->scroll.top + list->scroll.height, list->table.rows.count);
    if (list->laid_out_width == width && needed <= list->laid_out_rows)
        return;
    list->laid_out_width = width;
    list->laid_out_rows = MIN(needed + MEASURED_ROWS, list->table.rows.count);
    array_resize(&list->widths, list->table.columns.count);
    table_layout(&list->table, list->laid_out_rows, (size_t)width, list->widths.items);
    stretch(list, (size_t)width);
    favour_code(list, width);

    size_t bars = first_column(&list->table, COLUMN_BAR);
    list->longest_bar = SHORTEST_FULL_BAR;
    for (size_t row = 0; bars < list->table.columns.count && row < list->table.rows.count; row++)
        if (list->table.rows.items[row].cells[bars].type == CELL_REAL)
            list->longest_bar =
                MAX(list->longest_bar, fabs(list->table.rows.items[row].cells[bars].real));
}

static void draw_heading(struct drawing *drawing, struct pen pen)
{
    const struct list *list = drawing->list;
    for (size_t i = 0; i < list->widths.count; i++) {
        const struct column *column = &list->table.columns.items[i];
        if (!list->widths.items[i])
            continue;
        bool sorted = list->sorted && list->sort_column == i;
        bool ascending = is_text(column->kind) || (column->flags & COLUMN_ASCENDING);
        drawing->text.count = 0;
        cell_format_title(&drawing->text, column, list->widths.items[i]);
        struct pen cell = pen_split(&pen, (int)list->widths.items[i] + TABLE_COLUMN_GAP);
        while (drawing->text.count && *array_last(&drawing->text) == ' ')
            drawing->text.count--;
        pen_text(&cell, sorted ? ROLE_KEY : ROLE_HEADING, buffer_text(&drawing->text));
        if (sorted)
            pen_text(&cell, ROLE_KEY,
                     theme_glyph(ascending != list->reversed ? GLYPH_ASCENDING : GLYPH_DESCENDING));
    }
}

static double row_share(const struct table *table, const struct row *row)
{
    size_t i = first_column(table, COLUMN_SHARE);
    return i < table->columns.count && row->cells[i].type == CELL_REAL ? row->cells[i].real : NAN;
}

/* Red for more and blue for less, in a table of changes. */
static bool change_style(const struct table *table, const struct row *row, struct style *style)
{
    for (size_t i = 0; i < table->columns.count; i++) {
        const struct cell *cell = &row->cells[i];
        if (table->columns.items[i].kind != COLUMN_CHANGE || cell->type == CELL_NULL)
            continue;
        bool less = cell->type == CELL_REAL ? cell->real < 0 : cell->integer < 0;
        *style = theme_style(less ? ROLE_FASTER : ROLE_HOT);
        return true;
    }
    return false;
}

static struct style cell_style(const struct table *table, const struct row *row, size_t index)
{
    const struct column *column = &table->columns.items[index];
    const struct cell *cell = &row->cells[index];
    struct style style = theme_style(ROLE_PLAIN);
    double share = row_share(table, row);
    if (row->flags & ROW_FOR_PEOPLE && column->kind == COLUMN_CODE)
        return theme_style(ROLE_ACCENT);
    if (row->flags & ROW_FAINT)
        return theme_style(ROLE_FAINT);
    switch (column->kind) {
    case COLUMN_CHANGE:
    case COLUMN_BAR:
        if (!change_style(table, row, &style))
            style = isnan(share) ? theme_style(ROLE_ACCENT) : theme_heat(share);
        return style;
    case COLUMN_SHARE:
        if (cell->type == CELL_REAL && cell->real < 0.0005)
            return theme_style(ROLE_FAINT);
        return index == first_column(table, COLUMN_SHARE) && share >= 0.05 ? theme_heat(share)
                                                                           : style;
    case COLUMN_CODE:
        return share >= 0.05 ? theme_style(ROLE_STRONG) : style;
    case COLUMN_HISTOGRAM:
        return theme_style(ROLE_ACCENT);
    case COLUMN_ADDRESS:
    case COLUMN_ERROR:
    case COLUMN_FLAG:
    case COLUMN_PATH:
        return theme_style(ROLE_FAINT);
    case COLUMN_NUMBER:
        return table->fixed_order ? theme_style(ROLE_FAINT) : style;
    case COLUMN_TEXT:
        return column->flags & COLUMN_OPTIONAL ? theme_style(ROLE_FAINT) : style;
    default:
        return style;
    }
}

static void draw_branch(const struct drawing *drawing, const struct row *row, struct pen *pen)
{
    const struct table *table = &drawing->list->table;
    bool open = row < array_last(&table->rows) && row[1].depth > row->depth;
    bool slid_off = row->depth < drawing->hidden_depth;
    if (!slid_off)
        pen_skip(pen, MIN((int)(row->depth - drawing->hidden_depth) * INDENT, pen_room(pen) - 10));
    struct pen marker = pen_split(pen, 2);
    if (slid_off)
        pen_text(&marker, ROLE_FAINT, theme_glyph(GLYPH_ELLIPSIS));
    else if (row->flags & ROW_HAS_CHILDREN)
        pen_text(&marker, ROLE_ACCENT, theme_glyph(open ? GLYPH_UNFOLDED : GLYPH_FOLDED));
}

static void draw_cell(struct drawing *drawing, const struct row *row, size_t index, struct pen pen)
{
    const struct list *list = drawing->list;
    const struct column *column = &list->table.columns.items[index];
    struct buffer *text = &drawing->text;
    int shift = column->kind == COLUMN_CODE ? list->shift : 0;
    text->count = 0;
    if (list->folding && (column->flags & COLUMN_INDENTED)) {
        draw_branch(drawing, row, &pen);
        cell_format(text, column, &row->cells[index], (size_t)pen_room(&pen));
    } else if (column->kind == COLUMN_BAR && row->cells[index].type == CELL_REAL) {
        struct cell scaled = cell_real(row->cells[index].real / list->longest_bar);
        cell_format(text, column, &scaled, (size_t)pen_room(&pen));
    } else {
        cell_format_padded(text, &list->table, row, index, (size_t)pen_room(&pen) + (size_t)shift);
    }
    while (text->count && *array_last(text) == ' ')
        text->count--;
    pen.sought = is_text(column->kind) ? drawing->sought : NULL;
    struct style style = cell_style(&list->table, row, index);
    /* Reversed, or in the colour of a light background, a bar would read as its own absence. */
    if (column->kind == COLUMN_BAR || column->kind == COLUMN_HISTOGRAM)
        pen.override = theme_has_colour() ? theme_style_on(style, ROLE_CURSOR) : style;
    pen_styled(&pen, style, pen_after(buffer_text(text), shift));
    if (list->folding && (column->flags & COLUMN_INDENTED) && (row->flags & ROW_INLINED) &&
        pen_room(&pen) >= (int)strlen(" inlined"))
        pen_text(&pen, ROLE_FAINT, " inlined");
}

static void draw_row(struct drawing *drawing, size_t index, struct pen pen)
{
    const struct list *list = drawing->list;
    if (index == list->scroll.cursor && !list->passive)
        pen_highlight(&pen, ROLE_CURSOR);
    for (size_t column = 0; column < list->widths.count; column++) {
        if (!list->widths.items[column])
            continue;
        draw_cell(drawing, &list->table.rows.items[index], column,
                  pen_split(&pen, (int)list->widths.items[column]));
        pen_skip(&pen, TABLE_COLUMN_GAP);
    }
}

/* A deep tree slides left, in steps, to leave the chosen row half the column for its name. */
static uint32_t hidden_depth(const struct list *list)
{
    enum { STEP = 4 };
    const struct row *current = list_current(list);
    for (size_t i = 0; list->folding && current && i < list->widths.count; i++) {
        uint32_t fitting = (uint32_t)list->widths.items[i] / 2 / INDENT;
        if ((list->table.columns.items[i].flags & COLUMN_INDENTED) && current->depth > fitting)
            return MIN((current->depth - fitting + STEP - 1) / STEP * STEP, current->depth);
    }
    return 0;
}

bool list_has_heading(const struct table *table)
{
    array_each (column, &table->columns)
        if (column_is_for_people(column) && column->title && *column->title)
            return true;
    return false;
}

void list_draw(struct list *list, struct rect area, const char *sought)
{
    list->heading = list->body = (struct rect){0};
    if (!list->table.rows.count) {
        rect_take_top(&area, area.height > 4);
        pen_paragraph(area, ROLE_WARNING, list->table.if_empty ? list->table.if_empty : "");
        return;
    }
    list->heading = rect_take_top(&area, area.height > 1 && list_has_heading(&list->table));
    list->body = area;
    scroll_fit(&list->scroll, list->table.rows.count, area.height);
    lay_out(list, area.width);

    struct drawing drawing = {list, sought, hidden_depth(list)};
    draw_heading(&drawing, pen_at(list->heading, 0));
    for (int row = 0; row < area.height && list->scroll.top + (size_t)row < list->scroll.count;
         row++)
        draw_row(&drawing, list->scroll.top + (size_t)row, pen_at(area, row));
    buffer_free(&drawing.text);
}
