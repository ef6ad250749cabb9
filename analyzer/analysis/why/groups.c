/* Sorts the intervals into a slow and a typical group. */
#include <assert.h>
#include <string.h>

#include "analysis/saturating.h"
#include "analysis/why/steps.h"
#include "base/id_map.h"
#include "base/search.h"

enum { DEEPEST_OVERLAP = 8, FEWEST_THINNED = 200 };
/* Logs round their times, so neighbours that only touch can seem to overlap a little. */
static const double least_overlap_share = 0.01;

struct candidate {
    size_t instance;
    int64_t duration_ns;
    size_t rank; /* from the shortest; of equals, the earlier ranks as longer */
    bool slow, typical;
};

struct candidate_intervals {
    ARRAY_OF(struct candidate);
};

static void gather(const struct selection *selection, const struct instances *subject,
                   struct candidate_intervals *candidates)
{
    for (size_t i = 0, count = instances_count(subject); i < count; i++) {
        struct instance instance = instances_get(subject, i);
        if (instance.duration_ns >= 0 && selection_keeps_instance(selection, &instance))
            array_push(candidates, (struct candidate){i, instance.duration_ns});
    }
}

static void rank(struct candidate_intervals *candidates, struct why *why)
{
    size_t count = candidates->count;
    int64_t *sorted = memory_zeroed(count, sizeof *sorted);
    for (size_t i = 0; i < count; i++)
        sorted[i] = candidates->items[i].duration_ns;
    distribution_sort(sorted, count);

    uint32_t *equals = memory_zeroed(count, sizeof *equals);
    for (size_t i = count; i-- > 0;) {
        size_t first = search_first(j, count, sorted[j] >= candidates->items[i].duration_ns);
        candidates->items[i].rank = first + equals[first]++;
    }
    why->scale = histogram_scale_for((double)sorted[0], (double)sorted[count - 1], WHY_BINS);
    free(equals);
    free(sorted);
}

static void mark_slow(struct candidate_intervals *candidates, const struct selector *slow,
                      const struct instances *subject)
{
    /* Unlike in a filter, the ranking is among those that pass: `!warmup` must take effect. */
    if (slow->kind == SELECT_SLOWEST || slow->kind == SELECT_FASTEST) {
        size_t amount = selector_amount(slow, candidates->count);
        array_each (candidate, candidates)
            candidate->slow = slow->kind == SELECT_FASTEST
                                  ? candidate->rank < amount
                                  : candidate->rank >= candidates->count - amount;
        return;
    }
    struct index_list picked = {0};
    selector_pick(slow, subject, &picked);
    size_t next = 0;
    array_each (candidate, candidates) {
        while (next < picked.count && picked.items[next] < candidate->instance)
            next++;
        candidate->slow = next < picked.count && picked.items[next] == candidate->instance;
    }
    array_free(&picked);
}

static void divide(struct candidate_intervals *candidates, struct why_groups *groups,
                   struct why *why)
{
    size_t count = candidates->count, lowest_slow_rank = count;
    int64_t shortest_ns[GROUP_COUNT] = {INT64_MAX, INT64_MAX}, longest_ns[GROUP_COUNT] = {-1, -1};
    array_each (candidate, candidates) {
        struct why_bin *bin =
            &why->bins[histogram_bin(&why->scale, (double)candidate->duration_ns)];
        bin->count++;
        assert(candidate->rank < count);
        candidate->typical =
            !candidate->slow && candidate->rank >= count / 4 && candidate->rank < count - count / 4;
        if (!candidate->slow && !candidate->typical)
            continue;
        enum group group = candidate->slow ? GROUP_SLOW : GROUP_TYPICAL;
        ++*(candidate->slow ? &bin->slow_count : &bin->typical_count);
        array_push(&groups->members[group], candidate->instance);
        groups->mean_ns[group] += (double)candidate->duration_ns;
        if (candidate->slow && candidate->duration_ns > longest_ns[group])
            why->slowest = (uint32_t)candidate->instance;
        if (candidate->slow)
            lowest_slow_rank = MIN(lowest_slow_rank, candidate->rank);
        shortest_ns[group] = MIN(shortest_ns[group], candidate->duration_ns);
        longest_ns[group] = MAX(longest_ns[group], candidate->duration_ns);
    }
    for (enum group group = 0; group < GROUP_COUNT; group++)
        groups->mean_ns[group] /= (double)MAX(groups->members[group].count, 1);

