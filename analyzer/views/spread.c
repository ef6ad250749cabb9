#include "views/spread.h"

#include "base/id_map.h"
#include "views/fold.h"

/* The time of one group with one stack. */
struct share {
    uint32_t group; /* its first thread */
    uint32_t stack;
    int64_t ns;
};

struct shares {
    ARRAY_OF(struct share);
    struct id_map places;
    uint32_t *group_by_thread;
};

/* One function's time in the group at hand. */
struct tally {
    int64_t self_ns, total_ns;
    size_t last_share; /* plus one */
    size_t groups_with_self, groups_with_total;
};

int32_t spread_group_number(const struct profile_thread *thread, enum view_by by)
{
    return by == BY_RANK ? thread->rank : by == BY_PID ? thread->id.pid : thread->id.tid;
}

static uint32_t *group_threads(const struct profile *profile, enum view_by by)
{
    uint32_t *groups = memory_zeroed(profile->threads.count, sizeof *groups);
    struct id_map firsts = {0};
    for (uint32_t id = 0; id < profile->threads.count; id++) {
        const struct profile_thread *thread = &profile->threads.items[id];
        uint64_t key = id_map_key(by == BY_RANK ? 0 : thread->stream,
                                  by == BY_THREAD ? id : (uint32_t)spread_group_number(thread, by));
        if (id_map_get(&firsts, key) == NO_ID)
            id_map_put(&firsts, key, id);
        groups[id] = id_map_get(&firsts, key);
    }
    id_map_free(&firsts);
    return groups;
}

static void add_share(struct shares *shares, uint32_t thread, uint32_t stack, int64_t ns)
{
    uint32_t group = shares->group_by_thread[thread];
    uint32_t place = id_map_get(&shares->places, id_map_key(group, stack));
    if (place == NO_ID) {
        id_map_put(&shares->places, id_map_key(group, stack), (uint32_t)shares->count);
        array_push(shares, (struct share){group, stack, ns});
    } else {
        shares->items[place].ns += ns;
    }
}

static void add_wait(void *shares, const struct span_piece *piece)
{
    if (piece->state != THREAD_RUNNING)
        add_share(shares, piece->thread, piece->stack, piece->stop_ns - piece->start_ns);
}

static int compare_groups(const void *a, const void *b)
{
    return COMPARE(((const struct share *)a)->group, ((const struct share *)b)->group);
}

static struct shares collect_shares(const struct selection *selection, enum view_by by,
                                    enum metric metric)
{
    const struct profile *profile = selection->profile;
    const struct profile_samples *samples = &profile->samples;
    struct shares shares = {.group_by_thread = group_threads(profile, by)};
    for (size_t i = 0; i < samples->count; i++)
        if (selection_keeps(selection, i))
            add_share(&shares, samples->thread[i], samples->stack[i],
                      profile->weights.items[samples->weight[i]].ns);
    for (uint32_t id = 0; metric == METRIC_WALL && id < profile->threads.count; id++)
        selection_each_span(selection, id, 0, INT64_MAX, add_wait, &shares);
    id_map_free(&shares.places);
    free(shares.group_by_thread);
    shares.group_by_thread = NULL;
    array_sort(&shares, compare_groups);
    return shares;
}

/* `mean_ns` holds the sum until the end. */
static void enter_time(struct spread_of_time *spread, size_t *groups, int64_t ns, uint32_t group)
{
    if (!ns)
        return;
    spread->lowest_ns = (*groups)++ ? MIN(spread->lowest_ns, ns) : ns;
    spread->mean_ns += ns;
    if (ns > spread->highest_ns) {
        spread->highest_ns = ns;
        spread->highest_thread = group;
    }
}

static void settle(struct spread_of_time *spread, size_t groups_with_time, size_t group_count)
{
    if (groups_with_time < group_count)
        spread->lowest_ns = 0;
    if (groups_with_time)
        spread->mean_ns /= (int64_t)group_count;
    else
        spread->highest_thread = NO_ID;
}

/* Adds up the group that begins at `first`, and returns where the next begins. */
static size_t fold_group(const struct profile *profile, const struct shares *shares, size_t first,
                         struct tally *tallies, struct spread *spreads)
{
    struct function_list path = {0}, seen = {0};
    uint32_t group = shares->items[first].group;
    size_t next = first;
    for (; next < shares->count && shares->items[next].group == group; next++) {
        fold_stack_path(profile, shares->items[next].stack, &path);
        array_each (function, &path) {
            struct tally *tally = &tallies[*function];
            if (tally->last_share <= first)
                array_push(&seen, *function);
            if (tally->last_share <= next)
                tally->total_ns += shares->items[next].ns;
            tally->last_share = next + 1;
        }
        if (path.count)
            tallies[*array_last(&path)].self_ns += shares->items[next].ns;
    }
    array_each (function, &seen) {
        struct tally *tally = &tallies[*function];
        enter_time(&spreads[*function].self, &tally->groups_with_self, tally->self_ns, group);
        enter_time(&spreads[*function].total, &tally->groups_with_total, tally->total_ns, group);
        tally->self_ns = tally->total_ns = 0;
    }
    array_free(&path);
    array_free(&seen);
    return next;
}

struct spread *spread_functions(const struct selection *selection, enum view_by by,
                                enum metric metric, size_t *group_count)
{
    const struct profile *profile = selection->profile;
    struct shares shares = collect_shares(selection, by, metric);
    struct spread *spreads = memory_zeroed(profile->functions.count, sizeof *spreads);
    struct tally *tallies = memory_zeroed(profile->functions.count, sizeof *tallies);
    *group_count = 0;
    for (size_t next = 0; next < shares.count; ++*group_count)
        next = fold_group(profile, &shares, next, tallies, spreads);
    for (size_t id = 0; id < profile->functions.count; id++) {
        settle(&spreads[id].self, tallies[id].groups_with_self, *group_count);
        settle(&spreads[id].total, tallies[id].groups_with_total, *group_count);
    }
    free(tallies);
    array_free(&shares);
    return spreads;
}
