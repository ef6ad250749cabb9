/* Changing the filter by what the cursor is on. */
#pragma once

#include "query/interval_set.h"
#include "tui/page.h"

/* ACTION_INCLUDE and ACTION_EXCLUDE toggle. ACTION_NARROW includes, and goes to the functions. */
void narrowing_act(struct screen *screen, const struct row *subject, enum action action);
/* The term for the timeline's selection, on the subject's thread or instance if it has one.
 * For the caller to free. */
char *narrowing_range_term(const struct screen *screen, const struct row *subject);
