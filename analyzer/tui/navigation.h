/* Opening pages: the one for a tab, a view, a function or a stretch of time. Any of these may
 * destroy the page that was in front. */
#pragma once

#include "tui/screen.h"

void navigation_go(struct screen *screen, enum tab tab);

/* Opens the page for a view. If the view fails, the screen stays as it was. */
bool navigation_show_view(struct screen *screen, const struct view *view,
                          const struct view_request *request, struct error *error);
/* Likewise, and shows a failure. */
void navigation_open(struct screen *screen, const struct view *view,
                     const struct view_request *request);
/* The commands `flame` and `timeline`, which have no table. */
bool navigation_show_screen(struct screen *screen, const char *name,
                            const struct view_request *request, struct error *error);

/* The timeline, with the cursor on the subject's track. */
void navigation_show_timeline(struct screen *screen, const struct row *subject);
void navigation_select_time(struct screen *screen, struct interval range);

/* The callers and callees of one of the summary's places. */
void navigation_show_place(struct screen *screen, size_t index);

/* A new page of that view for the subject's function. Where that cannot be shown, it is the next
 * best, with a message: its instructions, its callers, or the hottest function that has code. */
struct page *navigation_function_page(struct screen *screen, const struct row *subject,
                                      const struct view *view);
