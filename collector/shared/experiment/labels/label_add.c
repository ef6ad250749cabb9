/* The edits that only add: markers, comments and whole intervals. They need the index of open
 * starts and not the journal, so their cost does not grow with it. Only an import reads it. */
#include <stdio.h>
#include <string.h>

#include "base/quantity.h"
#include "base/text.h"
#include "experiment/labels/label_edit.h"
#include "experiment/labels/label_repeats.h"

static bool rebuild_index(struct label_edit *edit)
{
    const struct label_model *model = label_edit_model(edit);
    if (model)
        open_index_build(&edit->index, &edit->journal, model);
    return model != NULL;
}

static int64_t open_start_in(const struct label_model *model, const char *name, const char *key)
{
    uint32_t item = label_model_find_open(model, label_model_find_label(model, name),
                                          string_pool_find(&model->texts, key));
    return item == NO_ID ? NOT_OPEN : model->items.items[item].interval.start_ns;
}

static bool find_open_start(struct label_edit *edit, const char *name, const char *key,
                            int64_t *start_ns)
{
    if (open_index_open(&edit->index, &edit->journal) &&
        open_index_get(&edit->index, name, key, start_ns))
        return true;
    if (!rebuild_index(edit))
        return false;
    *start_ns = open_start_in(&edit->editor->follower.model, name, key);
    return true;
}

static void warn_ignored(struct label_edit *edit, const struct label_command *command, bool stops,
                         int64_t ns, int64_t open_ns)
{
    struct buffer keyed = {0};
    if (command->key && *command->key) {
        char key[81];
        snprintf(key, sizeof key, "%s", command->key);
        buffer_add_text(&keyed, " with key \"");
        text_add_printable(&keyed, key);
        buffer_add_byte(&keyed, '"');
    }
    char cause[200];
    if (ns < 0)
        snprintf(cause, sizeof cause, "it falls before the experiment began");
    else if (open_ns == NOT_OPEN)
        snprintf(cause, sizeof cause, "no start is open");
    else if (stops)
        snprintf(cause, sizeof cause, "it is earlier than the start at %s, which stays open",
                 quantity_time(open_ns).text);
    else
        snprintf(cause, sizeof cause,
                 "the start at %s is still open; intervals that overlap each need a key (-k)",
                 quantity_time(open_ns).text);
    label_edit_warn(edit, "the %s of %.200s%s at %s is ignored: %s", stops ? "stop" : "start",
                    command->name, buffer_text(&keyed), quantity_time(ns).text, cause);
    buffer_free(&keyed);
}

/* Follows the pairing that readers will do, and returns the start that is open afterwards. */
static int64_t add_marker(struct label_edit *edit, const struct label_command *command,
                          const struct label_marker *marker, int64_t open_ns)
{
    int64_t latest_ns = edit->latest_ns;
    int64_t ns = label_edit_resolve(edit, marker->time);
    if (ns >= 0)
        label_edit_add(edit, marker->stops ? STEP_STOP : STEP_START, .start_ns = ns, .stop_ns = ns,
                       .text = command->key);
    if (marker->stops && open_ns != NOT_OPEN && ns >= open_ns)
        return NOT_OPEN;
    if (!marker->stops && open_ns == NOT_OPEN && ns >= 0)
        return ns;
    edit->latest_ns = latest_ns;
    warn_ignored(edit, command, marker->stops, ns, open_ns);
    return open_ns;
}

static bool store_command(struct label_edit *edit, const struct label_command *command)
{
    const char *key = command->key ? command->key : "";
    int64_t open_ns;
    if (!find_open_start(edit, command->name, key, &open_ns))
        return false;
    label_edit_add(edit, STEP_LABEL, .text = command->name);
    array_each (comment, &command->comments)
        if (**comment)
            label_edit_add(edit, STEP_COMMENT, .text = *comment);
    /* What follows a start that was already open has been spared by --keep. */
    int64_t new_start_ns = NOT_OPEN;
    array_each (marker, &command->markers) {
        int64_t before_ns = open_ns;
        open_ns = add_marker(edit, command, marker, open_ns);
        if (open_ns == before_ns)
            continue;
        if (new_start_ns != NOT_OPEN)
            label_edit_check_kept(edit, new_start_ns, label_edit_resolve(edit, marker->time));
        new_start_ns = open_ns;
    }
    if (new_start_ns != NOT_OPEN)
        label_edit_check_kept(edit, new_start_ns, LABEL_OPEN);
    if (!label_edit_store(edit))
        return false;
    open_index_put(&edit->index, command->name, key, open_ns);
    open_index_stamp(&edit->index, &edit->journal);
    return true;
}

bool label_editor_mark(struct label_editor *editor, const struct label_command *command,
                       struct error *error)
{
    struct label_edit edit;
    bool stored = label_edit_begin(&edit, editor, error) && label_command_check(command, error) &&
                  store_command(&edit, command);
    return label_edit_end(&edit, stored);
}

static bool store_toggle(struct label_edit *edit, const char *name, bool *started)
{
    const struct label_model *model = label_edit_model(edit);
    if (!model)
        return false;
    *started = open_start_in(model, name, "") == NOT_OPEN;
    struct label_marker marker = {.time.from_now = true, .stops = !*started};
    return store_command(edit, &(struct label_command){name, .markers = {&marker, 1}});
}

bool label_editor_toggle(struct label_editor *editor, const char *name, bool *started,
                         struct error *error)
{
    struct label_edit edit;
    bool stored = label_edit_begin(&edit, editor, error) && label_name_check(name, error) &&
                  store_toggle(&edit, name, started);
    return label_edit_end(&edit, stored);
}

