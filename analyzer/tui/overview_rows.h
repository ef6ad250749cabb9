/* The two rows above the functions: what the process mostly does, and the places that matter, each
 * with its key. A zeroed one is empty and ready. */
#pragma once

#include "analysis/overview.h"
#include "tui/pages/page.h"

enum { OVERVIEW_FIRST_KEY = 'X' };

struct overview_rows {
    struct overview overview;
    int64_t next_build_ns; /* before which a growing recording is not followed */
};

/* `state` is that of the page below it. */
void overview_rows_update(struct overview_rows *rows, const struct page_context *context,
                          enum page_state state);
int overview_rows_height(const struct overview_rows *rows);
void overview_rows_draw(const struct overview_rows *rows, const struct profile *profile,
                        struct rect area);
