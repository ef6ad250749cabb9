/* The time that a label or a timer covers, thread by thread, with overlaps counted once. */
#pragma once

#include "query/instances.h"
#include "query/interval_set.h"

struct footprint {
    struct interval_set everywhere; /* what covers all threads */
    struct interval_set anywhere;   /* what covers some thread */
    /* By thread: what covers it, where that is more than `everywhere`. */
    ARRAY(struct interval_set) threads;
};

struct footprint footprint_of(const struct profile *profile, const struct instances *instances);
void footprint_free(struct footprint *footprint);

const struct interval_set *footprint_on_thread(const struct footprint *footprint, uint32_t thread);

/* One of the stretches in which an instance ran: there are as many as `footprint_stretch_count`. */
static inline size_t footprint_stretch_count(const struct instance *instance)
{
    return MAX(instance->stretch_count, 1);
}

static inline struct interval footprint_stretch(const struct instance *instance, size_t index)
{
    if (!instance->stretch_count)
        return (struct interval){instance->start_ns, instance->stop_ns};
    return (struct interval){instance->stretches[index].start_ns,
                             instance->stretches[index].stop_ns};
}

/* Every label and then every timer, for `index` from 0; false once they run out. */
bool footprint_next_subject(const struct profile *profile, size_t *index,
                            struct instances *subject);
