/* Undo is one more record, made of the opposites of an edit's changes, each checked against what
 * other writers have done since. What that record changes is in turn what redo takes back. */
#include "base/quantity.h"
#include "experiment/labels/label_edit.h"

/* What the record being composed does to an item. */
enum fate { FATE_NONE, FATE_REMOVED, FATE_MOVED };

struct reversal {
    struct label_edit *edit;
    const struct label_model *model;
    uint32_t slot_in_hand;
    uint32_t *removed_counts; /* by slot: items that this record removes */
    uint8_t *fates;           /* by item */
};

struct label_undo *label_editor_take_undo(struct label_editor *editor)
{
    if (!editor->undo.changes.count)
        return NULL;
    struct label_undo *undo = memory_copy(&editor->undo, sizeof *undo);
    editor->undo = (struct label_undo){0};
    return undo;
}

void label_undo_destroy(struct label_undo *undo)
{
    if (undo)
        array_free(&undo->changes);
    free(undo);
}

static void take_label(struct reversal *reversal, uint32_t slot)
{
    if (reversal->slot_in_hand != slot)
        label_edit_add(reversal->edit, STEP_LABEL, .text = label_model_name(reversal->model, slot));
    reversal->slot_in_hand = slot;
}

static void remove_item(struct reversal *reversal, uint32_t index)
{
    const struct label_item *item = &reversal->model->items.items[index];
    if (!label_model_shows(reversal->model, item))
        return;
    label_edit_add(reversal->edit, STEP_REMOVE, .id = (int64_t)item->interval.id);
    reversal->fates[index] = FATE_REMOVED;
    reversal->removed_counts[item->slot]++;
}

/* Whether another interval awaits the stop that this one would. */
static bool has_open_rival(const struct reversal *reversal, uint32_t index)
{
    const struct label_model *model = reversal->model;
    const struct label_item *item = &model->items.items[index];
    uint32_t slot = label_model_find_label(model, label_model_name(model, item->slot));
    uint32_t open = label_model_find_open(model, slot, item->text);
    return open != NO_ID && open != index && reversal->fates[open] == FATE_NONE;
}

static void restore_item(struct reversal *reversal, uint32_t index)
{
    const struct label_item *item = &reversal->model->items.items[index];
    if (label_model_shows(reversal->model, item))
        return;
    if (item->interval.stop_ns == LABEL_OPEN && has_open_rival(reversal, index)) {
        label_edit_warn(reversal->edit,
                        "the open start of %.200s at %s stays deleted: another is open now",
                        label_model_name(reversal->model, item->slot),
                        quantity_time(item->interval.start_ns).text);
        return;
    }
    take_label(reversal, item->slot);
    label_edit_add(reversal->edit, STEP_RESTORE, .id = (int64_t)item->interval.id);
}

static void move_back(struct reversal *reversal, const struct label_change *change)
{
    const struct label_item *item = &reversal->model->items.items[change->subject];
    const char *obstacle = NULL;
    if (!label_model_shows(reversal->model, item))
        obstacle = "it has been deleted since";
    else if (item->interval.start_ns != change->new_start_ns ||
             item->interval.stop_ns != change->new_stop_ns)
        obstacle = "it has been changed since";
    else if (change->old_stop_ns == LABEL_OPEN && has_open_rival(reversal, change->subject))
        obstacle = "another start is open now";
    if (obstacle) {
        label_edit_warn(reversal->edit, "the interval of %.200s at %s is left alone: %s",
                        label_model_name(reversal->model, item->slot),
                        quantity_time(item->interval.start_ns).text, obstacle);
        return;
    }
    reversal->fates[change->subject] = FATE_MOVED;
    label_edit_add(reversal->edit, STEP_ADJUST, .id = (int64_t)item->interval.id,
                   .start_ns = change->old_start_ns, .stop_ns = change->old_stop_ns);
}

static void rename_back(struct reversal *reversal, const struct label_change *change)
{
    const struct label_model *model = reversal->model;
    const char *old_name = model->texts.strings.items[change->old_name];
    const char *new_name = model->texts.strings.items[change->new_name];
    uint32_t slot = label_model_find_label(model, new_name);
    uint32_t holder = label_model_find_label(model, old_name);
    if (slot == NO_ID) {
        label_edit_warn(reversal->edit, "%.200s has been renamed or deleted since", new_name);
    } else if (holder != NO_ID && holder != slot) {
        label_edit_warn(reversal->edit, "%.200s keeps its name: there is another %.200s now",
                        new_name, old_name);
    } else {
        take_label(reversal, slot);
        label_edit_add(reversal->edit, STEP_RENAME, .text = old_name);
    }
}

static void make_again(struct reversal *reversal, const struct label_change *change)
{
    label_edit_add(reversal->edit, STEP_LABEL,
                   .text = reversal->model->texts.strings.items[change->old_name]);
    reversal->slot_in_hand = NO_ID;
}

/* A label that the edit made goes with it, unless others have put something there. */
static void delete_if_emptied(struct reversal *reversal, uint32_t made)
{
    const struct label_model *model = reversal->model;
    uint32_t slot = label_model_find_label(model, label_model_name(model, made));
    if (slot == NO_ID || model->slots.items[slot].visible_count > reversal->removed_counts[slot])
        return;
    take_label(reversal, slot);
    label_edit_add(reversal->edit, STEP_DELETE);
    reversal->slot_in_hand = NO_ID;
}

/* Removals come first, so that the rest can be judged by what remains. */
static void compose(struct reversal *reversal, const struct label_changes *changes)
{
    array_each (change, changes)
        if (change->kind == CHANGE_ITEM_SHOWN)
            remove_item(reversal, change->subject);
    array_each (change, changes) {
        if (change->kind == CHANGE_ITEM_MOVED && reversal->fates[change->subject] != FATE_REMOVED)
            move_back(reversal, change);
        else if (change->kind == CHANGE_LABEL_RENAMED)
            rename_back(reversal, change);
        else if (change->kind == CHANGE_LABEL_DELETED)
            make_again(reversal, change);
        else if (change->kind == CHANGE_LABEL_MADE)
            delete_if_emptied(reversal, change->subject);
    }
    array_each (change, changes)
        if (change->kind == CHANGE_ITEM_HIDDEN)
            restore_item(reversal, change->subject);
}

static bool store_reversal(struct label_edit *edit, const struct label_undo *undo)
{
    const struct label_model *model = label_edit_model(edit);
    if (!model)
        return false;
    if (undo->restarts != edit->editor->follower.restarts) {
        label_edit_warn(edit, "nothing is changed: the label journal has been replaced since");
        return true;
    }
    struct reversal reversal = {
        .edit = edit,
        .model = model,
        .slot_in_hand = NO_ID,
        .removed_counts = memory_zeroed(model->slots.count, sizeof(uint32_t)),
        .fates = memory_zeroed(model->items.count, sizeof(uint8_t)),
    };
    compose(&reversal, &undo->changes);
    free(reversal.removed_counts);
    free(reversal.fates);
    return label_edit_store(edit);
}

bool label_editor_revert(struct label_editor *editor, struct label_undo *undo, struct error *error)
{
    struct label_edit edit;
    bool stored = label_edit_begin(&edit, editor, error) && store_reversal(&edit, undo);
    if (stored) {
        array_free(&undo->changes);
        *undo = (struct label_undo){editor->undo.changes, editor->follower.restarts};
        editor->undo = (struct label_undo){0};
    }
    return label_edit_end(&edit, stored);
}
