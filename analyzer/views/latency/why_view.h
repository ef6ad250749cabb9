/* The table of the `why` view, for a screen that draws the same analysis. */
#pragma once

#include "analysis/why/why.h"
#include "views/view.h"

/* Fills an empty table as the view does, with a row for each of `causes`, in order. */
void why_tabulate(const struct why *why, struct table *table);
