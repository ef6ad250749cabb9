/* CSV as in RFC 4180, with lines that end in a bare newline. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "output/report.h"

/* Newlines and tabs are data here; other controls are spelled out, as CSV reaches terminals too. */
static void add_harmless(struct buffer *out, const char *text)
{
    while (*text) {
        size_t length = strcspn(text, "\n\t");
        char *run = memory_substring(text, length);
        text_add_printable(out, run);
        free(run);
        text += length;
        if (*text)
            buffer_add_byte(out, (unsigned char)*text++);
    }
}

/* A leading apostrophe makes a spreadsheet take a field as text. */
static void add_field(struct buffer *line, const char *text)
{
    struct buffer harmless = {0};
    char first = text[strspn(text, " \t\n")];
    if (first && strchr("=+-@", first))
        buffer_add_byte(&harmless, '\'');
    add_harmless(&harmless, text);
    const char *quote = strpbrk(buffer_text(&harmless), ",;\"\n\t") ? "\"" : "";
    buffer_add_text(line, quote);
    array_each (byte, &harmless) {
        if (*byte == '"')
            buffer_add_byte(line, '"');
        buffer_add_byte(line, (unsigned char)*byte);
    }
    buffer_add_text(line, quote);
    buffer_free(&harmless);
}

static void add_list(struct buffer *line, const struct cell *cell)
{
    struct buffer text = {0};
    for (size_t i = 0; i < cell->count; i++) {
        if (i)
            buffer_add_byte(&text, cell->type == CELL_NAMES ? ';' : ' ');
        if (cell->type == CELL_NAMES)
            buffer_add_text(&text, cell->names[i]);
        else if (cell->type == CELL_COUNTS)
            buffer_format(&text, "%" PRIu64, cell->counts[i]);
        else
            buffer_format(&text, "%" PRId64 "..", cell->intervals[i].start_ns);
        if (cell->type == CELL_INTERVALS && cell->intervals[i].stop_ns != LABEL_OPEN)
            buffer_format(&text, "%" PRId64, cell->intervals[i].stop_ns);
    }
    add_field(line, buffer_text(&text));
    buffer_free(&text);
}

static void add_record(struct buffer *line, const struct cell *cell)
{
    struct buffer text = {0};
    for (const struct table_fact *member = cell->members; member < cell->members + cell->count;
         member++) {
        const char *gap = text.count ? ";" : "";
        if (member->cell.type == CELL_INTEGER)
            buffer_format(&text, "%s%s=%" PRId64, gap, member->column.key, member->cell.integer);
        else if (member->cell.type == CELL_TEXT)
            buffer_format(&text, "%s%s=%s", gap, member->column.key, member->cell.text);
    }
    add_field(line, buffer_text(&text));
    buffer_free(&text);
}

static void add_cell(struct buffer *line, const struct cell *cell)
{
    if (cell->type == CELL_INTEGER)
        buffer_format(line, "%" PRId64, cell->integer);
    else if (cell->type == CELL_REAL && isfinite(cell->real))
        buffer_format(line, "%.17g", cell->real);
    else if (cell->type == CELL_FLAG)
        buffer_add_text(line, cell->integer ? "true" : "false");
    else if (cell->type == CELL_TEXT)
        add_field(line, cell->text);
    else if (cell->type == CELL_RECORD)
        add_record(line, cell);
    else if (cell->type > CELL_TEXT)
        add_list(line, cell);
}

/* With `row` NULL, the header. */
static void print_line(const struct table *table, const struct row *row, bool has_estimates,
                       FILE *out)
{
    struct buffer line = {0};
    const char *separator = "";
    for (size_t i = 0; i < table->columns.count; i++) {
        if (!column_is_for_machines(&table->columns.items[i]))
            continue;
        buffer_add_text(&line, separator);
        separator = ",";
        if (row)
            add_cell(&line, &row->cells[i]);
        else
            buffer_add_text(&line, table->columns.items[i].key);
    }
    if (has_estimates)
        buffer_add_text(&line, !row                         ? ",estimated"
                               : row->flags & ROW_ESTIMATED ? ",true"
                                                            : ",false");
    fprintf(out, "%s\n", buffer_text(&line));
    buffer_free(&line);
}

void report_print_csv(const struct report *report, FILE *out)
{
    bool has_estimates = table_has_estimates(report->table);
    print_line(report->table, NULL, has_estimates, out);
    array_each (row, &report->table->rows)
        if (!(row->flags & ROW_FOR_PEOPLE) && !ferror(out))
            print_line(report->table, row, has_estimates, out);
}
