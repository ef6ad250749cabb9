/* The timeline: tracks on a time axis, and the hottest functions of what is selected. */
#pragma once

#include "query/interval_set.h"
#include "tui/pages/page.h"

struct page *timeline_page_create(void);
/* The stretch that it is zoomed to; empty for the whole run. */
struct interval timeline_page_window(const struct page *page);

/* These take a timeline that is up to date, and the area in which it will be drawn. */
/* Puts the cursor on the subject's track, and selects its interval if it is one. */
void timeline_page_show(struct page *page, struct page_context *context, struct rect area,
                        const struct row *subject);
void timeline_page_select(struct page *page, struct page_context *context, struct rect area,
                          struct interval range);
