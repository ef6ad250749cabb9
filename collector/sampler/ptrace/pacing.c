#include "sampler/ptrace/pacing.h"

#include "base/clock.h"

enum { SLACK_PERIODS = 2, OVERDUE_PERIODS = 12, MAX_WEIGHT_PERIODS = 16 };
/* A running thread's CPU time grows in steps, at the scheduler's ticks. Weights that followed those
 * steps would favour whatever a periodic program does just after one. */
#define SCHEDULER_TICK_NS (10 * NS_PER_MS)
#define MAX_BACKLOG_NS (500 * NS_PER_MS)
/* /proc rounds the time in the kernel down to 10 ms, and it is itself sampled. */
#define SYSTEM_SLACK_NS (30 * NS_PER_MS)

void pacing_advance(struct pacing *pacing, struct thread_usage before, struct thread_usage after,
                    bool was_blocked)
{
    int64_t cpu_ns = MAX(after.schedule.cpu_ns - before.schedule.cpu_ns, 0);
    int64_t waiting_ns = MAX(after.schedule.waiting_ns - before.schedule.waiting_ns, 0);
    pacing->unsampled_ns += cpu_ns;
    pacing->since_sample_ns += cpu_ns;
    pacing->system_ns =
        MIN(pacing->system_ns + MAX(after.system_ns - before.system_ns, 0), MAX_BACKLOG_NS);
    pacing->running_ns = MIN(pacing->running_ns + cpu_ns, MAX_BACKLOG_NS);
    /* The wait after a wake-up has already been shown, as blocked. */
    if (!was_blocked)
        pacing->waiting_ns = MIN(pacing->waiting_ns + waiting_ns, MAX_BACKLOG_NS);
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

/* So many periods, which grow with the number of samples from `least` until they make `most_ns`. */
static int64_t patience_periods(const struct pacing *pacing, int64_t least, int64_t most_ns,
                                int64_t period_ns)
{
    return MAX(MIN(least + pacing->samples / 4, most_ns / period_ns), least);
}

static int64_t slack_ns(const struct pacing *pacing, int64_t period_ns)
{
    return patience_periods(pacing, SLACK_PERIODS, SCHEDULER_TICK_NS, period_ns) * period_ns;
}

bool pacing_is_due(const struct pacing *pacing, int64_t period_ns)
{
    return pacing->unsampled_ns > -MAX(SLACK_PERIODS * period_ns, SCHEDULER_TICK_NS);
}

bool pacing_is_overdue(const struct pacing *pacing, int64_t period_ns)
{
    int64_t most_ns = MAX(OVERDUE_PERIODS * period_ns, 3 * SCHEDULER_TICK_NS);
    return MIN(pacing->since_sample_ns, pacing->unsampled_ns) >=
           patience_periods(pacing, 1, most_ns, period_ns) * period_ns;
}

bool pacing_allows_system_call(const struct pacing *pacing)
{
    return pacing->system_ns > -SYSTEM_SLACK_NS;
}

int64_t pacing_take_sample(struct pacing *pacing, int64_t period_ns, bool in_system_call)
{
    /* The time of missed ticks is spread over the next few samples. */
    int64_t excess_periods = (pacing->unsampled_ns - slack_ns(pacing, period_ns)) / period_ns;
    int64_t spread = patience_periods(pacing, 1, SCHEDULER_TICK_NS, period_ns);
    int64_t periods = 1 + (MAX(excess_periods, 0) + spread / 2) / spread;
    int64_t weight_ns = MIN(periods, MAX_WEIGHT_PERIODS) * period_ns;
    pacing->since_sample_ns = 0;
    pacing->unsampled_ns -= weight_ns;
    pacing->samples++;
    if (in_system_call)
        pacing->system_ns -= weight_ns;
    return weight_ns;
}
