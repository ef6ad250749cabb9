#include "analysis/footprint.h"

static void add_instance(struct interval_set *set, const struct instance *instance)
{
    for (size_t i = 0; i < footprint_stretch_count(instance); i++) {
        struct interval stretch = footprint_stretch(instance, i);
        interval_set_add(set, stretch.start_ns, stretch.stop_ns);
    }
}

static void cover(struct footprint *footprint, const struct profile *profile,
                  const struct instance *instance)
{
    add_instance(&footprint->anywhere, instance);
    if (instance->thread == NO_ID && !instance->pid && !instance->tid) {
        add_instance(&footprint->everywhere, instance);
        return;
    }
    array_resize(&footprint->threads, profile->threads.count);
    if (instance->thread != NO_ID) {
        add_instance(&footprint->threads.items[instance->thread], instance);
        return;
    }
    for (uint32_t thread = 0; thread < profile->threads.count; thread++)
        if (instance_covers_thread(instance, profile, thread))
            add_instance(&footprint->threads.items[thread], instance);
}

struct footprint footprint_of(const struct profile *profile, const struct instances *instances)
{
    struct footprint footprint = {0};
    for (size_t i = 0, count = instances_count(instances); i < count; i++) {
        struct instance instance = instances_get(instances, i);
        cover(&footprint, profile, &instance);
    }
    interval_set_settle(&footprint.everywhere);
    interval_set_settle(&footprint.anywhere);
    array_each (set, &footprint.threads) {
        for (size_t i = 0; i < footprint.everywhere.count && set->count; i++)
            interval_set_add(set, footprint.everywhere.items[i].start_ns,
                             footprint.everywhere.items[i].stop_ns);
        interval_set_settle(set);
    }
    return footprint;
}

void footprint_free(struct footprint *footprint)
{
    interval_set_free(&footprint->everywhere);
    interval_set_free(&footprint->anywhere);
    array_each (set, &footprint->threads)
        interval_set_free(set);
    array_free(&footprint->threads);
}

const struct interval_set *footprint_on_thread(const struct footprint *footprint, uint32_t thread)
{
    bool has_own = thread < footprint->threads.count && footprint->threads.items[thread].count;
    return has_own ? &footprint->threads.items[thread] : &footprint->everywhere;
}

bool footprint_next_subject(const struct profile *profile, size_t *index, struct instances *subject)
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
