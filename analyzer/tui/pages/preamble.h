/* What a table has besides its rows: a headline, facts, notes and secondary tables. */
#pragma once

#include "tui/terminal/pen.h"
#include "views/table.h"

/* Draws those at the top and bottom of `area`, and leaves in it the room for the rows.
 * False if some of the text did not fit. */
bool preamble_draw(const struct table *table, struct rect *area);
/* Whether people are to see that secondary table. */
bool preamble_shows_part(const struct table *part);
