/* Text for people: a header that owns up to the data's limits, then aligned columns. */
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/quantity.h"
#include "base/text.h"
#include "output/report.h"
#include "views/cell_format.h"
#include "views/table_layout.h"
#include "views/text_fit.h"

enum {
    NARROWEST = 20,
    WIDEST = 10000,
    ROWS_ON_A_TERMINAL = 30,
    /* With no limit on width, a longer cell pushes its neighbours rather than widen every row. */
    WIDEST_PADDING = 72,
};

#define PLAIN ""
#define BOLD "1"
#define FAINT "2"
#define RED "31"
#define YELLOW "33"
#define BLUE "34"
#define CYAN "36"

struct printer {
    FILE *out;
    struct text_style style;
};

struct text_style text_style_for(FILE *out)
{
    struct text_style style = {TEXT_ANY_WIDTH, SIZE_MAX, text_wants_colour(out)};
    struct winsize size = {0};
    if (isatty(fileno(out))) {
        ioctl(fileno(out), TIOCGWINSZ, &size);
        style.width = size.ws_col ? MAX(size.ws_col, NARROWEST) : 80;
        style.most_rows = (size_t)MAX(ROWS_ON_A_TERMINAL, size.ws_row - 10);
    }
    const char *columns = getenv("COLUMNS");
    struct error ignored;
    int64_t width;
    if (columns && quantity_parse_integer(columns, NARROWEST, WIDEST, &width, &ignored))
        style.width = (size_t)width;
    return style;
}

static void add_coloured(const struct printer *printer, struct buffer *line, const char *colour,
                         const char *text, size_t length)
{
    bool coloured = printer->style.colour && *colour && length;
    if (coloured)
        buffer_format(line, "\033[%sm", colour);
    buffer_add(line, text, length);
    if (coloured)
        buffer_add_text(line, "\033[m");
}

static void print_paragraph(const struct printer *printer, const char *colour, const char *lead,
                            const char *text)
{
    char *whole = memory_format("%s%s", lead, text);
    struct buffer wrapped = {0}, line = {0};
    text_fit_wrap(&wrapped, whole, printer->style.width, strlen(lead));
    add_coloured(printer, &line, colour, wrapped.items, wrapped.count - 1);
    fprintf(printer->out, "%s\n", buffer_text(&line));
    buffer_free(&line);
    buffer_free(&wrapped);
    free(whole);
}

static void add_extent(struct buffer *out, const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    if (profile->recording)
        buffer_add_text(out, "live, ");
    if (!(profile->traits & STREAM_TIMELESS))
        buffer_format(
            out, "%s, ",
            profile->duration_ns < 60 * NS_PER_SECOND
                ? quantity_duration(profile->duration_ns).text
                : quantity_time(profile->duration_ns / NS_PER_SECOND * NS_PER_SECOND).text);
    if (*selection->filter)
        buffer_format(out, "%s of ", quantity_count((int64_t)selection->cpu.count).text);
    uint64_t total = profile->metrics.items[selection->metric].total_samples;
    buffer_format(out, "%s sample%s", quantity_count((int64_t)total).text, total == 1 ? "" : "s");
}

static void print_header(const struct printer *printer, const struct report *report)
{
    const struct profile *profile = report->selection->profile;
    struct buffer extent = {0}, title = {0};
    add_extent(&extent, selection_of_metric(report->selection, report->metric));
    buffer_format(&title, "%s  ", profile->path);
    size_t taken = title.count + extent.count + 2;
    size_t room =
        MIN(printer->style.width - MIN(taken, printer->style.width), (size_t)WIDEST_PADDING);
    if (*profile->command && room > 8) {
        text_fit_start(&title, profile->command, room);
        buffer_add_text(&title, "  ");
    }
    buffer_add_text(&title, buffer_text(&extent));
    print_paragraph(printer, BOLD, "", buffer_text(&title));
    if (*report->selection->filter)
        print_paragraph(printer, PLAIN, "filter: ", report->selection->filter);
    array_each (caveat, report->caveats)
        print_paragraph(printer, caveat->grave ? YELLOW : FAINT, "note: ", caveat->text);
    buffer_free(&title);
    buffer_free(&extent);
}

static const char *cell_colour(const struct column *column, const struct row *row, size_t index)
{
    const struct cell *cell = &row->cells[index];
    if (row->flags & ROW_FAINT)
        return FAINT;
    if (column->kind == COLUMN_CHANGE && cell->type == CELL_INTEGER && cell->integer)
        return cell->integer > 0 ? RED : BLUE;
    if (column->kind == COLUMN_BAR || column->kind == COLUMN_HISTOGRAM)
        return cell->type == CELL_REAL && cell->real < 0 ? BLUE : CYAN;
    return row->flags & ROW_FOCUS ? BOLD : PLAIN;
}

