#include "experiment/labels/label_repeats.h"

#include <string.h>

enum { FEWEST_CHANGES = 8 };

/* The additions that are equal to one another. */
struct twin_group {
    struct label_interval interval; /* its text is the model's; its id is the label's slot */
    size_t count;
    size_t matched;
};

struct repeat_search {
    const struct label_model *model;
    ARRAY(struct twin_group) groups;
    struct hash_index index;
    uint32_t *group_of; /* by addition, or NO_ID */
    bool *named_slots;
    size_t total; /* of the additions that would be stored */
    /* A log in order of start or of stop holds whatever lies wholly between these two. */
    int64_t first_stop_ns, last_start_ns;
};

static bool is_stored(const struct label_addition *row)
{
    return !row->comment_only && (row->start.ns >= 0 || row->stop.ns > 0);
}

static uint32_t find_group(struct repeat_search *search, struct label_interval key, bool add)
{
    uint32_t hash = hash_pair(hash_pair((uint64_t)key.start_ns, (uint64_t)key.stop_ns),
                              (uintptr_t)key.text + key.id + (uint64_t)key.pid + (uint64_t)key.tid);
    uint32_t id;
    for (struct hash_probe probe = hash_probe_for(hash);
         hash_index_next(&search->index, &probe, &id);)
        if (memcmp(&search->groups.items[id].interval, &key, sizeof key) == 0)
            return id;
    if (!add)
        return NO_ID;
    id = (uint32_t)search->groups.count;
    array_push(&search->groups, (struct twin_group){key});
    hash_index_add(&search->index, hash, id);
    return id;
}

static void group_additions(struct repeat_search *search, const struct label_addition *additions,
                            size_t count)
{
    const struct label_model *model = search->model;
    uint32_t slot = NO_ID;
    for (size_t i = 0; i < count; i++) {
        const struct label_addition *row = &additions[i];
        if (!i || row->name != row[-1].name)
            slot = label_model_find_label(model, row->name);
        search->group_of[i] = NO_ID;
        if (!is_stored(row))
            continue;
        search->total++;
        search->first_stop_ns = MIN(search->first_stop_ns, row->stop.ns);
        search->last_start_ns = MAX(search->last_start_ns, row->start.ns);
        if (slot == NO_ID)
            continue;
        search->named_slots[slot] = true;
        uint32_t text = row->text ? string_pool_find(&model->texts, row->text) : NO_ID;
        struct label_interval key = {MAX(row->start.ns, 0),
                                     row->stop.ns,
                                     row->pid,
                                     row->tid,
                                     slot,
                                     text == NO_ID ? row->text : model->texts.strings.items[text]};
        search->group_of[i] = find_group(search, key, true);
        search->groups.items[search->group_of[i]].count++;
    }
}

struct record_match {
    ARRAY(uint32_t) groups; /* one for each interval that was matched */
    size_t missing;
    size_t matched_within, missing_within;
};

/* Matches the intervals of the journal record that begins at item `first`, and gives its end. */
static size_t match_record(struct repeat_search *search, size_t first, struct record_match *match)
{
    const struct label_model *model = search->model;
    size_t i = first;
    for (;
         i < model->items.count && model->items.items[i].record == model->items.items[first].record;
         i++) {
        const struct label_item *item = &model->items.items[i];
        if (item->is_comment || item->adjusted || !search->named_slots[item->slot] ||
            !label_model_shows(model, item))
            continue;
        struct label_interval key = item->interval;
        key.id = item->slot;
        uint32_t id = find_group(search, key, false);
        bool within = key.start_ns > search->first_stop_ns && key.stop_ns < search->last_start_ns;
        if (id != NO_ID && search->groups.items[id].matched < search->groups.items[id].count) {
            search->groups.items[id].matched++;
            array_push(&match->groups, id);
            match->matched_within += within;
        } else {
            match->missing++;
            match->missing_within += within;
        }
    }
    return i;
}

/* Gives the number of intervals matched. */
static size_t match_records(struct repeat_search *search, bool must_agree)
{
    size_t matched = 0;
    array_each (group, &search->groups)
        group->matched = 0;
    for (size_t first = 0; search->groups.count && first < search->model->items.count;) {
        struct record_match match = {0};
        first = match_record(search, first, &match);
        if (!must_agree || !match.missing || (match.matched_within && !match.missing_within))
            matched += match.groups.count;
        else
            array_each (id, &match.groups)
                search->groups.items[*id].matched--;
        array_free(&match.groups);
    }
    return matched;
}

/* Whether the record that begins at item `first` has the durations of the first additions, in their
 * order: at the same times or, for a dated log with durations that vary, at any. */
static bool is_other_reading(const struct label_model *model, size_t first,
                             const struct label_addition *row, const struct label_addition *end)
{
    size_t count = 0, changes = 0;
    int64_t previous_ns = 0;
    bool same_times = true;
    for (const struct label_item *item = model->items.items + first;
         item < model->items.items + model->items.count &&
         item->record == model->items.items[first].record;
         item++) {
        if (item->is_comment)
            continue;
        while (row < end && !is_stored(row))
            row++;
        if (row == end || !label_model_shows(model, item) ||
            !label_name_equals(row->name, label_model_name(model, item->slot)))
            return false;
        int64_t ns = item->interval.stop_ns - item->interval.start_ns;
        bool is_cut = !item->interval.start_ns || row->start.ns < 0;
        if (ns != row->stop.ns - row->start.ns && !is_cut)
            return false;
        same_times &= item->interval.stop_ns == row->stop.ns && item->interval.pid == row->pid &&
                      item->interval.tid == row->tid;
        changes += ns != previous_ns && !is_cut && row->resolution_ns;
        previous_ns = ns;
        count++;
        row++;
    }
    return (same_times && count > 1) || changes >= FEWEST_CHANGES;
}

static bool check_no_other_reading(const struct label_model *model,
                                   const struct label_addition *additions, size_t count,
                                   struct error *error)
{
    const struct label_item *items = model->items.items;
    for (size_t i = 0; i < model->items.count; i++)
        if ((!i || items[i].record != items[i - 1].record) &&
            is_other_reading(model, i, additions, additions + count))
            return error_set(error, "the label has these intervals already, at other times or with "
                                    "other texts; delete it first, or give another name with -n");
    return true;
}

bool label_repeats_find(const struct label_model *model, const struct label_addition *additions,
                        size_t count, bool *repeated, struct error *error)
{
    if (!model->items.count || !count)
        return true;
    struct repeat_search search = {
        .model = model,
        .group_of = memory_zeroed(count, sizeof(uint32_t)),
        .named_slots = memory_zeroed(model->slots.count, sizeof(bool)),
        .first_stop_ns = INT64_MAX,
        .last_start_ns = INT64_MIN,
    };
    group_additions(&search, additions, count);
    size_t matched = match_records(&search, false);
    if (matched && matched < search.total)
        matched = match_records(&search, true);
    for (size_t i = 0; i < count; i++) {
        uint32_t group = search.group_of[i];
        repeated[i] = group != NO_ID && search.groups.items[group].matched;
        if (repeated[i])
            search.groups.items[group].matched--;
    }
    array_free(&search.groups);
    hash_index_free(&search.index);
    free(search.group_of);
    free(search.named_slots);
    return matched || check_no_other_reading(model, additions, count, error);
}
