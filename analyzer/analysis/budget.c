#include "analysis/budget.h"

#include "analysis/saturating.h"
#include "analysis/statistics.h"

struct span_counting {
    struct budget *budget;
    const struct idleness *idleness;
    bool counts_running;
};

static void count_span(void *context, const struct span_piece *piece)
{
    const struct span_counting *counting = context;
    struct budget *budget = counting->budget;
    int64_t ns = piece->stop_ns - piece->start_ns;
    if (piece->state == THREAD_RUNNING)
        saturating_add(&budget->running_ns, counting->counts_running ? ns : 0);
    else
        saturating_add(&budget->ns[piece->state == THREAD_BLOCKED ? TIME_BLOCKED : TIME_PREEMPTED],
                       ns);
    if (counting->idleness && idleness_covers(counting->idleness, piece))
        saturating_add(&budget->idle_ns, ns);
}

void budget_add_stretch(struct budget *budget, const struct thread_time *time,
                        const struct idleness *idleness, uint32_t thread, int64_t start_ns,
                        int64_t stop_ns)
{
    const struct profile *profile = time->selection->profile;
    struct span_counting counting = {budget, idleness,
                                     thread_time_has_spans(time->selection, thread)};
    selection_each_span(time->selection, thread, start_ns, stop_ns, count_span, &counting);

    struct sample_range range = thread_time_samples(time, thread, start_ns, stop_ns);
    for (; range.next < range.end; range.next++) {
        int64_t ns = profile->weights.items[profile->samples.weight[*range.next]].value;
        uint32_t stack = profile->samples.stack[*range.next];
        saturating_add(&budget->ns[time_state_of_stack(profile, stack)], ns);
        if (!counting.counts_running)
            saturating_add(&budget->running_ns, ns);
    }
}

void budget_settle(struct budget *budget)
{
    int64_t *ns = budget->ns, sampled_ns = saturating_sum(ns[TIME_USER], ns[TIME_KERNEL]);
    /* A sample stands for a whole period, which can be more than the stretch that it fell in. */
    if (sampled_ns > budget->running_ns && sampled_ns > 0) {
        double kernel_share = (double)ns[TIME_KERNEL] / (double)sampled_ns;
        sampled_ns = budget->running_ns;
        ns[TIME_KERNEL] = MIN(sampled_ns, statistics_round(kernel_share * (double)sampled_ns));
        ns[TIME_USER] = sampled_ns - ns[TIME_KERNEL];
    }
    ns[TIME_UNSAMPLED] = budget->running_ns - sampled_ns;
}

int64_t budget_elapsed_ns(const struct budget *budget)
{
    return saturating_sum(budget->running_ns,
                          saturating_sum(budget->ns[TIME_PREEMPTED], budget->ns[TIME_BLOCKED]));
}
