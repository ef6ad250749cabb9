/* Turns the model's items into the sorted label_set that readers see. Additions and stops, which
 * are all that a running script makes, are merged in; only an edited label is laid out afresh. */
#include <string.h>

#include "experiment/labels/label_model.h"

static int compare_intervals(const void *first, const void *second)
{
    const struct label_interval *a = first;
    const struct label_interval *b = second;
    return a->start_ns != b->start_ns ? COMPARE(a->start_ns, b->start_ns) : COMPARE(a->id, b->id);
}

void label_model_publish_stop(struct label_model *model, uint32_t item)
{
    const struct label_interval *stopped = &model->items.items[item].interval;
    const struct label_slot *slot = &model->slots.items[model->items.items[item].slot];
    if (item >= model->published_count || slot->stale)
        return;
    struct label_interval *published =
        bsearch(stopped, slot->published.intervals.items, slot->sorted_count, sizeof *stopped,
                compare_intervals);
    if (published)
        *published = *stopped;
}

static bool in_order(const struct label_interval *intervals, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (compare_intervals(&intervals[i - 1], &intervals[i]) > 0)
            return false;
    return true;
}

static void merge_additions(struct label_slot *slot)
{
    struct label_interval *all = slot->published.intervals.items;
    size_t old = slot->sorted_count;
    size_t added = slot->published.intervals.count - old;
    slot->sorted_count += added;
    if (!added)
        return;
    if (!in_order(all + old, added))
        qsort(all + old, added, sizeof *all, compare_intervals);
    if (!old || in_order(all + old - 1, 2))
        return;
    struct label_interval *additions = memory_copy(all + old, added * sizeof *all);
    while (added) {
        size_t last = old + added - 1;
        if (old && compare_intervals(&all[old - 1], &additions[added - 1]) > 0)
            all[last] = all[--old];
        else
            all[last] = additions[--added];
    }
    free(additions);
}

static void add_item(const struct label_model *model, struct label_slot *slot,
                     const struct label_item *item)
{
    if (!item->is_comment) {
        array_push(&slot->published.intervals, item->interval);
        slot->published.resolution_ns = MAX(slot->published.resolution_ns, item->resolution_ns);
        return;
    }
    if (slot->comment.count)
        buffer_add_byte(&slot->comment, ' ');
    buffer_add_text(&slot->comment, model->texts.strings.items[item->text]);
}

/* Returns whether there were any. */
static bool empty_stale_slots(struct label_model *model)
{
    bool any = false;
    array_each (slot, &model->slots) {
        if (!slot->stale)
            continue;
        slot->published.intervals.count = slot->sorted_count = slot->comment.count = 0;
        slot->published.resolution_ns = 0;
        any = true;
    }
    return any;
}

void label_model_publish(struct label_model *model)
{
    static char no_comment[] = "";
    if (!model->unpublished)
        return;
    size_t first = empty_stale_slots(model) ? 0 : model->published_count;
    for (size_t i = first; i < model->items.count; i++) {
        const struct label_item *item = &model->items.items[i];
        struct label_slot *slot = &model->slots.items[item->slot];
        if ((slot->stale || i >= model->published_count) && label_model_shows(model, item))
            add_item(model, slot, item);
    }
    model->set.count = 0;
    array_each (slot, &model->slots) {
        merge_additions(slot);
        slot->stale = false;
        slot->published.comment = slot->comment.count ? buffer_text(&slot->comment) : no_comment;
        if (slot->alive)
            array_push(&model->set, slot->published);
    }
    model->published_count = model->items.count;
    model->unpublished = false;
    model->set.generation++;
}
