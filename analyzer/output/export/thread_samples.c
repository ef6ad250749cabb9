#include "output/export/thread_samples.h"

struct thread_samples thread_samples_of(const struct selection *selection)
{
    const struct profile_samples *samples = &selection->profile->samples;
    size_t threads = selection->profile->threads.count;
    /* Counted two places on, so that filling moves each start into its own place. */
    size_t *starts = memory_zeroed(threads + 2, sizeof *starts);
    for (size_t i = 0; i < samples->count; i++)
        starts[samples->thread[i] + 2] += selection_keeps(selection, i);
    for (size_t thread = 0; thread < threads; thread++)
        starts[thread + 2] += starts[thread + 1];
    struct thread_samples grouped = {starts,
                                     memory_zeroed(starts[threads + 1], sizeof *grouped.samples)};
    for (size_t i = 0; i < samples->count; i++)
        if (selection_keeps(selection, i))
            grouped.samples[starts[samples->thread[i] + 1]++] = i;
    return grouped;
}

void thread_samples_free(struct thread_samples *grouped)
{
    free(grouped->starts);
    free(grouped->samples);
}
