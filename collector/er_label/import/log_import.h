/* Reads a table of intervals, such as a load tester's log, from untrusted bytes. */
#pragma once

#include "base/progress.h"
#include "base/string_pool.h"
#include "er_label/import/log_time.h"
#include "experiment/labels/label_editor.h"

enum { LOG_MAX_BYTES = 256 << 20 };

struct log_options {
    const char *name;    /* the label of every row, or NULL for that in its `label` column */
    const char *comment; /* for each label, or NULL */
    enum decimal_mark decimal;
    struct log_clock clock;
    struct progress *progress; /* or NULL */
};

/* Begin zeroed. */
struct log_import {
    ARRAY(struct label_addition) additions; /* their strings are in `texts` */
    size_t row_count;
    struct label_warnings warnings;
    struct string_pool texts;
};

/* Stops at the first row that is wrong or ambiguous, and names its line. */
bool log_import_parse(struct log_import *log, const char *bytes, size_t length,
                      const struct log_options *options, struct error *error);
void log_import_free(struct log_import *log);
