/* Splits a log's text into records with named fields. There is one reader for each syntax, and none
 * knows what a field means. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/string_pool.h"

enum log_syntax { SYNTAX_TABLE, SYNTAX_JSON, SYNTAX_PATTERN, SYNTAX_COUNT };

struct log_layout {
    enum log_syntax syntax;
    /* JSON: the dotted path from each value to its records, through any arrays; or NULL. */
    const char *records;
    /* Pattern: a PCRE2 expression whose named groups are the fields. */
    const char *pattern;
    bool multiline;  /* the pattern is anchored to a line's start, and may take further lines */
    bool headerless; /* a table's fields are known by their numbers alone */
};

/* A place where the records might begin is offered to `fits`, which looks at the reader's names. */
struct log_trial {
    bool (*fits)(struct log_trial *trial);
    bool thorough; /* a pattern is tried on every line, and not only on the last ones */
};

enum log_reading { READ_RECORD, READ_END, READ_FAILED };

struct log_reader {
    const struct log_reader_methods *methods;
    struct log_layout layout;
    const char *text, *end; /* borrowed; terminated, and every line ends in \n */
    const char *next;
    size_t next_line;
    size_t line;               /* on which the current record begins */
    size_t skipped_count;      /* lines that held no record */
    struct error damage;       /* about the first of those that was meant to, if its kind is set */
    ARRAY(const char *) names; /* of the fields, by place */
    struct string_pool name_pool;
    size_t width;   /* tables: the cells in the current row */
    char delimiter; /* tables: a space stands for any run of blanks */
};

struct log_reader_methods {
    /* READ_RECORD if a place fits; `next` then gives the first record. */
    enum log_reading (*seek)(struct log_reader *reader, struct log_trial *trial,
                             struct error *error);
    enum log_reading (*next)(struct log_reader *reader, struct error *error);
    /* "" if the record lacks it. Valid until the next record. */
    const char *(*value)(struct log_reader *reader, size_t place);
    void (*destroy)(struct log_reader *reader);
};

struct log_reader *table_reader_create(void);
struct log_reader *json_reader_create(void);
struct log_reader *pattern_reader_create(void);

/* Whether the expression matches at the start of the text. */
bool pattern_reader_begins_with(const struct log_reader *reader, const char *pattern);

static inline void log_reader_add_name(struct log_reader *reader, const char *name)
{
    array_push(&reader->names, string_pool_keep(&reader->name_pool, name));
}
