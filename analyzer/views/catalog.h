/* Each view, for code that opens a particular one. */
#pragma once

#include "views/view.h"

extern const struct view functions_view;
extern const struct view lines_view;
extern const struct view callers_view;
extern const struct view tree_view;
extern const struct view source_view;
extern const struct view asm_view;
extern const struct view objects_view;
extern const struct view threads_view;
extern const struct view processes_view;
extern const struct view ranks_view;
extern const struct view regions_view;
extern const struct view labels_view;
extern const struct view timers_view;
extern const struct view budget_view;
extern const struct view waits_view;
extern const struct view why_view;
extern const struct view diff_view;
extern const struct view info_view;
