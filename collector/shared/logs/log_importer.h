/* The state of one import, for the files that carry it out: log_import.c recognises the format,
 * log_rows.c reads each record's interval, and log_placing.c settles what only the rows as a whole
 * can tell. */
#pragma once

#include "base/quantity.h"
#include "logs/log_fields.h"
#include "logs/log_import.h"

struct log_importer {
    struct log_import *log;
    const struct log_settings *settings;
    struct log_clock clock; /* its zero takes the shift into account */
    struct progress *progress;
    struct error *error;
    int64_t file_wall_ns; /* when it was last written, or 0 for a pipe */
    bool unterminated;    /* its last line has no newline */

    const struct log_format *format;
    struct log_reader *reader;
    struct log_fields fields;

    /* What the rows were like. One with a ROLE_TIME is held as if that were its start. */
    size_t first_line;
    int64_t step_ns; /* the finest in which a time was written */
    bool any_absolute, any_local;
    size_t unitless_line;    /* the first whose duration has no unit and nothing to check it by */
    ARRAY(int64_t) dates_ns; /* ROLE_DATE of each row */
};

bool log_rows_read(struct log_importer *importer);
/* Decides units, ends, zero and resolution, and checks that the log meets the recording. */
bool log_placing_settle(struct log_importer *importer);

/* Keeps a time where sums of two cannot overflow. */
static inline int64_t log_clamp_ns(int64_t ns)
{
    return MAX(-QUANTITY_MAX_NS, MIN(ns, QUANTITY_MAX_NS));
}

/* What was taken off a time to put it on the experiment's clock. */
static inline int64_t log_written_zero_ns(const struct log_importer *importer, bool absolute)
{
    return absolute ? importer->clock.zero_wall_ns : -importer->settings->shift_ns;
}

#define log_import_warn(log, ...) array_push(&(log)->warnings, memory_format(__VA_ARGS__))
