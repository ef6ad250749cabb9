#include "experiment/labels/label_model.h"

#include <string.h>

#include "base/search.h"
#include "experiment/labels/journal_record.h"

/* The application of one record. */
struct replay {
    struct label_model *model;
    struct label_changes *changes; /* or NULL */
    uint32_t slot;                 /* the label in hand, or NO_ID */
    uint32_t record;               /* its offset, which the limit on the journal keeps small */
    uint64_t step_offset;
    ARRAY(const char *) texts; /* by number, less one; in the model's pool */
    int64_t resolution_ns;
};

void label_model_free(struct label_model *model)
{
    array_each (slot, &model->slots) {
        free(slot->published.name);
        array_free(&slot->published.intervals);
        buffer_free(&slot->comment);
    }
    array_free(&model->slots);
    array_free(&model->items);
    array_free(&model->set);
    hash_index_free(&model->names);
    id_map_free(&model->open_starts);
    string_pool_free(&model->texts);
    *model = (struct label_model){0};
}

static uint32_t name_hash(const char *name)
{
    return (uint32_t)label_name_hash(name);
}

/* A deleted label keeps its name, and with it its place in the order, unless another has it. */
static uint32_t find_slot(const struct label_model *model, const char *name)
{
    uint32_t slot;
    for (struct hash_probe probe = hash_probe_for(name_hash(name));
         hash_index_next(&model->names, &probe, &slot);)
        if (label_name_equals(label_model_name(model, slot), name))
            return slot;
    return NO_ID;
}

uint32_t label_model_find_label(const struct label_model *model, const char *name)
{
    uint32_t slot = find_slot(model, name);
    return slot != NO_ID && model->slots.items[slot].alive ? slot : NO_ID;
}

static uint32_t find_any_item(const struct label_model *model, uint64_t id)
{
    size_t at = search_first(i, model->items.count, model->items.items[i].interval.id >= id);
    return at < model->items.count && model->items.items[at].interval.id == id ? (uint32_t)at
                                                                               : NO_ID;
}

uint32_t label_model_find_item(const struct label_model *model, uint64_t id)
{
    uint32_t item = find_any_item(model, id);
    return item != NO_ID && label_model_shows(model, &model->items.items[item]) ? item : NO_ID;
}

uint32_t label_model_find_open(const struct label_model *model, uint32_t slot, uint32_t key)
{
    uint32_t found = id_map_get(&model->open_starts, id_map_key(slot, key));
    if (found == NO_ID)
        return NO_ID;
    const struct label_item *item = &model->items.items[found];
    bool current = item->slot == slot && item->interval.stop_ns == LABEL_OPEN &&
                   label_model_shows(model, item);
    return current ? found : NO_ID;
}

static void note(const struct replay *replay, struct label_change change)
{
    if (replay->changes)
        array_push(replay->changes, change);
}

static void set_name(struct label_slot *slot, const char *name)
{
    free(slot->published.name);
    slot->published.name = memory_string(name);
}

static void take_label(struct replay *replay, const char *name)
{
    struct label_model *model = replay->model;
    replay->slot = find_slot(model, name);
    if (replay->slot == NO_ID) {
        replay->slot = (uint32_t)model->slots.count;
        array_push(&model->slots, (struct label_slot){.generation = 1, .displaced = NO_ID});
        hash_index_add(&model->names, name_hash(name), replay->slot);
    }
    struct label_slot *slot = &model->slots.items[replay->slot];
    if (slot->alive)
        return;
    slot->alive = true;
    set_name(slot, name);
    note(replay, (struct label_change){CHANGE_LABEL_MADE, replay->slot});
}

/* Either slot may be NO_ID. */
static void hand_over_name(struct label_model *model, const char *name, uint32_t from, uint32_t to)
{
    if (from != NO_ID)
        hash_index_remove(&model->names, name_hash(name), from);
    if (to != NO_ID)
        hash_index_add(&model->names, name_hash(name), to);
}

