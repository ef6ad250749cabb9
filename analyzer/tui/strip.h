/* The strip of time and labels that is always in sight. A zeroed strip is ready. */
#pragma once

#include "tui/page.h"
#include "tui/widgets/activity.h"

struct strip {
    struct activity activity;
    struct time_axis axis;
    int left;      /* the column at which the axis begins */
    bool dragging; /* from the column `anchor` */
    int anchor;
};

void strip_free(struct strip *strip);
/* The rows that it wants on a terminal of that height. */
int strip_height(const struct screen *screen, int terminal_height);
void strip_draw(struct screen *screen, struct rect area);
/* A drag along the strip selects that time. False if the mouse is about something else. */
bool strip_click(struct screen *screen, const struct mouse *mouse);

/* Draws `+` or `-` if the filter includes or excludes that name. */
void strip_draw_filter_mark(struct pen *pen, const struct screen *screen, const char *name);
