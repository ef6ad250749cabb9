/* The other labels and timers that go with being slow. */
#pragma once

#include "analysis/why/why_groups.h"

/* Fills `why->overlaps`. Returns false if it was interrupted. */
bool why_overlaps_find(const struct why_groups *groups, struct progress *progress, struct why *why);
