#include "er_label/import/table_reader.h"

#include <string.h>

#define NO_BREAK_SPACE "\xc2\xa0"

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
    const char *start = reader->next;
    while (!ends_cell(*reader->next, reader->delimiter))
        reader->next++;
    buffer_add(&reader->text, start, (size_t)(reader->next - start));
}

static bool take_quoted(struct table_reader *reader, struct error *error)
{
    size_t start = reader->text.count;
    size_t newlines = 0;
    const char *next = after_blanks(reader->next + 1, reader->delimiter);
    for (; *next && (*next != '"' || next[1] == '"'); next++) {
        next += *next == '"';
        newlines += *next == '\n';
        buffer_add_byte(&reader->text, (unsigned char)*next);
    }
    const char *after = *next ? next + 1 : next;
    if (reader->delimiter != ' ')
        after = after_blanks(after, reader->delimiter);
    if (*next && ends_cell(*after, reader->delimiter)) {
        reader->next = after;
        reader->next_line += newlines;
        return true;
    }
    if (!*next || newlines)
        return error_set(error, "a quotation mark opens a cell and none closes it; "
                                "remove it, or quote the cell and double the marks inside");
    /* Quotation marks in a file that does not quote, as in: "GET /" failed */
    reader->text.count = start;
    take_plain(reader);
    return true;
}

static bool take_cell(struct table_reader *reader, struct error *error)
{
    size_t start = reader->text.count;
    reader->next = after_blanks(reader->next, reader->delimiter);
    /* ="007" is how a spreadsheet is told to leave a number alone. */
    reader->next += reader->next[0] == '=' && reader->next[1] == '"';
    if (*reader->next != '"')
        take_plain(reader);
    else if (!take_quoted(reader, error))
        return false;
    trim_end(&reader->text, start);
    buffer_add_byte(&reader->text, '\0');
    array_push(&reader->cells, start);
    return true;
}

bool table_reader_next(struct table_reader *reader, struct error *error)
{
    reader->line = reader->next_line++;
    reader->text.count = reader->cells.count = 0;
    for (bool more = true; more; reader->next += *reader->next != '\0') {
        if (reader->cells.count == TABLE_MAX_COLUMNS)
            return error_set(error, "the row has more than %d cells; remove the needless columns",
                             TABLE_MAX_COLUMNS);
        if (!take_cell(reader, error))
            return false;
        more = *reader->next && *reader->next != '\n';
    }
    while (reader->cells.count && !*table_reader_cell(reader, reader->cells.count - 1))
        reader->cells.count--;
    return true;
}

const char *table_reader_cell(const struct table_reader *reader, size_t column)
{
    return column < reader->cells.count ? reader->text.items + reader->cells.items[column] : "";
}

void table_reader_free(struct table_reader *reader)
{
    buffer_free(&reader->text);
    array_free(&reader->cells);
}
