#include "hotspan-collect/retention.h"

#include "base/clock.h"
#include "base/search.h"
#include "experiment/labels/label_hold.h"

int64_t retention_segment_ns(int64_t keep_ns)
{
    return MIN(MAX(keep_ns / 5, 100 * NS_PER_MS), 60 * NS_PER_SECOND);
}

void retention_free(struct retention *retention)
{
    if (retention->reader)
        label_reader_destroy(retention->reader);
    array_free(&retention->labelled);
}

static int compare_starts(const void *left, const void *right)
{
    return COMPARE(((const struct stretch *)left)->start_ns,
                   ((const struct stretch *)right)->start_ns);
}

static void gather(struct retention *retention, const struct label_set *labels)
{
    retention->generation = labels->generation;
    retention->labelled.count = 0;
    array_each (label, labels)
        array_each (interval, &label->intervals)
            array_push(&retention->labelled,
                       (struct stretch){interval->start_ns, interval->stop_ns});
    array_sort(&retention->labelled, compare_starts);

    struct stretch *united = retention->labelled.items;
    size_t count = 0;
    array_each (next, &retention->labelled) {
        if (count && next->start_ns <= united[count - 1].stop_ns)
            united[count - 1].stop_ns = MAX(united[count - 1].stop_ns, next->stop_ns);
        else
            united[count++] = *next;
    }
    retention->labelled.count = count;
}

static bool is_unwanted(void *context, int64_t first_ns, int64_t last_ns)
{
    const struct retention *retention = context;
    const struct stretch *labelled = retention->labelled.items;
    if (last_ns >= retention->horizon_ns)
        return false;
    size_t low = search_first(i, retention->labelled.count,
                              labelled[i].stop_ns >= first_ns + retention->offset_ns);
    return low == retention->labelled.count ||
           labelled[low].start_ns > last_ns + retention->offset_ns;
}

bool retention_apply(struct retention *retention, struct stream_store *store, int64_t now_ns,
                     struct error *error)
{
    /* The horizon is set first: a label made before that moment is then sure to be seen. */
    retention->horizon_ns = now_ns - retention->keep_ns;
    int64_t held_ns = label_hold_earliest_ns(retention->experiment);
    if (held_ns != NOTHING_HELD)
        retention->horizon_ns = MIN(retention->horizon_ns, held_ns - retention->offset_ns);
    if (!label_reader_refresh(retention->reader, error))
        return error_context(error, "nothing is discarded while the labels cannot be read");
    const struct label_set *labels = label_reader_labels(retention->reader);
    if (labels->generation != retention->generation)
        gather(retention, labels);
    stream_store_discard(store, is_unwanted, retention);
    return true;
}
