/* Turns a log, such as a load tester's or a server's, into the intervals of labels. Its bytes are
 * untrusted. Whatever is wrong or ambiguous is refused with its line, and nothing is then stored.
 */
#pragma once

#include "base/progress.h"
#include "base/string_pool.h"
#include "experiment/labels/label_editor.h"
#include "logs/log_settings.h"
#include "logs/log_time.h"

/* Begin zeroed. */
struct log_import {
    ARRAY(struct label_addition) additions; /* their strings are in `texts` */
    struct string_pool texts;
    struct buffer
        summary; /* one line: what was stored, what the file was taken for, and its fields */
    struct label_warnings warnings;
    bool pids_incidental; /* the log has them, but nobody asked for them */
};

/* Reads and stores the file at `path`, where `-` is standard input. The editor has further
 * warnings. `progress` may be NULL. */
bool log_import_file(struct log_import *log, const char *path, const struct log_settings *settings,
                     const struct experiment *experiment, struct label_editor *editor,
                     struct progress *progress, struct error *error);
/* The reading alone. */
bool log_import_read(struct log_import *log, int fd, const struct log_settings *settings,
                     struct log_clock clock, struct progress *progress, struct error *error);
void log_import_free(struct log_import *log);
