#include "views/cell_format.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "analysis/function_name.h"
#include "base/quantity.h"
#include "experiment/labels/label_set.h"
#include "views/text_fit.h"

enum { BAR_WIDTH = 10, TAB_WIDTH = 4, INTERVALS_LISTED = 8, LEAST_NAME_WIDTH = 20 };
enum { LEAST_REMARK_WIDTH = 8 };

static const char inlined_mark[] = " (inlined)";

#define LARGEST_INTEGER 9e18

static void add_spaces(struct buffer *out, size_t count)
{
    while (count--)
        buffer_add_byte(out, ' ');
}

static int64_t integer_of(const struct cell *cell)
{
    if (cell->type != CELL_REAL)
        return cell->integer;
    return isnan(cell->real) ? 0
                             : llround(fmax(-LARGEST_INTEGER, fmin(cell->real, LARGEST_INTEGER)));
}

static void add_bar(struct buffer *out, double share, size_t width)
{
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    bool unicode = text_fit_is_unicode();
    size_t length = (size_t)lround(fmin(fabs(share), 1) * (double)width * 8);
    for (size_t i = 0; i < (length + (unicode ? 0 : 4)) / 8; i++)
        buffer_add_text(out, unicode ? "█" : "#");
    buffer_add_text(out, unicode ? eighths[length % 8] : "");
}

static uint64_t bin_sum(const struct cell *cell, size_t bin, size_t bins)
{
    uint64_t sum = 0;
    for (size_t i = bin * cell->count / bins; i < (bin + 1) * cell->count / bins; i++)
        sum += cell->counts[i];
    return sum;
}

