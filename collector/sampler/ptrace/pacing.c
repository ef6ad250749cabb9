#include "sampler/ptrace/pacing.h"

#include "base/clock.h"

enum { SLACK_PERIODS = 2, MAX_WEIGHT_PERIODS = 16 };
#define MAX_BACKLOG_NS (500 * NS_PER_MS)
/* /proc rounds the time in the kernel down to 10 ms, and it is itself sampled. */
#define SYSTEM_SLACK_NS (30 * NS_PER_MS)

void pacing_advance(struct pacing *pacing, struct thread_usage before, struct thread_usage after,
                    bool was_blocked)
{
    int64_t cpu_ns = MAX(after.cpu_ns - before.cpu_ns, 0);
    int64_t waiting_ns = MAX(after.waiting_ns - before.waiting_ns, 0);
    pacing->unsampled_ns += cpu_ns;
    pacing->system_ns =
        MIN(pacing->system_ns + MAX(after.system_ns - before.system_ns, 0), MAX_BACKLOG_NS);
    pacing->running_ns = MIN(pacing->running_ns + cpu_ns, MAX_BACKLOG_NS);
    /* The wait after a wake-up has already been shown, as blocked. */
    if (!was_blocked)
        pacing->waiting_ns = MIN(pacing->waiting_ns + waiting_ns, MAX_BACKLOG_NS);
    pacing->contended_ns =
        MAX(MIN(pacing->contended_ns + waiting_ns, MAX_BACKLOG_NS) - cpu_ns / 4, 0);
}

enum thread_state pacing_choose_state(struct pacing *pacing, int64_t interval_ns)
{
    if (pacing->waiting_ns >= interval_ns / 2 && pacing->waiting_ns > pacing->running_ns) {
        pacing->waiting_ns -= interval_ns;
        return THREAD_PREEMPTED;
    }
    pacing->running_ns = MAX(pacing->running_ns - interval_ns, -MAX_BACKLOG_NS);
    return THREAD_RUNNING;
}

bool pacing_is_due(const struct pacing *pacing, int64_t period_ns)
{
    if (pacing->contended_ns > period_ns / 2)
        return pacing->unsampled_ns >= period_ns / 2;
    return pacing->unsampled_ns > -SLACK_PERIODS * period_ns;
}

bool pacing_allows_system_call(const struct pacing *pacing)
{
    return pacing->system_ns > -SYSTEM_SLACK_NS;
}

int64_t pacing_take_sample(struct pacing *pacing, int64_t period_ns, bool in_system_call)
{
    int64_t periods = pacing->unsampled_ns / period_ns - SLACK_PERIODS + 1;
    int64_t weight_ns = MIN(MAX(periods, 1), MAX_WEIGHT_PERIODS) * period_ns;
    pacing->unsampled_ns -= weight_ns;
    if (in_system_call)
        pacing->system_ns -= weight_ns;
    return weight_ns;
}
