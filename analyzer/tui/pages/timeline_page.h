/* The timeline: tracks on a time axis, and the hottest functions of what is selected. */
#pragma once

#include "query/interval_set.h"
#include "tui/page.h"

struct page *timeline_page_create(void);
/* The stretch that it is zoomed to; empty for the whole run. */
struct interval timeline_page_window(const struct page *page);

/* These bring the timeline to the front. */
/* With the cursor on the subject's track, and its interval selected if it is one. */
void timeline_page_show(struct screen *screen, const struct row *subject);
void timeline_page_select(struct screen *screen, struct interval range);