static void add_histogram(struct buffer *out, const struct cell *cell, size_t width)
{
    static const char *const blocks[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const marks[] = {" ", ".", ":", "-", "=", "+", "*", "%", "#"};
    size_t bins = MIN(width, (size_t)cell->count);
    uint64_t highest = 1;
    for (size_t bin = 0; bin < bins; bin++)
        highest = MAX(highest, bin_sum(cell, bin, bins));
    for (size_t bin = 0; bin < bins; bin++) {
        size_t level = (size_t)ceil((double)bin_sum(cell, bin, bins) / (double)highest * 8);
        buffer_add_text(out, (text_fit_is_unicode() ? blocks : marks)[level]);
    }
}

static void add_value(struct buffer *out, const struct cell *cell)
{
    double real = cell_as_real(cell);
    bool whole = cell->type == CELL_INTEGER || (fabs(real) < 1e15 && real == floor(real));
    if (cell->type == CELL_REAL && fabs(real) > LARGEST_INTEGER)
        buffer_format(out, "%.4g%s", real,
                      cell->units == UNITS_NANOSECONDS ? " ns"
                      : cell->units == UNITS_BYTES     ? " B"
                                                       : "");
    else if (cell->units == UNITS_NANOSECONDS)
        buffer_add_text(out, quantity_duration(integer_of(cell)).text);
    else if (cell->units == UNITS_BYTES)
        buffer_add_text(out, quantity_size(integer_of(cell)).text);
    else if (whole || (cell->units != UNITS_REAL && fabs(real) >= 1000))
        buffer_add_text(out, quantity_count(integer_of(cell)).text);
    else
        buffer_format(out, "%.4g", real);
    if (cell->units == UNITS_SECONDS)
        buffer_add_text(out, " s");
    else if (cell->units == UNITS_WORDS)
        buffer_add_text(out, fabs(real) == 1 ? " word" : " words");
}

static void add_number(struct buffer *out, const struct column *column, const struct cell *cell)
{
    int64_t integer = integer_of(cell);
    struct cell amount = cell_in_units(cell_integer(integer), column->units);
    switch (column->kind) {
    case COLUMN_NUMBER:
        buffer_format(out, "%" PRId64, integer);
        break;
    case COLUMN_ADDRESS:
        buffer_format(out, "0x%" PRIx64, (uint64_t)integer);
        break;
    case COLUMN_DURATION:
        add_value(out, &amount);
        break;
    case COLUMN_CHANGE:
        buffer_add_text(out, integer > 0 ? "+" : "");
        add_value(out, &amount);
        break;
    case COLUMN_ERROR:
        buffer_add_text(out, text_fit_is_unicode() ? "±" : "+-");
        add_value(out, &amount);
        break;
    case COLUMN_TIME:
        buffer_add_text(out, quantity_time(integer).text);
        break;
    case COLUMN_SHARE:
        buffer_format(out, "%.1f%%", cell_as_real(cell) * 100);
        break;
    case COLUMN_VALUE:
        add_value(out, cell);
        break;
    default:
        buffer_add_text(out, quantity_count(integer).text);
    }
}

static void add_code(struct buffer *out, const char *text)
{
    for (size_t column = 0; *text; text++) {
        if (*text == '\t') {
            add_spaces(out, TAB_WIDTH - column % TAB_WIDTH);
            column = 0;
        } else {
            buffer_add_byte(out, (unsigned char)*text);
            column += (*text & 0xc0) != 0x80;
        }
    }
}

static void add_path(struct buffer *out, const struct cell *cell)
{
    for (size_t i = 0; i < cell->count; i++) {
        buffer_add_text(out, i ? " > " : "");
        function_add_bare_name(out, cell->names[i]);
    }
}

static void add_intervals(struct buffer *out, const struct cell *cell)
{
    for (size_t i = 0; i < MIN(cell->count, (uint32_t)INTERVALS_LISTED); i++) {
        const struct label_interval *interval = &cell->intervals[i];
        int64_t length_ns = interval->stop_ns - MAX(interval->start_ns, 0);
        buffer_format(
            out, "%s%s..%s", i ? ", " : "", quantity_time_to(interval->start_ns, length_ns).text,
            interval->stop_ns == LABEL_OPEN ? ""
                                            : quantity_time_to(interval->stop_ns, length_ns).text);
    }
    if (cell->count > INTERVALS_LISTED)
        buffer_format(out, " and %s more", quantity_count(cell->count - INTERVALS_LISTED).text);
}

/* The cell's text at its full length, not yet printable. */
static void add_unfitted(struct buffer *out, const struct column *column, const struct cell *cell)
{
    if (cell->type == CELL_TEXT && column->kind == COLUMN_CODE)
        add_code(out, cell->text);
    else if (cell->type == CELL_TEXT)
        buffer_add_text(out, cell->text);
    else if (cell->type == CELL_FLAG)
        buffer_add_text(out, cell->integer && column->title ? column->title : "");
    else if (cell->type == CELL_NAMES)
        add_path(out, cell);
    else if (cell->type == CELL_INTERVALS)
        add_intervals(out, cell);
    else if (!(column->flags & COLUMN_BLANK_ZERO) || cell_as_real(cell) != 0)
        add_number(out, column, cell);
}

void cell_format(struct buffer *out, const struct column *column, const struct cell *cell,
                 size_t width)
{
    if (cell->type == CELL_NULL || cell->type == CELL_RECORD)
        return;
    if (cell->type == CELL_COUNTS) {
        add_histogram(out, cell, width);
        return;
    }
    if (column->kind == COLUMN_BAR) {
        add_bar(out, cell_as_real(cell), width == TEXT_ANY_WIDTH ? BAR_WIDTH : width);
        return;
    }
    struct buffer text = {0};
    add_unfitted(&text, column, cell);
    if (column->kind == COLUMN_FUNCTION)
        text_fit_function(out, buffer_text(&text), width);
    else if (column->kind == COLUMN_COMMAND)
        text_fit_command(out, buffer_text(&text), width);
    else if (column->kind == COLUMN_FILE || column->kind == COLUMN_PATH)
        text_fit_end(out, buffer_text(&text), width);
    else
        text_fit_start(out, buffer_text(&text), width);
    buffer_free(&text);
}

static size_t indent_width(const struct table *table, uint32_t depth)
{
    return (size_t)depth * (table->narrow_indent ? 1 : 2);
}

size_t cell_format_width_for_depth(const struct table *table, uint32_t depth)
{
    size_t indent = indent_width(table, depth);
    return MIN(3 * indent, MAX(indent + LEAST_NAME_WIDTH, indent * 3 / 2 + 1));
}

/* Where the indentation would crowd out the name, the depth is written as a number instead. */
static size_t add_indent(struct buffer *out, const struct table *table, uint32_t depth,
                         size_t width)
{
    size_t wanted = indent_width(table, depth);
    size_t room = width - MIN(width, MAX(width / 3, (size_t)LEAST_NAME_WIDTH));
    room = MAX(room, width / 3);
    struct quantity_text number = quantity_count(depth);
    if (wanted <= room || room < strlen(number.text) + 2)
        add_spaces(out, MIN(wanted, room));
    else
        buffer_format(out, "%*s> ", (int)room - 2, number.text);
    return MIN(wanted, room);
}

/* To the millisecond, unless the row's other time would then read the same. */
static void add_time(struct buffer *out, const struct table *table, const struct row *row,
                     size_t column, size_t width)
{
    int64_t ns = row->cells[column].integer, precision_ns = INT64_MAX;
    for (size_t i = 0; i < table->columns.count; i++)
        if (table->columns.items[i].kind == COLUMN_TIME && row->cells[i].type == CELL_INTEGER &&
            row->cells[i].integer != ns)
            precision_ns = MIN(precision_ns, llabs(row->cells[i].integer - ns));
    text_fit_start(out, quantity_time_to(ns, precision_ns).text, width);
}

void cell_format_in_row(struct buffer *out, const struct table *table, const struct row *row,
                        size_t column, size_t width)
{
    const struct column *kind = &table->columns.items[column];
    if (kind->flags & COLUMN_INDENTED) {
        size_t indent = add_indent(out, table, row->depth, width);
        width -= width == TEXT_ANY_WIDTH ? 0 : indent;
    }
    if (row->flags & ROW_ESTIMATED && !(kind->flags & COLUMN_EXACT) &&
        (kind->kind == COLUMN_SHARE || kind->kind == COLUMN_DURATION ||
         kind->kind == COLUMN_VALUE) &&
        cell_as_real(&row->cells[column]) > 0 && width) {
        buffer_add_byte(out, '~');
        width -= width != TEXT_ANY_WIDTH;
    }
    size_t begin = out->count;
    if (kind->kind == COLUMN_TIME && row->cells[column].type == CELL_INTEGER)
        add_time(out, table, row, column, width);
    else
        cell_format(out, kind, &row->cells[column], width);
    if (kind->kind == COLUMN_FUNCTION && row->flags & ROW_INLINED &&
        width - text_fit_width(buffer_text(out) + begin) >= strlen(inlined_mark))
        buffer_add_text(out, inlined_mark);
    size_t room = width - text_fit_width(buffer_text(out) + begin);
    if (kind->kind == COLUMN_FUNCTION && row->remark && room > LEAST_REMARK_WIDTH) {
        buffer_add_byte(out, ' ');
        text_fit_start(out, row->remark, room - 1);
    }
}

static void add_aligned(struct buffer *out, const struct column *column, const char *fitted,
                        size_t width)
{
    bool right = (column->kind >= COLUMN_COUNT && column->kind <= COLUMN_SHARE &&
                  column->kind != COLUMN_TIME) ||
                 column->kind == COLUMN_VALUE;
    size_t padding = width - MIN(width, text_fit_width(fitted));
    add_spaces(out, right ? padding : 0);
    buffer_add_text(out, fitted);
    add_spaces(out, right ? 0 : padding);
}

void cell_format_padded(struct buffer *out, const struct table *table, const struct row *row,
                        size_t column, size_t width)
{
    struct buffer text = {0};
    cell_format_in_row(&text, table, row, column, width);
    add_aligned(out, &table->columns.items[column], buffer_text(&text), width);
    buffer_free(&text);
}

void cell_format_title(struct buffer *out, const struct column *column, size_t width)
{
    struct buffer text = {0};
    if (column->title && column->kind != COLUMN_FLAG)
        text_fit_start(&text, column->title, width);
    add_aligned(out, column, buffer_text(&text), width);
    buffer_free(&text);
}
