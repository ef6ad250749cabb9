#include "experiment/labels/label_edit.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/quantity.h"
#include "base/search.h"

struct label_editor *label_editor_create(const struct experiment *experiment, bool undoable)
{
    struct label_editor *editor = memory_zeroed(1, sizeof *editor);
    editor->experiment = experiment;
    editor->undoable = undoable;
    return editor;
}

static void forget_last_edit(struct label_editor *editor)
{
    array_each (warning, &editor->warnings)
        free(*warning);
    array_free(&editor->warnings);
    array_free(&editor->undo.changes);
}

void label_editor_destroy(struct label_editor *editor)
{
    if (!editor)
        return;
    forget_last_edit(editor);
    label_model_free(&editor->follower.model);
    free(editor);
}

const struct label_warnings *label_editor_warnings(const struct label_editor *editor)
{
    return &editor->warnings;
}

void label_edit_warn(struct label_edit *edit, const char *format, ...)
{
    char warning[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(warning, sizeof warning, format, arguments);
    va_end(arguments);
    array_push(&edit->editor->warnings, memory_string(warning));
}

bool label_edit_begin(struct label_edit *edit, struct label_editor *editor, struct error *error)
{
    forget_last_edit(editor);
    *edit = (struct label_edit){.editor = editor, .error = error, .index.fd = -1};
    if (!journal_file_open(&edit->journal, editor->experiment, error))
        return false;
    int64_t now_ns = experiment_now_ns(editor->experiment);
    edit->now_ns = MAX(-QUANTITY_MAX_NS, MIN(now_ns, QUANTITY_MAX_NS));
    return true;
}

struct label_model *label_edit_model(struct label_edit *edit)
{
    if (journal_follower_read(&edit->editor->follower, edit->journal.fd))
        return &edit->editor->follower.model;
    journal_file_explain(edit->editor->experiment, "read the labels of", errno, edit->error);
    return NULL;
}

int64_t label_edit_resolve(struct label_edit *edit, struct label_time time)
{
    if (!time.from_now && time.ns == LABEL_OPEN)
        return LABEL_OPEN;
    int64_t ns = MIN(time.from_now ? edit->now_ns + time.ns : time.ns, QUANTITY_MAX_NS);
    edit->latest_ns = MAX(edit->latest_ns, ns);
    return ns;
}

bool label_edit_resolve_interval(struct label_edit *edit, struct label_time start,
                                 struct label_time stop, struct journal_step *step)
{
    step->start_ns = label_edit_resolve(edit, start);
    step->stop_ns = label_edit_resolve(edit, stop);
    if (step->stop_ns >= step->start_ns)
        return true;
    return error_malformed(edit->error,
                           "the interval from %s to %s is reversed; give its start first",
                           quantity_time(step->start_ns).text, quantity_time(step->stop_ns).text);
}

void label_edit_check_kept(struct label_edit *edit, int64_t start_ns, int64_t stop_ns)
{
    if (start_ns >= edit->now_ns)
        return;
    if (!edit->dropped_known)
        coverage_find_dropped(edit->editor->experiment, &edit->dropped);
    edit->dropped_known = true;
    const struct dropped_stretch *dropped = edit->dropped.items;
    size_t next = search_first(i, edit->dropped.count, dropped[i].stop_ns > start_ns);
    if (next < edit->dropped.count && dropped[next].start_ns < stop_ns && !edit->dropped_count++)
        edit->first_dropped = dropped[next];
}

/* Reads the record back to learn what it changed. It is stored even if this fails. */
static void watch_record(struct label_edit *edit)
{
    struct label_editor *editor = edit->editor;
    editor->follower.model.changes = &editor->undo.changes;
    editor->follower.model.watched_offset = edit->journal.record_offset;
    journal_follower_read(&editor->follower, edit->journal.fd);
    editor->follower.model.changes = NULL;
    editor->undo.restarts = editor->follower.restarts;
}

bool label_edit_store(struct label_edit *edit)
{
    if (!edit->record.count)
        return true;
    if (edit->editor->undoable && !label_edit_model(edit))
        return false;
    journal_record_finish(&edit->record);
    if (!journal_file_append(&edit->journal, &edit->record, edit->error))
        return false;
    if (edit->editor->undoable)
        watch_record(edit);
    return true;
}

static void warn_if_past_the_end(struct label_edit *edit)
{
    struct experiment_status status = experiment_status(edit->editor->experiment);
    if (status.ended && edit->latest_ns > status.duration_ns)
        label_edit_warn(edit, "%s is past the end of the experiment, at %s; it is kept",
                        quantity_time(edit->latest_ns).text,
                        quantity_time(status.duration_ns).text);
}

bool label_edit_end(struct label_edit *edit, bool stored)
{
    open_index_close(&edit->index);
    journal_file_close(&edit->journal);
    buffer_free(&edit->record);
    array_free(&edit->dropped);
    if (edit->dropped_count)
        label_edit_warn(edit,
                        "%s interval%s into time that --keep has already dropped, such as "
                        "%s to %s, and nothing is left to select there",
                        quantity_count((int64_t)edit->dropped_count).text,
                        edit->dropped_count == 1 ? " reaches" : "s reach",
                        quantity_time(edit->first_dropped.start_ns).text,
                        quantity_time(edit->first_dropped.stop_ns).text);
    if (!stored)
        forget_last_edit(edit->editor);
    else if (edit->latest_ns > 0)
        warn_if_past_the_end(edit);
    return stored;
}
