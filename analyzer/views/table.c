#include "views/table.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/hash_index.h"
#include "base/suggestion.h"

enum { CHUNK_BYTES = 64 << 10 };

/* A chain of chunks, newest first. */
struct table_memory {
    struct table_memory *older;
    size_t used_bytes, size_bytes;
    uint64_t bytes[];
};

static void *allocate(struct table *table, size_t bytes)
{
    bytes = roundup(bytes, sizeof(uint64_t));
    struct table_memory *chunk = table->memory;
    if (!chunk || chunk->size_bytes - chunk->used_bytes < bytes) {
        size_t size_bytes = MAX(bytes, (size_t)CHUNK_BYTES);
        chunk = memory_zeroed(1, sizeof *chunk + size_bytes);
        chunk->older = table->memory;
        chunk->size_bytes = size_bytes;
        table->memory = chunk;
    }
    chunk->used_bytes += bytes;
    return (char *)chunk->bytes + chunk->used_bytes - bytes;
}

void table_free(struct table *table)
{
    array_each (part, &table->parts) {
        table_free(*part);
        free(*part);
    }
    while (table->memory) {
        struct table_memory *older = table->memory->older;
        free(table->memory);
        table->memory = older;
    }
    array_free(&table->parts);
    array_free(&table->notes);
    array_free(&table->facts);
    array_free(&table->columns);
    array_free(&table->rows);
    *table = (struct table){0};
}

void table_set_columns(struct table *table, const struct column *columns, size_t count)
{
    table->columns.count = 0;
    for (size_t i = 0; i < count; i++)
        array_push(&table->columns, columns[i]);
}

struct row *table_add_row(struct table *table, uint64_t id)
{
    struct row row = row_about_nothing();
    row.id = id;
    row.cells = allocate(table, table->columns.count * sizeof *row.cells);
    array_push(&table->rows, row);
    return array_last(&table->rows);
}

struct table *table_add_part(struct table *table, const char *key, const char *title)
{
    struct table *part = memory_zeroed(1, sizeof *part);
    part->key = key;
    part->title = title;
    array_push(&table->parts, part);
    return part;
}

static const char *format_list(struct table *table, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    size_t bytes = (size_t)MAX(length, 0) + 1;
    char *text = allocate(table, bytes);
    vsnprintf(text, bytes, format, arguments);
    return text;
}

void table_add_note(struct table *table, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    array_push(&table->notes, format_list(table, format, arguments));
    va_end(arguments);
}

void table_add_fact(struct table *table, struct column column, struct cell cell)
{
    array_push(&table->facts, (struct table_fact){column, cell});
}

void table_add_facts(struct table *table, const struct table_fact *facts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        array_push(&table->facts, facts[i]);
}

const void *table_keep(struct table *table, const void *bytes, size_t length)
{
    void *copy = allocate(table, length);
    return length ? memcpy(copy, bytes, length) : copy;
}

const char *table_keep_text(struct table *table, const char *text)
{
    return text ? table_keep(table, text, strlen(text) + 1) : NULL;
}

const char *table_format(struct table *table, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = format_list(table, format, arguments);
    va_end(arguments);
    return text;
}

bool table_find_column(const struct table *table, const char *name, size_t *column,
                       struct error *error)
{
    struct suggestion suggestion = {.typed = name};
    for (int by_title = 0; by_title < 2; by_title++) {
        for (size_t i = 0; i < table->columns.count; i++) {
            const struct column *candidate = &table->columns.items[i];
            const char *known = by_title ? candidate->title : candidate->key;
            if (!known || !*known || candidate->flags & COLUMN_ABSENT)
                continue;
            *column = i;
            if (strcmp(known, name) == 0)
                return true;
            suggestion_offer(&suggestion, known);
        }
    }
    error_malformed(error, "no column \"%.80s\" among", name);
    array_each (candidate, &table->columns)
        if (column_is_for_machines(candidate))
            error_append(error, " %s", candidate->key);
    return suggestion_append(&suggestion, error);
}

bool table_has_estimates(const struct table *table)
{
    array_each (row, &table->rows)
        if (row->flags & ROW_ESTIMATED)
            return true;
    return false;
}

void table_limit(struct table *table, size_t row_count)
{
    size_t end = 0;
    size_t counted = 0;
    for (size_t i = 0; i < table->rows.count; i++) {
        const struct row *row = &table->rows.items[i];
        bool counts = !(row->flags & ROW_FOR_PEOPLE);
        counted += counts;
        if (counted <= row_count)
            end = i + 1;
        else
            table->rows_left_out += counts;
    }
    table->rows.count = end;
}
