/* Holds what some work costs to a share of the time that passes. Work may begin while the balance
 * is positive, and is paid for afterwards, so a debt delays the next piece of work. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/param.h>

struct cost_budget {
    double share;       /* of each nanosecond that passes */
    int64_t savings_ns; /* the most that can be saved up */
    int64_t balance_ns;
    int64_t earned_to_ns; /* on whichever clock the owner goes by */
};

static inline void cost_budget_earn(struct cost_budget *budget, int64_t now_ns)
{
    if (now_ns <= budget->earned_to_ns)
        return;
    int64_t earned_ns = (int64_t)((double)(now_ns - budget->earned_to_ns) * budget->share);
    budget->balance_ns = MIN(budget->balance_ns + earned_ns, budget->savings_ns);
    budget->earned_to_ns = now_ns;
}

static inline void cost_budget_spend(struct cost_budget *budget, int64_t cost_ns)
{
    budget->balance_ns -= cost_ns;
}

static inline bool cost_budget_allows(const struct cost_budget *budget)
{
    return budget->balance_ns > 0;
}

/* How much more time has to pass before the debt is paid. */
static inline int64_t cost_budget_wait_ns(const struct cost_budget *budget)
{
    return budget->balance_ns > 0 ? 0 : (int64_t)((double)-budget->balance_ns / budget->share);
}