static void rename_label(const struct replay *replay, const char *name)
{
    struct label_model *model = replay->model;
    struct label_slot *slot = &model->slots.items[replay->slot];
    uint32_t holder = find_slot(model, name);
    if (holder != NO_ID && holder != replay->slot && model->slots.items[holder].alive)
        return;
    if (replay->changes)
        note(replay, (struct label_change){CHANGE_LABEL_RENAMED, replay->slot,
                                           string_pool_add(&model->texts, slot->published.name),
                                           string_pool_add(&model->texts, name)});
    if (holder != replay->slot) {
        hand_over_name(model, slot->published.name, replay->slot, slot->displaced);
        hand_over_name(model, name, holder, replay->slot);
        slot->displaced = holder;
    }
    set_name(slot, name);
}

static void delete_label(struct replay *replay)
{
    struct label_model *model = replay->model;
    struct label_slot *slot = &model->slots.items[replay->slot];
    for (uint32_t i = 0; replay->changes && slot->visible_count && i < model->items.count; i++) {
        const struct label_item *item = &model->items.items[i];
        if (item->slot == replay->slot && label_model_shows(model, item))
            note(replay, (struct label_change){CHANGE_ITEM_HIDDEN, i});
    }
    if (replay->changes)
        note(replay, (struct label_change){CHANGE_LABEL_DELETED, replay->slot,
                                           string_pool_add(&model->texts, slot->published.name)});
    slot->alive = false;
    slot->stale = true;
    slot->visible_count = 0;
    slot->generation++;
    replay->slot = NO_ID;
}

/* An open interval awaits the next stop with its key, unless another already does. */
static void offer_open(struct label_model *model, uint32_t index)
{
    const struct label_item *item = &model->items.items[index];
    if (item->interval.stop_ns == LABEL_OPEN &&
        label_model_find_open(model, item->slot, item->text) == NO_ID)
        id_map_put(&model->open_starts, id_map_key(item->slot, item->text), index);
}

static void show_item(const struct replay *replay, uint32_t index)
{
    struct label_slot *slot = &replay->model->slots.items[replay->slot];
    struct label_item *item = &replay->model->items.items[index];
    item->slot = replay->slot;
    item->generation = slot->generation;
    slot->visible_count++;
    slot->stale |= index < replay->model->published_count;
    offer_open(replay->model, index);
    note(replay, (struct label_change){CHANGE_ITEM_SHOWN, index});
}

static void add_item(const struct replay *replay, const struct journal_step *step, uint32_t text)
{
    struct label_item item = {
        .interval = {step->start_ns, step->kind == STEP_START ? LABEL_OPEN : step->stop_ns,
                     (int32_t)step->pid, (int32_t)step->tid, replay->step_offset},
        .text = text,
        .record = replay->record,
        .is_comment = step->kind == STEP_COMMENT,
    };
    if (step->kind == STEP_INTERVAL)
        item.resolution_ns = replay->resolution_ns;
    if (step->text_number && (size_t)step->text_number <= replay->texts.count)
        item.interval.text = replay->texts.items[step->text_number - 1];
    array_push(&replay->model->items, item);
    show_item(replay, (uint32_t)replay->model->items.count - 1);
}

static void move_item(const struct replay *replay, uint32_t index, int64_t start_ns,
                      int64_t stop_ns)
{
    struct label_interval *interval = &replay->model->items.items[index].interval;
    note(replay, (struct label_change){CHANGE_ITEM_MOVED, index, .old_start_ns = interval->start_ns,
                                       interval->stop_ns, .new_start_ns = start_ns, stop_ns});
    interval->start_ns = start_ns;
    interval->stop_ns = stop_ns;
}

static void apply_start(const struct replay *replay, const struct journal_step *step)
{
    uint32_t key = string_pool_add(&replay->model->texts, step->text);
    if (label_model_find_open(replay->model, replay->slot, key) == NO_ID)
        add_item(replay, step, key);
}

