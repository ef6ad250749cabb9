#include "query/coverage.h"

static struct interval_set *set_for(struct coverage *coverage, const struct instance *instance)
{
    if (!coverage->by_thread_id && !instance->pid && !instance->tid)
        return &coverage->everyone;
    uint64_t key = coverage->by_thread_id
                       ? instance->thread
                       : id_map_key((uint32_t)instance->pid, (uint32_t)instance->tid);
    uint32_t id = id_map_get(&coverage->set_ids, key);
    if (id == NO_ID) {
        id = (uint32_t)coverage->sets.count;
        id_map_put(&coverage->set_ids, key, id);
        array_push(&coverage->sets, (struct interval_set){0});
        coverage->threads.count = 0;
    }
    return &coverage->sets.items[id];
}

void coverage_add(struct coverage *coverage, const struct instances *instances,
                  const struct index_list *picked, size_t from)
{
    coverage->by_thread_id = instances->timer;
    for (size_t place = from; place < picked->count; place++) {
        struct instance instance = instances_get(instances, picked->items[place]);
        struct interval_set *set = set_for(coverage, &instance);
        if (!instance.stretch_count)
            interval_set_add(set, instance.start_ns, instance.stop_ns);
        for (size_t i = 0; i < instance.stretch_count; i++)
            interval_set_add(set, instance.stretches[i].start_ns, instance.stretches[i].stop_ns);
    }
    interval_set_settle(&coverage->everyone);
    array_each (set, &coverage->sets)
        interval_set_settle(set);
}

void coverage_meet_threads(struct coverage *coverage, const struct profile *profile)
{
    if (coverage->worker_count != profile->worker_count)
        coverage->threads.count = 0;
    coverage->worker_count = profile->worker_count;
    for (size_t id = coverage->threads.count; coverage->sets.count && id < profile->threads.count;
         id++) {
        uint32_t pid = (uint32_t)profile->threads.items[id].id.pid;
        uint32_t tid = (uint32_t)profile->threads.items[id].id.tid;
        const uint64_t keys[COVERAGE_WAYS] = {
            coverage->by_thread_id ? id : id_map_key(pid, tid),
            coverage->by_thread_id ? profile->threads.items[id].master : id_map_key(pid, 0),
            id_map_key(0, tid)};
        struct thread_coverage thread = {0};
        for (size_t way = 0; way < (coverage->by_thread_id ? 2 : COVERAGE_WAYS); way++) {
            uint32_t set = id_map_get(&coverage->set_ids, keys[way]);
            if (set != NO_ID)
                thread.sets[thread.count++] = set;
        }
        array_push(&coverage->threads, thread);
    }
}

void coverage_free(struct coverage *coverage)
{
    interval_set_free(&coverage->everyone);
    array_each (set, &coverage->sets)
        interval_set_free(set);
    array_free(&coverage->sets);
    id_map_free(&coverage->set_ids);
    array_free(&coverage->threads);
}

static bool set_at(const struct interval_set *set, int64_t time_ns, int64_t *until_ns)
{
    size_t at = interval_set_seek(set, time_ns);
    if (at == set->count)
        return false;
    bool inside = set->items[at].start_ns <= time_ns;
    *until_ns = MIN(*until_ns, inside ? set->items[at].stop_ns : set->items[at].start_ns);
    return inside;
}

static bool own_sets_at(const struct coverage *coverage, uint32_t thread, int64_t time_ns,
                        int64_t *until_ns)
{
    bool covered = false;
    for (uint32_t i = 0;
         thread < coverage->threads.count && i < coverage->threads.items[thread].count; i++)
        covered |= set_at(&coverage->sets.items[coverage->threads.items[thread].sets[i]], time_ns,
                          until_ns);
    return covered;
}

bool coverage_at(const struct coverage *coverage, uint32_t thread, int64_t time_ns,
                 int64_t *until_ns)
{
    return set_at(&coverage->everyone, time_ns, until_ns) ||
           own_sets_at(coverage, thread, time_ns, until_ns);
}

/* The first of times[from..count) that is at or after `time_ns`, which is usually near. */
static size_t gallop(const int64_t *times, size_t from, size_t count, int64_t time_ns)
{
    size_t step = 1;
    for (; from + step <= count && times[from + step - 1] < time_ns; step *= 2)
        from += step;
    for (step /= 2; step; step /= 2)
        if (from + step <= count && times[from + step - 1] < time_ns)
            from += step;
    return from;
}

static void set_bits(uint64_t *bits, size_t from, size_t to)
{
    while (from < to) {
        size_t width = MIN(to - from, 64 - from % 64);
        bits[from / 64] |= UINT64_MAX >> (64 - width) << from % 64;
        from += width;
    }
}

static void mark_everyone(const struct interval_set *set, const int64_t *times, size_t count,
                          uint64_t *bits)
{
    size_t to = 0;
    for (size_t at = interval_set_seek(set, times[0]); at < set->count && to < count; at++) {
        size_t from = gallop(times, to, count, set->items[at].start_ns);
        to = gallop(times, from, count, set->items[at].stop_ns);
        set_bits(bits, from, to);
    }
}

void coverage_mark_samples(const struct coverage *coverage, const struct profile_samples *samples,
                           size_t first, size_t count, uint64_t *bits)
{
    const int64_t *times = samples->time_ns + first;
    mark_everyone(&coverage->everyone, times, count, bits);
    /* An answer holds for a while, so the last one of each thread is kept. */
    struct answer {
        int64_t until_ns;
        uint32_t thread;
        bool covered;
    } answers[128] = {{0}};
    for (size_t i = 0; coverage->sets.count && i < count; i++) {
        uint32_t thread = samples->thread[first + i];
        struct answer *answer = &answers[thread % COUNT_OF(answers)];
        if (answer->thread != thread || times[i] >= answer->until_ns) {
            *answer = (struct answer){INT64_MAX, thread};
            answer->covered = own_sets_at(coverage, thread, times[i], &answer->until_ns);
        }
        bits[i / 64] |= (uint64_t)answer->covered << i % 64;
    }
}

void coverage_add_times(const struct coverage *coverage, struct interval_set *times)
{
    array_each (set, &coverage->sets)
        array_each (interval, set)
            interval_set_add(times, interval->start_ns, interval->stop_ns);
    interval_set_settle(times);
    interval_set_unite(times, &coverage->everyone);
}
