/* The strip of time and labels that is always in sight. A zeroed strip is ready. */
#pragma once

#include "tui/pages/context.h"
#include "tui/terminal/input.h"
#include "tui/widgets/activity.h"

struct strip {
    struct activity activity;
    struct time_axis axis;
    struct rect area;
    int left;      /* the column at which the axis begins */
    bool dragging; /* from the column `anchor` */
    int anchor;
};

void strip_free(struct strip *strip);
/* The rows that it wants on a terminal of that height. */
int strip_height(const struct page_context *context, int terminal_height);
/* `window` is the stretch that the page shows, which is underlined. */
void strip_draw(struct strip *strip, struct page_context *context, struct rect area,
                struct interval window);
/* A drag along the strip gives a range, which is otherwise left empty.
 * False if the mouse is about something else. */
bool strip_click(struct strip *strip, const struct mouse *mouse, struct interval *range);
