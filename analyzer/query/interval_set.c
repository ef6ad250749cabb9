#include "query/interval_set.h"

#include "base/search.h"

void interval_set_add(struct interval_set *set, int64_t start_ns, int64_t stop_ns)
{
    if (start_ns >= stop_ns)
        return;
    bool in_order = !set->count || start_ns >= array_last(set)->start_ns;
    if (set->count && in_order && start_ns <= array_last(set)->stop_ns) {
        array_last(set)->stop_ns = MAX(array_last(set)->stop_ns, stop_ns);
        return;
    }
    if (!set->unsettled) {
        set->settled_count = set->count;
        set->unsettled = !in_order;
    }
    array_push(set, (struct interval){start_ns, stop_ns});
}

static int compare_starts(const void *a, const void *b)
{
    return COMPARE(((const struct interval *)a)->start_ns, ((const struct interval *)b)->start_ns);
}

void interval_set_settle(struct interval_set *set)
{
    if (!set->unsettled)
        return;
    int64_t earliest_ns = INT64_MAX;
    size_t count = set->count;
    for (size_t i = set->settled_count; i < count; i++)
        earliest_ns = MIN(earliest_ns, set->items[i].start_ns);
    set->count = set->settled_count;
    set->count = interval_set_seek(set, earliest_ns);
    set->unsettled = false;
    qsort(set->items + set->count, count - set->count, sizeof *set->items, compare_starts);
    for (size_t i = set->count; i < count; i++)
        interval_set_add(set, set->items[i].start_ns, set->items[i].stop_ns);
}

void interval_set_free(struct interval_set *set)
{
    array_free(set);
    set->unsettled = false;
}

size_t interval_set_seek(const struct interval_set *set, int64_t time_ns)
{
    return search_first(i, set->count, set->items[i].stop_ns > time_ns);
}

int64_t interval_set_overlap_ns(const struct interval_set *set, int64_t start_ns, int64_t stop_ns)
{
    int64_t total_ns = 0;
    for (size_t at = interval_set_seek(set, start_ns);
         start_ns < stop_ns && at < set->count && set->items[at].start_ns < stop_ns; at++)
        total_ns += MIN(stop_ns, set->items[at].stop_ns) - MAX(start_ns, set->items[at].start_ns);
    return total_ns;
}

static void replace(struct interval_set *set, struct interval_set result)
{
    interval_set_free(set);
    *set = result;
}

void interval_set_unite(struct interval_set *set, const struct interval_set *other)
{
    struct interval_set result = {0};
    for (size_t i = 0, j = 0; i < set->count || j < other->count;) {
        bool ours_first = j == other->count ||
                          (i < set->count && set->items[i].start_ns < other->items[j].start_ns);
        struct interval next = ours_first ? set->items[i++] : other->items[j++];
        interval_set_add(&result, next.start_ns, next.stop_ns);
    }
    replace(set, result);
}

void interval_set_intersect(struct interval_set *set, const struct interval_set *other)
{
    struct interval_set result = {0};
    for (size_t i = 0, j = 0; i < set->count && j < other->count;) {
        struct interval a = set->items[i];
        struct interval b = other->items[j];
        interval_set_add(&result, MAX(a.start_ns, b.start_ns), MIN(a.stop_ns, b.stop_ns));
        if (a.stop_ns < b.stop_ns)
            i++;
        else
            j++;
    }
    replace(set, result);
}

void interval_set_complement(struct interval_set *set)
{
    struct interval_set result = {0};
    int64_t from_ns = 0;
    array_each (interval, set) {
        interval_set_add(&result, from_ns, interval->start_ns);
        from_ns = interval->stop_ns;
    }
    interval_set_add(&result, from_ns, INT64_MAX);
    replace(set, result);
}
