/* Tables: rows of cells between delimiters, with the quoting of RFC 4180. */
#include <stdio.h>
#include <string.h>

#include "logs/log_reader.h"

#define NO_BREAK_SPACE "\xc2\xa0"

enum { MAX_COLUMNS = 16384, MAX_TITLE_LINES = 100, MAX_TITLE_BYTES = 1 << 20 };

struct table_reader {
    struct log_reader base;
    char *head; /* the start of the text, so that an unclosed quote in a title costs little */
    struct buffer row;
    ARRAY(size_t) cells; /* where each begins in `row` */
};

static size_t blank_length(const char *text, char delimiter)
{
    if (*text == ' ' || (*text == '\t' && delimiter != '\t'))
        return 1;
    return text[0] == NO_BREAK_SPACE[0] && text[1] == NO_BREAK_SPACE[1] ? 2 : 0;
}

static const char *after_blanks(const char *text, char delimiter)
{
    for (size_t length; (length = blank_length(text, delimiter));)
        text += length;
    return text;
}

static bool ends_cell(char byte, char delimiter)
{
    return !byte || byte == '\n' || byte == delimiter || (delimiter == ' ' && byte == '\t');
}

static void trim_end(struct buffer *text, size_t start)
{
    while (text->count > start) {
        size_t last = text->count - 1;
        if (text->items[last] == ' ' || text->items[last] == '\t')
            text->count--;
        else if (last > start && memcmp(text->items + last - 1, NO_BREAK_SPACE, 2) == 0)
            text->count -= 2;
        else
            break;
    }
}

static void take_plain(struct table_reader *reader)
{
    const char *start = reader->base.next;
    while (!ends_cell(*reader->base.next, reader->base.delimiter))
        reader->base.next++;
    buffer_add(&reader->row, start, (size_t)(reader->base.next - start));
}

static bool take_quoted(struct table_reader *reader, struct error *error)
{
    size_t start = reader->row.count;
    size_t newlines = 0;
    const char *next = after_blanks(reader->base.next + 1, reader->base.delimiter);
    for (; *next && (*next != '"' || next[1] == '"'); next++) {
        next += *next == '"';
        newlines += *next == '\n';
        buffer_add_byte(&reader->row, (unsigned char)*next);
    }
    const char *after = *next ? next + 1 : next;
    if (reader->base.delimiter != ' ')
        after = after_blanks(after, reader->base.delimiter);
    if (*next && ends_cell(*after, reader->base.delimiter)) {
        reader->base.next = after;
        reader->base.next_line += newlines;
        return true;
    }
    if (!*next || newlines)
        return error_set(error, "a quotation mark opens a cell and none closes it; "
                                "remove it, or quote the cell and double the marks inside");
    /* Quotation marks in a file that does not quote, as in: "GET /" failed */
    reader->row.count = start;
    take_plain(reader);
    return true;
}

static bool take_cell(struct table_reader *reader, struct error *error)
{
    size_t start = reader->row.count;
    reader->base.next = after_blanks(reader->base.next, reader->base.delimiter);
    /* ="007" is how a spreadsheet is told to leave a number alone. */
    reader->base.next += reader->base.next[0] == '=' && reader->base.next[1] == '"';
    if (*reader->base.next != '"')
        take_plain(reader);
    else if (!take_quoted(reader, error))
        return false;
    trim_end(&reader->row, start);
    buffer_add_byte(&reader->row, '\0');
    array_push(&reader->cells, start);
    return true;
}

static const char *cell_value(struct log_reader *base, size_t place)
{
    const struct table_reader *reader = (struct table_reader *)base;
    return place < base->width ? reader->row.items + reader->cells.items[place] : "";
}

/* Empty cells at the end do not count, so a blank row has none. */
static bool take_row(struct table_reader *reader, struct error *error)
{
    struct log_reader *base = &reader->base;
    base->line = base->next_line++;
    reader->row.count = reader->cells.count = base->width = 0;
    for (bool more = true; more; base->next += *base->next != '\0') {
        if (reader->cells.count == MAX_COLUMNS)
            return error_set(error, "the row has more than %d cells; remove the needless columns",
                             MAX_COLUMNS);
        if (!take_cell(reader, error))
            return false;
        more = *base->next && *base->next != '\n';
    }
    base->width = reader->cells.count;
    while (base->width && !*cell_value(base, base->width - 1))
        base->width--;
    return true;
}

static enum log_reading next_row(struct log_reader *base, struct error *error)
{
    while (*base->next) {
        if (!take_row((struct table_reader *)base, error))
            return READ_FAILED;
        if (base->width)
            return READ_RECORD;
    }
    return READ_END;
}

static bool try_row(struct table_reader *reader, struct log_trial *trial, const char *row,
                    size_t line)
{
    struct log_reader *base = &reader->base;
    base->next = row;
    base->next_line = line;
    if (!take_row(reader, &(struct error){0}))
        return false;
    base->names.count = 0;
    for (size_t place = 0; place < base->width; place++) {
        char number[24];
        snprintf(number, sizeof number, "%zu", place + 1);
        log_reader_add_name(base, base->layout.headerless ? number : cell_value(base, place));
    }
    if (!trial->fits(trial))
        return false;
    if (base->layout.headerless) {
        base->next = row;
        base->next_line = line;
    }
    base->next = base->text + (base->next - reader->head);
    return true;
}

static bool search_lines(struct table_reader *reader, struct log_trial *trial,
                         const char *delimiters)
{
    const char *row = reader->head;
    size_t filled = 0;
    for (size_t line = 1; *row && filled <= MAX_TITLE_LINES && row - reader->head < MAX_TITLE_BYTES;
         line++) {
        const char *end = strchrnul(row, '\n');
        /* The keys of JSON would pass for headings. */
        bool is_json =
            !reader->base.layout.headerless && memmem(row, (size_t)(end - row), "\":", 2);
        for (const char *delimiter = delimiters; end > row && !is_json && *delimiter; delimiter++) {
            reader->base.delimiter = *delimiter;
            if (!try_row(reader, trial, row, line))
                continue;
            /* With no header to end it, a title cannot be told from a row that is damaged. */
            reader->base.skipped_count = reader->base.layout.headerless ? filled : 0;
            return true;
        }
        filled += end > row;
        row = end + (*end != '\0');
    }
    return false;
}

static enum log_reading seek_header(struct log_reader *base, struct log_trial *trial,
                                    struct error *error)
{
    (void)error;
    struct table_reader *reader = (struct table_reader *)base;
    if (!reader->head)
        reader->head =
            memory_substring(base->text, (size_t)MIN(base->end - base->text, 2 * MAX_TITLE_BYTES));
    /* In a row of numbers a comma may be decimal. Spaces come last, or a title such as "start and
     * stop times" would pass for the header. */
    return search_lines(reader, trial, base->layout.headerless ? "\t;|," : ",;\t|") ||
                   search_lines(reader, trial, " ")
               ? READ_RECORD
               : READ_END;
}

static void destroy(struct log_reader *base)
{
    struct table_reader *reader = (struct table_reader *)base;
    free(reader->head);
    buffer_free(&reader->row);
    array_free(&reader->cells);
    free(reader);
}

struct log_reader *table_reader_create(void)
{
    static const struct log_reader_methods methods = {seek_header, next_row, cell_value, destroy};
    struct table_reader *reader = memory_zeroed(1, sizeof *reader);
    reader->base.methods = &methods;
    return &reader->base;
}
