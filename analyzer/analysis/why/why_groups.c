#include "analysis/why/why_groups.h"

#include "analysis/statistics.h"
#include "base/id_map.h"

/* Logs round their times, so neighbours that only touch can seem to overlap a little. */
static const double least_overlap_share = 0.01;

struct candidate {
    size_t instance;
    int64_t duration_ns;
    size_t rank; /* from the shortest; of equals, the earlier ranks as longer */
    bool slow;
};

struct candidate_intervals {
    ARRAY_OF(struct candidate);
};

static bool passes(const struct selection *selection, const struct instance *instance)
{
    if (instance->thread != NO_ID)
        return selection_keeps_event(selection, instance->thread, instance->start_ns);
    if (!*selection->filter)
        return true;
    for (uint32_t thread = 0; thread < selection->profile->threads.count; thread++)
        if (instance_covers_thread(instance, selection->profile, thread) &&
            selection_keeps_event(selection, thread, instance->start_ns))
            return true;
    return false;
}

static void gather(const struct selection *selection, const struct instances *subject,
                   struct candidate_intervals *candidates)
{
    for (size_t i = 0, count = instances_count(subject); i < count; i++) {
        struct instance instance = instances_get(subject, i);
        if (instance.duration_ns >= 0 && passes(selection, &instance))
            array_push(candidates, (struct candidate){i, instance.duration_ns});
    }
}

static size_t first_place_of(const int64_t *sorted, size_t count, int64_t value)
{
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (sorted[middle] < value)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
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
        size_t first = first_place_of(sorted, count, candidates->items[i].duration_ns);
        candidates->items[i].rank = first + equals[first]++;
    }
    why->scale = histogram_scale_for((double)sorted[0], (double)sorted[count - 1], WHY_BINS);
    free(equals);
    free(sorted);
}

static size_t amount_of(const struct selector *selector, size_t count)
{
    const __int128 whole = 100 * (__int128)1000000000;
    __int128 amount = selector->amount;
    if (selector->percent)
        amount = (amount * count + whole - 1) / whole;
    return (size_t)MIN(amount, count);
}

static void mark_slow(struct candidate_intervals *candidates, const struct selector *slow,
                      const struct instances *subject)
{
    /* Unlike in a filter, the ranking is among those that pass: `!warmup` must take effect. */
    if (slow->kind == SELECT_SLOWEST || slow->kind == SELECT_FASTEST) {
        size_t amount = amount_of(slow, candidates->count);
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
        if (!candidate->slow &&
            (candidate->rank < count / 4 || candidate->rank >= count - count / 4))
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

static size_t count_overlapping(struct candidate_intervals *candidates,
                                const struct instances *subject)
{
    struct id_map lane_ids = {0};
    ARRAY(struct thread_lane) lanes = {0};
    size_t count = 0;
    double shared_ns = 0, total_ns = 0;
    array_each (candidate, candidates) {
        struct instance instance = instances_get(subject, candidate->instance);
        uint32_t id = id_map_get(&lane_ids, lane_key(&instance));
        if (id >= lanes.count) {
            id = (uint32_t)lanes.count;
            id_map_put(&lane_ids, lane_key(&instance), id);
            array_push(&lanes, (struct thread_lane){instance.start_ns});
        }
        struct thread_lane *lane = &lanes.items[id];
        int64_t overlap_ns = MIN(lane->stop_ns, instance.stop_ns) - instance.start_ns;
        if (overlap_ns > 0) {
            count += lane->counted ? 1 : 2;
            lane->counted = true;
            shared_ns += (double)overlap_ns;
        }
        if (instance.stop_ns > lane->stop_ns)
            *lane = (struct thread_lane){instance.stop_ns, overlap_ns > 0};
        total_ns += (double)instance.duration_ns;
    }
    id_map_free(&lane_ids);
    array_free(&lanes);
    return shared_ns >= least_overlap_share * total_ns ? count : 0;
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
        why->overlapping_count = count_overlapping(&candidates, &why->subject);
    }
    array_free(&candidates);
    return groups;
}

void why_groups_free(struct why_groups *groups)
{
    for (enum group group = 0; group < GROUP_COUNT; group++)
        array_free(&groups->members[group]);
}
