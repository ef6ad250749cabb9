/* What the journal's records add up to. Nothing is ever forgotten: a deleted interval or comment is
 * only hidden, so that a later record can bring it back. A zeroed model is empty and ready. */
#pragma once

#include "base/buffer.h"
#include "base/id_map.h"
#include "base/string_pool.h"
#include "experiment/labels/label_set.h"

/* An interval or one comment. */
struct label_item {
    struct label_interval interval; /* of a comment, the id alone */
    int64_t resolution_ns;
    uint32_t slot;
    uint32_t generation; /* it is visible while this equals its slot's; 0 once removed */
    uint32_t text;       /* the key or the comment, in the model's pool */
    uint32_t record;     /* the same for items that one record made */
    bool is_comment;
    bool adjusted;
};

/* A label, living or deleted. */
struct label_slot {
    struct label published; /* `name` is always current; the rest is label_model_publish's */
    struct buffer comment;
    size_t sorted_count; /* of the published intervals */
    uint32_t generation; /* deleting the label moves it on */
    uint32_t visible_count;
    uint32_t displaced; /* the deleted label whose name this one took, or NO_ID */
    bool alive;
    bool stale; /* must be published afresh */
};

enum change_kind {
    CHANGE_LABEL_MADE,
    CHANGE_LABEL_DELETED,
    CHANGE_LABEL_RENAMED,
    CHANGE_ITEM_SHOWN,
    CHANGE_ITEM_HIDDEN,
    CHANGE_ITEM_MOVED,
};

struct label_change {
    enum change_kind kind;
    uint32_t subject;            /* a slot or an item */
    uint32_t old_name, new_name; /* in the model's pool */
    int64_t old_start_ns, old_stop_ns;
    int64_t new_start_ns, new_stop_ns;
};

struct label_changes {
    ARRAY_OF(struct label_change);
};

struct label_model {
    ARRAY(struct label_slot) slots;
    ARRAY(struct label_item) items; /* by id */
    struct hash_index names;        /* of slots */
    struct id_map open_starts;      /* from a slot and a key to an item; entries may be outdated */
    struct string_pool texts;
    int64_t offset; /* of the journal's first line not yet read */
    size_t damaged_count;
    /* While not NULL, receives what the record at `watched_offset` changes. */
    struct label_changes *changes;
    int64_t watched_offset;

    struct label_set set; /* borrows from the slots */
    size_t published_count;
    bool unpublished; /* some record has been read since */
};

void label_model_free(struct label_model *model);

/* Applies the whole lines among `bytes`, which stand at `offset` in the journal and are
 * overwritten. Returns their length. */
size_t label_model_read(struct label_model *model, char *bytes, size_t length);
/* Brings `set` up to date, at a cost that follows what was added. */
void label_model_publish(struct label_model *model);

/* These three give NO_ID if there is no such thing now. */
uint32_t label_model_find_label(const struct label_model *model, const char *name);
uint32_t label_model_find_item(const struct label_model *model, uint64_t id);
uint32_t label_model_find_open(const struct label_model *model, uint32_t slot, uint32_t key);

static inline bool label_model_shows(const struct label_model *model, const struct label_item *item)
{
    return item->generation == model->slots.items[item->slot].generation;
}

static inline const char *label_model_name(const struct label_model *model, uint32_t slot)
{
    return model->slots.items[slot].published.name;
}

/* For the model itself: carries a stop over to an interval that is published as open. */
void label_model_publish_stop(struct label_model *model, uint32_t item);
