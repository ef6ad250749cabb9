/* Turns the text of stacks into records for one stream writer, each distinct text once. */
#pragma once

#include "base/string_pool.h"
#include "experiment/stream_writer.h"

/* Begin with the first two members set. */
struct stack_table {
    struct stream_writer *writer;
    char *default_object;
    struct string_pool texts;
    struct string_pool names;
    ARRAY(struct stack_record) stacks; /* by text */
};

void stack_table_free(struct stack_table *table);

/* An index into `stacks`, or NO_ID with an error. */
uint32_t stack_table_add(struct stack_table *table, const char *text, struct error *error);
