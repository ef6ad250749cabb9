#include "sampler/perf/duty_cycle.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"

#define REVIEW_NS (100 * NS_PER_MS)
#define WINDOW_NS (2 * NS_PER_MS)
#define LONGEST_WINDOW_NS (20 * NS_PER_MS)
/* Shares of the target's time: what the clocks are held to, and what they cost before they are. */
#define BUDGET 0.04
#define TOLERATED 0.15
/* What the clocks may cost beyond that while every tick is wanted: at once, and in the long run. */
#define EXEMPT_NS (250 * NS_PER_MS)
#define EXEMPT_SHARE 0.01
#define FADING 0.75
enum { MAX_RATIO = 8, WINDOW_PER_TURN_COST = 10, WEIGHT_STEPS = 8 };

struct duty_cycle duty_cycle_begin(int64_t switch_cost_ns, int64_t now_ns)
{
    return (struct duty_cycle){
        .switch_cost_ns = switch_cost_ns,
        .random_state = {(unsigned short)now_ns, (unsigned short)(now_ns >> 16)},
        .exemptions = {EXEMPT_SHARE, EXEMPT_NS, EXEMPT_NS, now_ns},
        .ratio = 1,
        .weight = 1,
        .due_ns = INT64_MAX,
        .reviewed_ns = now_ns,
    };
}

/* With many threads on many CPUs a turn is itself dear, so the windows grow. */
static int64_t window_ns(const struct duty_cycle *cycle)
{
    return MAX(WINDOW_NS, WINDOW_PER_TURN_COST * cycle->turn_cost_ns);
}

static unsigned choose_ratio(struct duty_cycle *cycle, double cost_share)
{
    bool is_dear = cost_share >= (cycle->ratio > 1 ? TOLERATED * 2 / 3 : TOLERATED);
    if (!is_dear || window_ns(cycle) > LONGEST_WINDOW_NS)
        return 1;
    if (cycle->wants_every_tick && cost_budget_allows(&cycle->exemptions)) {
        cost_budget_spend(&cycle->exemptions, (int64_t)(MIN(cost_share, 1) * REVIEW_NS));
        return 1;
    }
    return (unsigned)MIN(cost_share / BUDGET + 1, MAX_RATIO);
}

/* The threads do not get quite the windows' share of their time in them, since the collector is at
 * work there. So the weight is corrected by what they did get lately. A prior of a few windows
 * keeps it steady, and rounding keeps the distinct weights few. */
static void review(struct duty_cycle *cycle, struct run_totals totals, int64_t now_ns)
{
    double ran_ns = (double)(totals.ran_ns - cycle->reviewed.ran_ns);
    double clocked_ns = (double)(totals.clocked_ns - cycle->reviewed.clocked_ns);
    double cost_ns =
        (double)(totals.switches - cycle->reviewed.switches) * (double)cycle->switch_cost_ns;
    cycle->recent_ran_ns = cycle->recent_ran_ns * FADING + (cycle->ratio > 1 ? ran_ns : 0);
    cycle->recent_clocked_ns =
        cycle->recent_clocked_ns * FADING + (cycle->ratio > 1 ? clocked_ns * cycle->ratio : 0);
    cost_budget_earn(&cycle->exemptions, now_ns);
    /* So that a few slow turns do not rule out windows for good. */
    cycle->turn_cost_ns -= cycle->turn_cost_ns / 128;
    cycle->ratio =
        choose_ratio(cycle, cost_ns / MAX(ran_ns, (double)(now_ns - cycle->reviewed_ns)));
    double prior_ns = (double)(window_ns(cycle) * MAX_RATIO);
    double correction = (cycle->recent_ran_ns + prior_ns) / (cycle->recent_clocked_ns + prior_ns);
    int64_t steps = (int64_t)(cycle->ratio * correction * WEIGHT_STEPS + 0.5);
    cycle->weight = cycle->ratio > 1 ? (double)steps / WEIGHT_STEPS : 1;
    cycle->reviewed = totals;
    cycle->reviewed_ns = now_ns;
}

static int64_t around(struct duty_cycle *cycle, int64_t mean_ns)
{
    return (int64_t)((double)mean_ns * (0.5 + erand48(cycle->random_state)));
}

bool duty_cycle_step(struct duty_cycle *cycle, struct run_totals totals, int64_t now_ns)
{
    bool is_cycling = cycle->ratio > 1;
    if (is_cycling && now_ns < cycle->due_ns)
        return false;
    if (is_cycling && !cycle->resting)
        cycle->rest_owed_ns += (cycle->due_ns - cycle->turned_ns) * cycle->ratio;
    cycle->rest_owed_ns -= is_cycling ? now_ns - cycle->turned_ns : 0;
    /* Only between whole cycles, so that the totals hold each window together with its rest. */
    bool ends_cycle = cycle->resting || !is_cycling;
    if (ends_cycle && now_ns - cycle->reviewed_ns >= REVIEW_NS)
        review(cycle, totals, now_ns);
    cycle->turned_ns = now_ns;
    cycle->resting = !ends_cycle;
    int64_t most_owed_ns = cycle->ratio > 1 ? 4 * window_ns(cycle) * cycle->ratio : 0;
    cycle->rest_owed_ns = MAX(MIN(cycle->rest_owed_ns, most_owed_ns), -most_owed_ns);
    if (cycle->ratio == 1)
        cycle->due_ns = INT64_MAX;
    else
        cycle->due_ns =
            now_ns + around(cycle, cycle->resting ? MAX(cycle->rest_owed_ns, 0) : window_ns(cycle));
    return is_cycling || cycle->ratio > 1;
}

void duty_cycle_note_turn(struct duty_cycle *cycle, int64_t cost_ns)
{
    cycle->turn_cost_ns += (cost_ns - cycle->turn_cost_ns) / 8;
}
