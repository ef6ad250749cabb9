/* Draws the whole screen: the header, the strip, the tabs, the page, and the rows below it. */
#pragma once

#include "tui/screen.h"

/* Returns the column of the cursor on the last row, or -1 for none. Sends nothing yet. */
int frame_draw(struct screen *screen);
/* The digit of the tab at that column, or 0. */
int frame_tab_key_at(const struct screen *screen, int x);
