/* The journal's file, open and locked for adding one record. */
#pragma once

#include "base/buffer.h"
#include "experiment/experiment.h"
#include "experiment/labels/journal_lock.h"

struct journal_file {
    const struct experiment *experiment;
    int fd;
    struct journal_lock lock;
    int64_t size_bytes;
    uint64_t stamp;        /* differs after any change to the file */
    bool torn;             /* its last line is unfinished */
    int64_t record_offset; /* of the record that was appended */
};

/* Whether or not it succeeds, journal_file_close must follow. */
bool journal_file_open(struct journal_file *file, const struct experiment *experiment,
                       struct error *error);
void journal_file_close(struct journal_file *file);
/* `record` is finished. One that could not be written whole has no effect. */
bool journal_file_append(struct journal_file *file, const struct buffer *record,
                         struct error *error);

/* Opens a regular file of the experiment, never through a link and, for writing, never one that has
 * a second name. What root creates goes to the folder's owner. Gives -1 and errno on failure. */
int journal_file_open_inside(const struct experiment *experiment, const char *name, int flags);
/* Sets "cannot ACTION EXPERIMENT" with the cause and remedy of `code`. Returns false. */
bool journal_file_explain(const struct experiment *experiment, const char *action, int code,
                          struct error *error);
