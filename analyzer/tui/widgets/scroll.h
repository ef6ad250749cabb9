/* A cursor among rows, and the stretch of them that is in sight. A zeroed one is at the top. */
#pragma once

#include <stdbool.h>

#include "tui/terminal/keymap.h"

struct scroll {
    size_t cursor, top;
    size_t count;  /* of rows */
    size_t height; /* in sight, when last fitted */
};

/* Brings the cursor within `count` rows and into sight. */
void scroll_fit(struct scroll *scroll, size_t count, int height);
/* Puts the cursor on a row; one that is out of sight comes to the middle. */
void scroll_jump(struct scroll *scroll, size_t row);
/* False if the action is no vertical move. */
bool scroll_act(struct scroll *scroll, enum action action);
/* The row that a search in `direction` (-1, 1, or 0 to begin at the cursor) tries as its `step`th.
 */
size_t scroll_search_row(const struct scroll *scroll, int direction, size_t step);
