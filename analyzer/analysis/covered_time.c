#include "analysis/covered_time.h"

static void add_instance(struct interval_set *set, const struct instance *instance)
{
    for (size_t i = 0; i < instance_stretch_count(instance); i++) {
        struct interval stretch = instance_stretch(instance, i);
        interval_set_add(set, stretch.start_ns, stretch.stop_ns);
    }
}

static void cover(struct covered_time *covered, const struct profile *profile,
                  const struct instance *instance)
{
    add_instance(&covered->anywhere, instance);
    if (instance->thread == NO_ID && !instance->pid && !instance->tid) {
        add_instance(&covered->everywhere, instance);
        return;
    }
    array_resize(&covered->threads, profile->threads.count);
    if (instance->thread != NO_ID) {
        add_instance(&covered->threads.items[instance->thread], instance);
        return;
    }
    for (uint32_t thread = 0; thread < profile->threads.count; thread++)
        if (instance_covers_thread(instance, profile, thread))
            add_instance(&covered->threads.items[thread], instance);
}

struct covered_time covered_time_of(const struct profile *profile,
                                    const struct instances *instances)
{
    struct covered_time covered = {0};
    for (size_t i = 0, count = instances_count(instances); i < count; i++) {
        struct instance instance = instances_get(instances, i);
        cover(&covered, profile, &instance);
    }
    interval_set_settle(&covered.everywhere);
    interval_set_settle(&covered.anywhere);
    array_each (set, &covered.threads) {
        for (size_t i = 0; i < covered.everywhere.count && set->count; i++)
            interval_set_add(set, covered.everywhere.items[i].start_ns,
                             covered.everywhere.items[i].stop_ns);
        interval_set_settle(set);
    }
    return covered;
}

void covered_time_free(struct covered_time *covered)
{
    interval_set_free(&covered->everywhere);
    interval_set_free(&covered->anywhere);
    array_each (set, &covered->threads)
        interval_set_free(set);
    array_free(&covered->threads);
}

const struct interval_set *covered_time_on_thread(const struct covered_time *covered,
                                                  uint32_t thread)
{
    bool has_own = thread < covered->threads.count && covered->threads.items[thread].count;
    return has_own ? &covered->threads.items[thread] : &covered->everywhere;
}

bool instances_next(const struct profile *profile, size_t *index, struct instances *subject)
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
