/* Splits text into rows and cells, with the quoting of RFC 4180. */
#pragma once

#include "base/buffer.h"

enum { TABLE_MAX_COLUMNS = 16384 };

/* Begin with `next`, `next_line` and `delimiter`. The text is terminated and its lines end in \n.
 * A space as the delimiter stands for any run of blanks. */
struct table_reader {
    const char *next;
    size_t next_line;
    char delimiter;
    size_t line; /* on which the current row begins */
    struct buffer text;
    ARRAY(size_t) cells; /* where each begins in `text`; empty ones at the end are dropped */
};

/* Reads the row at `next`. A blank one has no cells. */
bool table_reader_next(struct table_reader *reader, struct error *error);
/* Without quotes or surrounding blanks; "" beyond the row's end. Valid until the next row. */
const char *table_reader_cell(const struct table_reader *reader, size_t column);
void table_reader_free(struct table_reader *reader);