static void apply_stop(const struct replay *replay, const struct journal_step *step)
{
    struct label_model *model = replay->model;
    uint32_t key = string_pool_find(&model->texts, step->text);
    uint32_t open = label_model_find_open(model, replay->slot, key);
    if (open == NO_ID || step->stop_ns < model->items.items[open].interval.start_ns)
        return;
    move_item(replay, open, model->items.items[open].interval.start_ns, step->stop_ns);
    id_map_remove(&model->open_starts, id_map_key(replay->slot, key));
    label_model_publish_stop(model, open);
}

static void apply_restore(const struct replay *replay, const struct journal_step *step)
{
    uint32_t index = find_any_item(replay->model, (uint64_t)step->id);
    if (index != NO_ID && !label_model_shows(replay->model, &replay->model->items.items[index]))
        show_item(replay, index);
}

static void apply_remove_or_adjust(const struct replay *replay, const struct journal_step *step)
{
    struct label_model *model = replay->model;
    uint32_t index = label_model_find_item(model, (uint64_t)step->id);
    if (index == NO_ID)
        return;
    struct label_item *item = &model->items.items[index];
    model->slots.items[item->slot].stale = true;
    if (step->kind == STEP_REMOVE) {
        item->generation = 0;
        model->slots.items[item->slot].visible_count--;
        note(replay, (struct label_change){CHANGE_ITEM_HIDDEN, index});
    } else if (!item->is_comment) {
        uint64_t pairing = id_map_key(item->slot, item->text);
        if (id_map_get(&model->open_starts, pairing) == index)
            id_map_remove(&model->open_starts, pairing);
        item->adjusted = true;
        move_item(replay, index, step->start_ns, step->stop_ns);
        offer_open(model, index);
    }
}

static void apply_step(struct replay *replay, const struct journal_step *step)
{
    if (step->kind == STEP_LABEL)
        take_label(replay, step->text);
    else if (step->kind == STEP_REMOVE || step->kind == STEP_ADJUST)
        apply_remove_or_adjust(replay, step);
    else if (step->kind == STEP_TEXT)
        array_push(&replay->texts,
                   *step->text ? string_pool_keep(&replay->model->texts, step->text) : NULL);
    else if (step->kind == STEP_RESOLUTION)
        replay->resolution_ns = step->resolution_ns;
    else if (replay->slot == NO_ID)
        return;
    else if (step->kind == STEP_START)
        apply_start(replay, step);
    else if (step->kind == STEP_STOP)
        apply_stop(replay, step);
    else if (step->kind == STEP_INTERVAL || (step->kind == STEP_COMMENT && *step->text))
        add_item(replay, step, string_pool_add(&replay->model->texts, step->text));
    else if (step->kind == STEP_RENAME)
        rename_label(replay, step->text);
    else if (step->kind == STEP_DELETE)
        delete_label(replay);
    else if (step->kind == STEP_RESTORE)
        apply_restore(replay, step);
}

static void apply_line(struct label_model *model, char *line, size_t length)
{
    struct record_parser parser;
    enum record_state state = journal_record_open(&parser, line, length);
    model->damaged_count += state == RECORD_DAMAGED;
    if (state != RECORD_WHOLE)
        return;
    struct replay replay = {
        .model = model,
        .changes = model->offset == model->watched_offset ? model->changes : NULL,
        .slot = NO_ID,
        .record = (uint32_t)model->offset,
    };
    for (struct journal_step step; journal_record_next(&parser, &step);) {
        replay.step_offset = (uint64_t)(model->offset + (parser.step - line));
        apply_step(&replay, &step);
    }
    array_free(&replay.texts);
    model->unpublished = true;
}

size_t label_model_read(struct label_model *model, char *bytes, size_t length)
{
    size_t used = 0;
    for (char *newline; used < length && (newline = memchr(bytes + used, '\n', length - used));) {
        size_t line_length = (size_t)(newline - bytes) - used;
        apply_line(model, bytes + used, line_length);
        used += line_length + 1;
        model->offset += (int64_t)line_length + 1;
    }
    return used;
}
