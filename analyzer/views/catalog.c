/* The list of views. The report's --view, the commands, help and completion all read it. */
#include "views/view.h"

extern const struct view functions_view;
extern const struct view lines_view;
extern const struct view callers_view;
extern const struct view tree_view;
extern const struct view source_view;
extern const struct view asm_view;
extern const struct view objects_view;
extern const struct view threads_view;
extern const struct view labels_view;
extern const struct view timers_view;
extern const struct view budget_view;
extern const struct view waits_view;
extern const struct view why_view;
extern const struct view diff_view;
extern const struct view info_view;

/* clang-format off */
const struct view *const view_catalog[] = {
    &functions_view,
    &lines_view,
    &callers_view,
    &tree_view,
    &source_view,
    &asm_view,
    &objects_view,
    &threads_view,
    &labels_view,
    &timers_view,
    &budget_view,
    &waits_view,
    &why_view,
    &diff_view,
    &info_view,
    NULL,
};
/* clang-format on */