    why->slow_count = groups->members[GROUP_SLOW].count;
    why->typical_count = groups->members[GROUP_TYPICAL].count;
    why->slow_ns = statistics_round(groups->mean_ns[GROUP_SLOW]);
    why->typical_ns = statistics_round(groups->mean_ns[GROUP_TYPICAL]);
    why->gap_ns = why->slow_ns - why->typical_ns;
    groups->spread_ns =
        why->typical_count ? longest_ns[GROUP_TYPICAL] - shortest_ns[GROUP_TYPICAL] : 0;
    groups->slow_are_slowest = lowest_slow_rank + why->slow_count == count;
}

static int compare_texts(const void *first, const void *second)
{
    const struct why_text *a = first, *b = second;
    return a->slow_count != b->slow_count         ? COMPARE(b->slow_count, a->slow_count)
           : a->typical_count != b->typical_count ? COMPARE(b->typical_count, a->typical_count)
                                                  : strcmp(a->text, b->text);
}

static void count_texts(const struct candidate_intervals *candidates, struct why *why)
{
    struct id_map places = {0};
    array_each (candidate, candidates) {
        const struct label *label = why->subject.label;
        const char *text = label ? label->intervals.items[candidate->instance].text : NULL;
        if (!text || !(candidate->slow || candidate->typical))
            continue;
        uint32_t place = id_map_get(&places, (uintptr_t)text);
        if (place == NO_ID) {
            id_map_put(&places, (uintptr_t)text, place = (uint32_t)why->texts.count);
            array_push(&why->texts, (struct why_text){text});
        }
        struct why_text *counts = &why->texts.items[place];
        counts->slow_count += candidate->slow;
        counts->typical_count += candidate->typical;
        counts->slow_ns += candidate->slow ? (double)candidate->duration_ns : 0;
    }
    id_map_free(&places);
    array_sort(&why->texts, compare_texts);
}

/* Of the intervals so far that cover the same threads, the one that ends last. */
struct thread_lane {
    int64_t stop_ns;
    bool counted;
};

static uint64_t lane_key(const struct instance *instance)
{
    if (instance->thread != NO_ID)
        return instance->thread;
    return instance->tid ? (uint32_t)instance->tid : id_map_key((uint32_t)instance->pid, 0);
}

struct self_overlap {
    size_t count; /* of the intervals that share time and threads with another */
    double shared_ns, total_ns;
};

static struct self_overlap find_self_overlap(const struct why *why,
                                             const struct index_list *members)
{
    struct id_map lane_ids = {0};
    ARRAY(struct thread_lane) lanes = {0};
    struct self_overlap found = {0};
    array_each (member, members) {
        struct instance instance = why_interval(why, *member);
        uint32_t id = id_map_get(&lane_ids, lane_key(&instance));
        if (id >= lanes.count) {
            id = (uint32_t)lanes.count;
            id_map_put(&lane_ids, lane_key(&instance), id);
            array_push(&lanes, (struct thread_lane){instance.start_ns});
        }
        struct thread_lane *lane = &lanes.items[id];
        int64_t overlap_ns = MIN(lane->stop_ns, instance.stop_ns) - instance.start_ns;
        if (overlap_ns > 0) {
            found.count += lane->counted ? 1 : 2;
            lane->counted = true;
            found.shared_ns += (double)overlap_ns;
        }
        if (instance.stop_ns > lane->stop_ns)
            *lane = (struct thread_lane){instance.stop_ns, overlap_ns > 0};
        found.total_ns += (double)(instance.stop_ns - instance.start_ns);
    }
    id_map_free(&lane_ids);
    array_free(&lanes);
    return found;
}

static size_t count_overlapping(const struct candidate_intervals *candidates, const struct why *why)
{
    struct index_list all = {0};
    array_each (candidate, candidates)
        array_push(&all, candidate->instance);
    struct self_overlap overlap = find_self_overlap(why, &all);
    array_free(&all);
    return overlap.shared_ns >= least_overlap_share * overlap.total_ns ? overlap.count : 0;
}

