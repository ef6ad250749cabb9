/* The time that a label or a timer covers, thread by thread, with overlaps counted once. */
#pragma once

#include "query/instances.h"
#include "query/interval_set.h"

struct covered_time {
    struct interval_set everywhere; /* what covers all threads */
    struct interval_set anywhere;   /* what covers some thread */
    /* By thread: what covers it, where that is more than `everywhere`. */
    ARRAY(struct interval_set) threads;
};

struct covered_time covered_time_of(const struct profile *profile,
                                    const struct instances *instances);
void covered_time_free(struct covered_time *covered);

const struct interval_set *covered_time_on_thread(const struct covered_time *covered,
                                                  uint32_t thread);

/* One of the stretches in which an instance ran: there are as many as `instance_stretch_count`. */
static inline size_t instance_stretch_count(const struct instance *instance)
{
    return MAX(instance->stretch_count, 1);
}

static inline struct interval instance_stretch(const struct instance *instance, size_t index)
{
    if (!instance->stretch_count)
        return (struct interval){instance->start_ns, instance->stop_ns};
    return (struct interval){instance->stretches[index].start_ns,
                             instance->stretches[index].stop_ns};
}

/* Every label and then every timer, for `index` from 0; false once they run out. */
bool instances_next(const struct profile *profile, size_t *index, struct instances *subject);
