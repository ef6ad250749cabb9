/* Time in the kernel or the C library tells a person little until they know whose it is. So such a
 * row, if it is large, goes on to name the program's functions that made the calls. */
#pragma once

#include "analysis/fold.h"
#include "views/table.h"

/* Sets the `remark` of those rows, each of which is about its function's self time. */
void main_callers_remark(struct table *table, const struct stack_weights *weights);
