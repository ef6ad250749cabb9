/* Any table as a list with a cursor, which stays on its row as the table is rebuilt and sorted.
 * A zeroed list is empty and ready. */
#pragma once

#include "tui/terminal/input.h"
#include "tui/terminal/pen.h"
#include "tui/widgets/scroll.h"
#include "views/table.h"

struct list {
    struct table table;
    struct scroll scroll;
    bool touched; /* until the user has moved the cursor, it stays at the top of a ranking */
    bool sorted, reversed;
    size_t sort_column;
    int shift; /* columns of code scrolled off to the left */

    /* These are the owner's to set. */
    bool passive; /* drawn without a cursor */
    bool folding; /* a tree, whose rows show whether they are open */

    /* From when it was last drawn. */
    ARRAY(size_t) widths;
    int laid_out_width;
    size_t laid_out_rows;
    double longest_bar;
    struct rect heading, body;
};

void list_free(struct list *list);
/* Takes over `table`, and leaves it empty. */
void list_replace(struct list *list, struct table *table);
/* Under the cursor, or NULL. */
const struct row *list_current(const struct list *list);

/* Moves, sorts and scrolls; false for any other action. */
bool list_act(struct list *list, enum action action);
/* True if the row under the cursor was clicked, which stands for Enter. */
bool list_click(struct list *list, const struct mouse *mouse);
bool list_search(struct list *list, const char *sought, int direction);

/* Whether the table takes a row for its titles. */
bool list_has_heading(const struct table *table);
/* Draws the headings and rows, or why there are none. `sought` may be NULL. */
void list_draw(struct list *list, struct rect area, const char *sought);
