/* The course that every edit takes: lock the journal, read the clock, compose a record, append it.
 * For the files that implement label_editor.h. */
#pragma once

#include "experiment/coverage.h"
#include "experiment/labels/journal_follower.h"
#include "experiment/labels/journal_record.h"
#include "experiment/labels/label_editor.h"
#include "experiment/labels/open_index.h"

struct label_undo {
    struct label_changes changes; /* they point into the model of the editor that made them */
    uint32_t restarts;            /* the follower's count at the time */
};

struct label_editor {
    const struct experiment *experiment;
    bool undoable;
    struct journal_follower follower; /* behind the journal, unless an edit has asked for it */
    struct label_warnings warnings;
    struct label_undo undo; /* of the last edit */
};

struct label_edit {
    struct label_editor *editor;
    struct error *error;
    struct journal_file journal;
    struct open_index index;
    struct buffer record;
    int64_t now_ns;
    int64_t latest_ns;                /* of the times that the record holds */
    struct dropped_stretches dropped; /* read when first needed */
    bool dropped_known;
    size_t dropped_count; /* of the record's intervals that reach into one */
    struct dropped_stretch first_dropped;
};

/* Whether or not it succeeds, label_edit_end must follow. */
bool label_edit_begin(struct label_edit *edit, struct label_editor *editor, struct error *error);
/* Appends the record, if it has any step. */
bool label_edit_store(struct label_edit *edit);
/* Returns `stored`. */
bool label_edit_end(struct label_edit *edit, bool stored);

/* The labels as they stand now, or NULL on failure. */
struct label_model *label_edit_model(struct label_edit *edit);
/* The time from zero; it may be negative. */
int64_t label_edit_resolve(struct label_edit *edit, struct label_time time);
/* Resolves both ends into `step`. Fails if they are reversed. */
bool label_edit_resolve_interval(struct label_edit *edit, struct label_time start,
                                 struct label_time stop, struct journal_step *step);
/* Counts the interval towards a warning if --keep has dropped some of its time. */
void label_edit_check_kept(struct label_edit *edit, int64_t start_ns, int64_t stop_ns);
void label_edit_warn(struct label_edit *edit, const char *format, ...) PRINTF_LIKE(2, 3);

/* Adds a step to the record: `label_edit_add(edit, STEP_LABEL, .text = name)`. */
#define label_edit_add(edit, ...) \
    journal_record_add(&(edit)->record, (struct journal_step){__VA_ARGS__})
