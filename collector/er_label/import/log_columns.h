/* Finds a log's header, and from it the delimiter and what each column holds. */
#pragma once

#include "er_label/import/table_reader.h"

enum column_role {
    COLUMN_START,
    COLUMN_STOP,
    COLUMN_DURATION,
    COLUMN_LABEL,
    COLUMN_COMMENT,
    COLUMN_PID,
    COLUMN_TID,
    COLUMN_ROLES,
};

/* How well a heading fits its role. The best fit takes the role. */
enum column_fit { FIT_NONE, FIT_SYNONYM, FIT_QUALIFIED, FIT_EXACT };

struct log_column {
    enum column_fit fit;
    size_t place;
    size_t rival_count; /* of other columns that fit as well */
    int64_t unit_ns;    /* or 0 */
    bool utc;
    char heading[64];
};

struct log_columns {
    struct log_column of[COLUMN_ROLES];
    size_t count;
    size_t line;
};

/* Leaves `reader`, which begins zeroed, just after the header. */
bool log_columns_find(struct log_columns *columns, const char *text, struct table_reader *reader,
                      struct error *error);
/* Whether the reader's row is the header again, as in files that were joined. */
bool log_columns_repeat(const struct log_columns *columns, const struct table_reader *reader);
