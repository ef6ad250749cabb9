/* Changing the filter by what the cursor is on. */
#pragma once

#include "tui/screen.h"

/* ACTION_INCLUDE and ACTION_EXCLUDE toggle. ACTION_NARROW includes, and goes to the functions. */
void narrowing_act(struct screen *screen, const struct row *subject, enum action action);
