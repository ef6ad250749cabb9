/* Changes an experiment's labels. Each edit is one journal record: stored whole or, on failure,
 * not at all. Any number of editors may work at once; a label_reader sees an edit at its next
 * refresh. Names are matched without regard to case. */
#pragma once

#include "experiment/experiment.h"
#include "experiment/labels/label_command.h"

/* Touches no file until the first edit. The experiment must outlive the editor. One that is
 * `undoable` follows the whole journal; any other adds to it at a cost that does not grow. */
struct label_editor *label_editor_create(const struct experiment *experiment, bool undoable);
void label_editor_destroy(struct label_editor *editor);

/* Markers and comments. A marker that is ignored gives a warning. */
bool label_editor_mark(struct label_editor *editor, const struct label_command *command,
                       struct error *error);
/* Stops the label now if its keyless start is open, and otherwise starts it. */
bool label_editor_toggle(struct label_editor *editor, const char *name, bool *started,
                         struct error *error);

struct label_addition {
    const char *name;
    const char *comment; /* or NULL */
    struct label_time start;
    struct label_time stop;
    int32_t pid; /* 0, or the one process that it covers */
    int32_t tid;
    bool comment_only;     /* it has no interval */
    const char *text;      /* or NULL */
    int64_t resolution_ns; /* see struct label */
};

/* Whole intervals, which bypass pairing. A reversed one is ERROR_MALFORMED; what lies before time
 * zero is cut off with a warning. A comment that the additions repeat for a label is added once. */
bool label_editor_add(struct label_editor *editor, const struct label_addition *additions,
                      size_t count, struct error *error);

struct import_counts {
    size_t added;
    size_t known; /* were stored by an earlier import of the same log */
};

/* The same for the rows of a log, whose times count from zero. Intervals and comments that are
 * stored already are not added again, for which the whole journal is read. */
bool label_editor_import(struct label_editor *editor, const struct label_addition *additions,
                         size_t count, struct import_counts *counts, struct error *error);

bool label_editor_delete(struct label_editor *editor, const char *name, struct error *error);
/* Fails if another label has the new name. */
bool label_editor_rename(struct label_editor *editor, const char *name, const char *new_name,
                         struct error *error);
/* Replaces the comment of an existing label; "" clears it. */
bool label_editor_set_comment(struct label_editor *editor, const char *name, const char *comment,
                              struct error *error);

/* `id` is that of the label_interval that the user saw. These fail if it has been deleted. */
bool label_editor_delete_interval(struct label_editor *editor, uint64_t id, struct error *error);
/* A stop of `{LABEL_OPEN}` moves the start alone, and so leaves an open interval open. */
bool label_editor_adjust(struct label_editor *editor, uint64_t id, struct label_time start,
                         struct label_time stop, struct error *error);

struct label_warnings {
    ARRAY_OF(char *); /* one line each; they may hold outside text */
};

/* Those of the last edit, valid until the next. */
const struct label_warnings *label_editor_warnings(const struct label_editor *editor);

/* Hands over what it takes to undo the last edit; NULL if that failed or changed nothing. */
struct label_undo *label_editor_take_undo(struct label_editor *editor);
void label_undo_destroy(struct label_undo *undo);
/* Takes the edit back and turns `undo` into its opposite, so the same call is also redo.
 * What others did meanwhile stays; a part that they have overtaken is left, with a warning. */
bool label_editor_revert(struct label_editor *editor, struct label_undo *undo, struct error *error);
