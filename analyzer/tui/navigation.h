/* Which page is in front: a numbered view, and the pages that were opened from it. */
#pragma once

#include "tui/page.h"
#include "views/view.h"

enum tab {
    TAB_FUNCTIONS,
    TAB_TREE,
    TAB_FLAME,
    TAB_SOURCE,
    TAB_TIMELINE,
    TAB_LABELS,
    TAB_TIMERS,
    TAB_THREADS,
    TAB_WHY,
    TAB_COUNT,
};

extern const char *const navigation_tab_names[TAB_COUNT];

struct navigation {
    enum tab tab;
    struct page *roots[TAB_COUNT]; /* made on first use, and kept with their cursors */
    ARRAY(struct page *) trail;    /* on top of the tab's root; other tabs' roots are borrowed */
};

void navigation_free(struct navigation *navigation);
struct page *navigation_page(const struct navigation *navigation);
/* The tab that the page in front belongs to, or TAB_COUNT. */
enum tab navigation_tab(const struct navigation *navigation);
bool navigation_is_at_top(const struct navigation *navigation);

/* These may destroy the page that was in front. */
void navigation_go(struct screen *screen, enum tab tab);
/* Puts another tab's page in front, so that going back returns here. */
void navigation_visit(struct screen *screen, enum tab tab);
void navigation_push(struct screen *screen, struct page *page);
void navigation_replace(struct screen *screen, struct page *page);
void navigation_back(struct screen *screen);

/* Opens the page for a view. If the view fails, the screen stays as it was. */
bool navigation_show_view(struct screen *screen, const struct view *view,
                          const struct view_request *request, struct error *error);
/* `flame` or `timeline`. */
bool navigation_show_screen(struct screen *screen, const char *name,
                            const struct view_request *request, struct error *error);
/* Likewise by the view's name, showing a failure. */
void navigation_open(struct screen *screen, const char *name, const struct view_request *request);
