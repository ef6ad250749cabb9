#include "views/latency/coverage.h"

static void add_instance(struct interval_set *set, const struct instance *instance)
{
    for (size_t i = 0; i < coverage_stretch_count(instance); i++) {
        struct interval stretch = coverage_stretch(instance, i);
        interval_set_add(set, stretch.start_ns, stretch.stop_ns);
    }
}

static void cover(struct coverage *coverage, const struct profile *profile,
                  const struct instance *instance)
{
    add_instance(&coverage->anywhere, instance);
    if (instance->thread == NO_ID && !instance->pid && !instance->tid) {
        add_instance(&coverage->everywhere, instance);
        return;
    }
    array_resize(&coverage->threads, profile->threads.count);
    if (instance->thread != NO_ID) {
        add_instance(&coverage->threads.items[instance->thread], instance);
        return;
    }
    for (uint32_t thread = 0; thread < profile->threads.count; thread++)
        if (instance_covers_thread(instance, profile, thread))
            add_instance(&coverage->threads.items[thread], instance);
}

struct coverage coverage_of(const struct profile *profile, const struct instances *instances)
{
    struct coverage coverage = {0};
    for (size_t i = 0, count = instances_count(instances); i < count; i++) {
        struct instance instance = instances_get(instances, i);
        cover(&coverage, profile, &instance);
    }
    interval_set_settle(&coverage.everywhere);
    interval_set_settle(&coverage.anywhere);
    array_each (set, &coverage.threads) {
        for (size_t i = 0; i < coverage.everywhere.count && set->count; i++)
            interval_set_add(set, coverage.everywhere.items[i].start_ns,
                             coverage.everywhere.items[i].stop_ns);
        interval_set_settle(set);
    }
    return coverage;
}

void coverage_free(struct coverage *coverage)
{
    interval_set_free(&coverage->everywhere);
    interval_set_free(&coverage->anywhere);
    array_each (set, &coverage->threads)
        interval_set_free(set);
    array_free(&coverage->threads);
}

const struct interval_set *coverage_on_thread(const struct coverage *coverage, uint32_t thread)
{
    bool has_own = thread < coverage->threads.count && coverage->threads.items[thread].count;
    return has_own ? &coverage->threads.items[thread] : &coverage->everywhere;
}

bool coverage_next_subject(const struct profile *profile, size_t *index, struct instances *subject)
{
    const struct label_set *labels = profile->labels;
    if (*index < labels->count) {
        *subject = (struct instances){.label = &labels->items[(*index)++]};
        return true;
    }
    while (*index - labels->count < profile->timers.count) {
        *subject = (struct instances){.timer = &profile->timers.items[(*index)++ - labels->count]};
        if (subject->timer->record.kind == TIMER_TIMER)
            return true;
    }
    return false;
}
