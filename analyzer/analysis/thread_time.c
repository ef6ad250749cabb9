#include "analysis/thread_time.h"

#include "base/search.h"

struct thread_time thread_time_of(const struct selection *selection)
{
    const struct profile_samples *samples = selection_samples(selection);
    size_t thread_count = selection->profile->threads.count;
    /* Each count stands two places up, so that filling the lists leaves their starts behind. */
    size_t *first = memory_zeroed(thread_count + 2, sizeof *first);
    for (size_t i = 0; i < samples->count; i++)
        first[samples->thread[i] + 2] += selection_keeps(selection, i);
    for (size_t i = 2; i < thread_count + 2; i++)
        first[i] += first[i - 1];

    uint32_t *kept = memory_zeroed(first[thread_count + 1] + 1, sizeof *kept);
    for (size_t i = 0; i < samples->count; i++)
        if (selection_keeps(selection, i))
            kept[first[samples->thread[i] + 1]++] = (uint32_t)i;
    return (struct thread_time){selection, first, kept};
}

void thread_time_free(struct thread_time *time)
{
    free(time->first);
    free(time->samples);
}

static const uint32_t *first_from(struct sample_range range, const int64_t *times, int64_t time_ns)
{
    return range.next +
           search_first(i, (size_t)(range.end - range.next), times[range.next[i]] >= time_ns);
}

struct sample_range thread_time_samples(const struct thread_time *time, uint32_t thread,
                                        int64_t start_ns, int64_t stop_ns)
{
    const int64_t *times = selection_samples(time->selection)->time_ns;
    struct sample_range range = {time->samples + time->first[thread],
                                 time->samples + time->first[thread + 1]};
    range.next = first_from(range, times, start_ns);
    const uint32_t *end = range.next;
    while (end < range.end && times[*end] < stop_ns)
        end++;
    return (struct sample_range){range.next, end};
}

bool thread_time_is_alive(const struct profile *profile, uint32_t thread, int64_t start_ns,
                          int64_t stop_ns)
{
    const struct profile_thread *found = &profile->threads.items[thread];
    bool goes_on = found->spans.count && array_last(&found->spans)->state != THREAD_ABSENT;
    return found->first_ns < stop_ns && (goes_on || found->last_ns >= start_ns);
}

bool thread_time_has_spans(const struct selection *selection, uint32_t thread)
{
    return !selection->by_stack_or_cpu && selection->profile->threads.items[thread].spans.count;
}
