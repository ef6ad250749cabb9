/* Gives each candidate cause its extra time, its error and a verdict. */
#pragma once

#include "analysis/why/why_tallies.h"

/* Moves the tallies' causes into `why`, ranked. */
void why_verdicts_give(struct why_tallies *tallies, const struct why_groups *groups,
                       struct why *why);