struct batch {
    const struct label_addition *additions;
    struct hash_index comments; /* the additions whose comments are in the record */
    struct string_pool texts;   /* those in the record, by number less one */
    int64_t resolution_ns;      /* the last in the record */
    /* For an import: the labels as they stand, and by addition whether it is among them. */
    const struct label_model *model;
    bool *repeated;
    struct id_map stored_comments; /* by slot and text */
    struct import_counts counts;
    size_t cut_count;
    size_t dropped_count;
};

static bool is_new_comment(struct batch *batch, uint32_t index)
{
    const struct label_addition *addition = &batch->additions[index];
    uint32_t hash = hash_pair(label_name_hash(addition->name), hash_text(addition->comment));
    uint32_t other;
    if (batch->model &&
        id_map_get(&batch->stored_comments,
                   id_map_key(label_model_find_label(batch->model, addition->name),
                              string_pool_find(&batch->model->texts, addition->comment))) != NO_ID)
        return false;
    for (struct hash_probe probe = hash_probe_for(hash);
         hash_index_next(&batch->comments, &probe, &other);)
        if (strcmp(batch->additions[other].comment, addition->comment) == 0 &&
            label_name_equals(batch->additions[other].name, addition->name))
            return false;
    hash_index_add(&batch->comments, hash, index);
    return true;
}

static int64_t number_text(struct label_edit *edit, struct batch *batch, const char *text)
{
    if (!text || !*text)
        return 0;
    size_t known = batch->texts.strings.count;
    uint32_t id = string_pool_add(&batch->texts, text);
    if (id == known)
        label_edit_add(edit, STEP_TEXT, .text = text);
    return id + 1;
}

static bool add_whole(struct label_edit *edit, struct batch *batch, uint32_t index)
{
    const struct label_addition *addition = &batch->additions[index];
    if (!index || (addition[-1].name != addition->name &&
                   !label_name_equals(addition[-1].name, addition->name))) {
        if (!label_name_check(addition->name, edit->error))
            return false;
        label_edit_add(edit, STEP_LABEL, .text = addition->name);
    }
    if (addition->comment && *addition->comment && is_new_comment(batch, index))
        label_edit_add(edit, STEP_COMMENT, .text = addition->comment);
    if (addition->comment_only)
        return true;
    if (batch->repeated && batch->repeated[index]) {
        batch->counts.known++;
        return true;
    }
    struct journal_step step = {STEP_INTERVAL, .pid = MAX(addition->pid, 0),
                                .tid = MAX(addition->tid, 0)};
    if (!label_edit_resolve_interval(edit, addition->start, addition->stop, &step))
        return false;
    if (step.stop_ns == LABEL_OPEN)
        return error_malformed(edit->error, "a whole interval needs a stop");
    if (step.start_ns < 0 && step.stop_ns <= 0) {
        batch->dropped_count++;
        return true;
    }
    batch->cut_count += step.start_ns < 0;
    step.start_ns = MAX(step.start_ns, 0);
    label_edit_check_kept(edit, step.start_ns, step.stop_ns);
    batch->counts.added++;
    step.text_number = number_text(edit, batch, addition->text);
    if (addition->resolution_ns != batch->resolution_ns)
        label_edit_add(edit, STEP_RESOLUTION, .resolution_ns = addition->resolution_ns);
    batch->resolution_ns = addition->resolution_ns;
    journal_record_add(&edit->record, step);
    return true;
}

static void warn_early(struct label_edit *edit, size_t count, const char *one, const char *many)
{
    if (count == 1)
        label_edit_warn(edit, "1 interval %s", one);
    else if (count)
        label_edit_warn(edit, "%s intervals %s", quantity_count((int64_t)count).text, many);
}

static bool store_batch(struct label_edit *edit, struct batch *batch, size_t count)
{
    if (!open_index_open(&edit->index, &edit->journal) && !rebuild_index(edit))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!add_whole(edit, batch, (uint32_t)i))
            return false;
    if (!label_edit_store(edit))
        return false;
    open_index_stamp(&edit->index, &edit->journal);
    warn_early(edit, batch->dropped_count, "ends before the experiment began and is left out",
               "end before the experiment began and are left out");
    warn_early(edit, batch->cut_count, "starts before the experiment began and is cut at time zero",
               "start before the experiment began and are cut at time zero");
    return true;
}

static void free_batch(struct batch *batch)
{
    hash_index_free(&batch->comments);
    string_pool_free(&batch->texts);
    id_map_free(&batch->stored_comments);
    free(batch->repeated);
}

bool label_editor_add(struct label_editor *editor, const struct label_addition *additions,
                      size_t count, struct error *error)
{
    struct label_edit edit;
    struct batch batch = {additions};
    bool stored = label_edit_begin(&edit, editor, error) && store_batch(&edit, &batch, count);
    free_batch(&batch);
    return label_edit_end(&edit, stored);
}

static bool find_stored(struct label_edit *edit, struct batch *batch, size_t count)
{
    const struct label_model *model = batch->model = label_edit_model(edit);
    if (!model)
        return false;
    array_each (item, &model->items)
        if (item->is_comment && label_model_shows(model, item))
            id_map_put(&batch->stored_comments, id_map_key(item->slot, item->text), 0);
    batch->repeated = memory_zeroed(count, sizeof *batch->repeated);
    return label_repeats_find(model, batch->additions, count, batch->repeated, edit->error);
}

bool label_editor_import(struct label_editor *editor, const struct label_addition *additions,
                         size_t count, struct import_counts *counts, struct error *error)
{
    struct label_edit edit;
    struct batch batch = {additions};
    bool stored = label_edit_begin(&edit, editor, error) && find_stored(&edit, &batch, count) &&
                  store_batch(&edit, &batch, count);
    *counts = batch.counts;
    free_batch(&batch);
    return label_edit_end(&edit, stored);
}
