/* The list of views. The report's --view, the commands, help and completion all read it. */
#include "views/catalog.h"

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
    &processes_view,
    &labels_view,
    &timers_view,
    &budget_view,
    &waits_view,
    &why_view,
    &diff_view,
    &ranks_view,
    &regions_view,
    &info_view,
    NULL,
};
/* clang-format on */