/* Intervals that lie many deep on the same threads hold the same samples over and over. Taking
 * every so many, in order of duration, loses nothing and keeps the work in step with the data. */
static void thin_group(const struct candidate_intervals *candidates, enum group group,
                       const struct why *why, struct index_list *members)
{
    struct self_overlap overlap = find_self_overlap(why, members);
    double depth = overlap.total_ns / MAX(1, overlap.total_ns - overlap.shared_ns);
    size_t stride = MIN((size_t)MIN(depth / DEEPEST_OVERLAP, 1e9), members->count / FEWEST_THINNED);
    if (stride < 2)
        return;
    size_t *by_rank = memory_zeroed(candidates->count, sizeof *by_rank);
    for (size_t i = 0; i < candidates->count; i++)
        by_rank[candidates->items[i].rank] = i;
    bool *taken = memory_zeroed(candidates->count, sizeof *taken);
    for (size_t i = 0, seen = 0; i < candidates->count; i++) {
        const struct candidate *candidate = &candidates->items[by_rank[i]];
        if (group == GROUP_SLOW ? candidate->slow : candidate->typical)
            taken[by_rank[i]] = seen++ % stride == stride / 2;
    }
    members->count = 0;
    for (size_t i = 0; i < candidates->count; i++)
        if (taken[i])
            array_push(members, candidates->items[i].instance);
    assert(members->count >= FEWEST_THINNED);
    free(taken);
    free(by_rank);
}

static void find_windows(const struct selection *selection,
                         const struct candidate_intervals *candidates, const struct why *why,
                         struct interval_set windows[WINDOW_COUNT])
{
    /* A long gap between intervals is a pause in the load, which is no fair comparison. */
    int64_t spacing_ns = (why_interval(why, array_last(candidates)->instance).start_ns -
                          why_interval(why, candidates->items[0].instance).start_ns) /
                         (int64_t)candidates->count;
    array_each (candidate, candidates) {
        struct instance instance = why_interval(why, candidate->instance);
        interval_set_add(&windows[WINDOW_OUTSIDE_SLOW], instance.start_ns,
                         saturating_sum(instance.stop_ns, 2 * spacing_ns));
        if (!candidate->slow)
            continue;
        interval_set_add(&windows[WINDOW_DURING_SLOW], instance.start_ns, instance.stop_ns);
        interval_set_add(&windows[WINDOW_AFTER_SLOW], instance.stop_ns, instance.stop_ns + 1);
    }
    struct interval_set kept = {0}, not_slow = {0};
    selection_times(selection, &kept);
    for (enum window window = 0; window < WINDOW_COUNT; window++) {
        interval_set_settle(&windows[window]);
        interval_set_intersect(&windows[window], &kept);
    }
    interval_set_unite(&not_slow, &windows[WINDOW_DURING_SLOW]);
    interval_set_complement(&not_slow);
    interval_set_intersect(&windows[WINDOW_OUTSIDE_SLOW], &not_slow);
    interval_set_free(&not_slow);
    interval_set_free(&kept);
}

struct why_groups why_groups_pick(const struct selection *selection, const struct selector *slow,
                                  struct why *why)
{
    struct why_groups groups = {0};
    struct candidate_intervals candidates = {0};
    gather(selection, &why->subject, &candidates);
    why->count = candidates.count;
    if (candidates.count) {
        rank(&candidates, why);
        mark_slow(&candidates, slow, &why->subject);
        divide(&candidates, &groups, why);
        count_texts(&candidates, why);
        why->overlapping_count = count_overlapping(&candidates, why);
        for (enum group group = 0; group < GROUP_COUNT; group++)
            thin_group(&candidates, group, why, &groups.members[group]);
        find_windows(selection, &candidates, why, groups.windows);
    }
    array_free(&candidates);
    return groups;
}

void why_groups_free(struct why_groups *groups)
{
    for (enum group group = 0; group < GROUP_COUNT; group++)
        array_free(&groups->members[group]);
    for (enum window window = 0; window < WINDOW_COUNT; window++)
        interval_set_free(&groups->windows[window]);
}
