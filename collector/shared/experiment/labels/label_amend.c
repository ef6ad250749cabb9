/* The edits that change what exists. Each is checked against the journal as it stands under the
 * lock. */
#include "experiment/labels/label_edit.h"

/* Begins the record with an existing label, and gives its slot or NO_ID. */
static uint32_t take_label(struct label_edit *edit, const char *name)
{
    struct label_model *model = label_edit_model(edit);
    if (!model)
        return NO_ID;
    uint32_t slot = label_model_find_label(model, name);
    if (slot != NO_ID) {
        label_edit_add(edit, STEP_LABEL, .text = label_model_name(model, slot));
        return slot;
    }
    label_model_publish(model);
    label_set_require(&model->set, name, edit->error);
    return NO_ID;
}

static bool store_deletion(struct label_edit *edit, const char *name)
{
    if (take_label(edit, name) == NO_ID)
        return false;
    label_edit_add(edit, STEP_DELETE);
    return label_edit_store(edit);
}

bool label_editor_delete(struct label_editor *editor, const char *name, struct error *error)
{
    struct label_edit edit;
    bool stored = label_edit_begin(&edit, editor, error) && store_deletion(&edit, name);
    return label_edit_end(&edit, stored);
}

static bool store_name(struct label_edit *edit, const char *name, const char *new_name)
{
    const struct label_model *model = &edit->editor->follower.model;
    uint32_t slot = take_label(edit, name);
    if (slot == NO_ID)
        return false;
    uint32_t holder = label_model_find_label(model, new_name);
    if (holder != NO_ID && holder != slot)
        return error_set(edit->error,
                         "there is already a label \"%.200s\"; choose another name, or delete it",
                         label_model_name(model, holder));
    label_edit_add(edit, STEP_RENAME, .text = new_name);
    return label_edit_store(edit);
}

bool label_editor_rename(struct label_editor *editor, const char *name, const char *new_name,
                         struct error *error)
{
    struct label_edit edit;
    bool stored = label_edit_begin(&edit, editor, error) && label_name_check(new_name, error) &&
                  store_name(&edit, name, new_name);
    return label_edit_end(&edit, stored);
}

static bool store_comment(struct label_edit *edit, const char *name, const char *comment)
{
    const struct label_model *model = &edit->editor->follower.model;
    uint32_t slot = take_label(edit, name);
    if (slot == NO_ID)
        return false;
    array_each (item, &model->items)
        if (item->is_comment && item->slot == slot && label_model_shows(model, item))
            label_edit_add(edit, STEP_REMOVE, .id = (int64_t)item->interval.id);
    if (*comment)
        label_edit_add(edit, STEP_COMMENT, .text = comment);
    return label_edit_store(edit);
}

bool label_editor_set_comment(struct label_editor *editor, const char *name, const char *comment,
                              struct error *error)
{
    struct label_edit edit;
    bool stored = label_edit_begin(&edit, editor, error) && store_comment(&edit, name, comment);
    return label_edit_end(&edit, stored);
}

static bool require_interval(struct label_edit *edit, uint64_t id)
{
    const struct label_model *model = label_edit_model(edit);
    if (!model)
        return false;
    uint32_t item = label_model_find_item(model, id);
    return (item != NO_ID && !model->items.items[item].is_comment) ||
           error_set(edit->error, "that interval has been deleted meanwhile; "
                                  "`labels` shows those that remain");
}

static bool store_removal(struct label_edit *edit, uint64_t id)
{
    label_edit_add(edit, STEP_REMOVE, .id = (int64_t)id);
    return label_edit_store(edit);
}

bool label_editor_delete_interval(struct label_editor *editor, uint64_t id, struct error *error)
{
    struct label_edit edit;
    bool stored = label_edit_begin(&edit, editor, error) && require_interval(&edit, id) &&
                  store_removal(&edit, id);
    return label_edit_end(&edit, stored);
}

static bool store_ends(struct label_edit *edit, uint64_t id, struct label_time start,
                       struct label_time stop)
{
    const struct label_model *model = &edit->editor->follower.model;
    struct journal_step step = {STEP_ADJUST, .id = (int64_t)id};
    /* If another writer has stopped the interval since the user saw it open, that stop stays. */
    if (stop.ns == LABEL_OPEN)
        stop.ns = model->items.items[label_model_find_item(model, id)].interval.stop_ns;
    if (!label_edit_resolve_interval(edit, start, stop, &step))
        return false;
    if (step.stop_ns < 0 || step.start_ns == LABEL_OPEN)
        return error_malformed(edit->error, "the interval would lie outside the experiment");
    if (step.start_ns < 0)
        label_edit_warn(edit, "the start is before the experiment began and is cut at time zero");
    step.start_ns = MAX(step.start_ns, 0);
    label_edit_check_kept(edit, step.start_ns, step.stop_ns);
    journal_record_add(&edit->record, step);
    return label_edit_store(edit);
}

bool label_editor_adjust(struct label_editor *editor, uint64_t id, struct label_time start,
                         struct label_time stop, struct error *error)
{
    struct label_edit edit;
    bool stored = label_edit_begin(&edit, editor, error) && require_interval(&edit, id) &&
                  store_ends(&edit, id, start, stop);
    return label_edit_end(&edit, stored);
}