static void add_cell(const struct printer *printer, struct buffer *text, const struct table *table,
                     const struct row *row, size_t index, size_t width)
{
    if (printer->style.width != TEXT_ANY_WIDTH || width < WIDEST_PADDING) {
        cell_format_padded(text, table, row, index, width);
        return;
    }
    cell_format_in_row(text, table, row, index, TEXT_ANY_WIDTH);
    buffer_format(text, "%*s", (int)(width - MIN(width, text_fit_width(buffer_text(text)))), "");
}

/* With `row` NULL, the titles. Spaces are owed until text follows them, so none trail. */
static void print_line(const struct printer *printer, const struct table *table,
                       const struct row *row, const size_t *widths)
{
    struct buffer line = {0}, text = {0};
    size_t owed = 0;
    for (size_t i = 0; i < table->columns.count; i++) {
        const struct column *column = &table->columns.items[i];
        if (!widths[i])
            continue;
        text.count = 0;
        if (row)
            add_cell(printer, &text, table, row, i, widths[i]);
        else
            cell_format_title(&text, column, widths[i]);
        size_t length = text.count;
        while (length && text.items[length - 1] == ' ')
            length--;
        if (length) {
            buffer_format(&line, "%*s", (int)owed, "");
            add_coloured(printer, &line, row ? cell_colour(column, row, i) : BOLD, text.items,
                         length);
            owed = 0;
        }
        owed += text.count - length + TABLE_COLUMN_GAP;
    }
    if (row || line.count)
        fprintf(printer->out, "%s\n", buffer_text(&line));
    buffer_free(&text);
    buffer_free(&line);
}

static void print_rows(const struct printer *printer, const struct table *table)
{
    size_t main_count = table->rows.count - table->lesser_row_count;
    size_t count = table->fixed_order ? main_count : MIN(main_count, printer->style.most_rows);
    size_t *widths = memory_zeroed(table->columns.count, sizeof *widths);
    table_layout(table, count, printer->style.width, widths);
    for (size_t i = 0; printer->style.width == TEXT_ANY_WIDTH && i < table->columns.count; i++)
        widths[i] = MIN(widths[i], (size_t)WIDEST_PADDING);
    print_line(printer, table, NULL, widths);
    for (size_t i = 0; i < count && !ferror(printer->out); i++)
        print_line(printer, table, &table->rows.items[i], widths);
    free(widths);

    size_t more = table->rows.count - count + table->rows_left_out;
    if (more && more == table->lesser_row_count)
        print_paragraph(printer, FAINT, "", table->lesser_rows_summary);
    else if (more)
        print_paragraph(printer, FAINT, quantity_count((int64_t)more).text,
                        " more; --limit 0 lists them all.");
}

static void print_facts(const struct printer *printer, const struct table *table)
{
    struct buffer text = {0};
    array_each (fact, &table->facts) {
        if (!fact->column.title || !column_is_for_people(&fact->column) ||
            fact->cell.type == CELL_NULL)
            continue;
        text.count = 0;
        buffer_format(&text, "%s: ", fact->column.title);
        cell_format(&text, &fact->column, &fact->cell, TEXT_ANY_WIDTH);
        print_paragraph(printer, PLAIN, "", buffer_text(&text));
    }
    buffer_free(&text);
}

static void print_notes(const struct printer *printer, const struct table *table)
{
    array_each (note, &table->notes)
        print_paragraph(printer, YELLOW, "note: ", *note);
}

static void print_parts(const struct printer *printer, const struct table *table, bool leading)
{
    array_each (entry, &table->parts) {
        const struct table *part = *entry;
        if (part->leads != leading || !part->title || (!part->rows.count && !part->if_empty))
            continue;
        fputc('\n', printer->out);
        print_paragraph(printer, BOLD, "", part->title);
        if (part->headline)
            print_paragraph(printer, PLAIN, "", part->headline);
        print_facts(printer, part);
        if (part->rows.count)
            print_rows(printer, part);
        else
            print_paragraph(printer, PLAIN, "", part->if_empty);
        print_notes(printer, part);
    }
}

void report_print_text(const struct report *report, struct text_style style, FILE *out)
{
    const struct printer printer = {out, style};
    const struct table *table = report->table;
    print_header(&printer, report);
    print_notes(&printer, table);
    if (table->headline) {
        fputc('\n', out);
        print_paragraph(&printer, PLAIN, "", table->headline);
    }
    print_facts(&printer, table);
    print_parts(&printer, table, true);
    if (table->rows.count || *table->if_empty)
        fputc('\n', out);
    if (table->rows.count)
        print_rows(&printer, table);
    else if (*table->if_empty)
        print_paragraph(&printer, PLAIN, "", table->if_empty);
    print_parts(&printer, table, false);
}
