/* The state of the full-screen analyzer: the pages that are open, which of them is in front, and
 * keeping them in step with the session. The screen owns every page that it is given. */
#pragma once

#include "tui/overview_rows.h"
#include "tui/pages/page.h"
#include "tui/strip.h"
#include "tui/warnings.h"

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

extern const char *const screen_tab_names[TAB_COUNT];

/* What the bottom row is waiting for. */
enum question {
    QUESTION_NONE,
    QUESTION_COMMAND,
    QUESTION_SEARCH,
    QUESTION_LABEL_NAME,
    QUESTION_END_COMMAND,
};

/* Where things stood when they were last drawn. */
struct screen_layout {
    struct rect header, strip, tabs, title, overview, page, hints, message;
};

struct screen {
    struct page_context context;
    struct collector *collector; /* that `top` started, or NULL */
    struct strip strip;
    struct overview_rows overview_rows;
    struct screen_layout layout;

    enum tab tab;
    struct page *roots[TAB_COUNT]; /* made on first use, and kept with their cursors */
    ARRAY(struct page *) stack;    /* on top of the tab's root; may borrow other tabs' roots */

    bool frozen, shows_recent;
    char *marking; /* the label that a key has started, or NULL */
    enum question question;
    bool has_output;
    bool quit;

    struct warnings warnings;
    const struct view *caveats_view; /* that they were collected for */
    bool caveats_are_current;
    /* The filter and the generations of the session's parts, when they were last followed. */
    struct {
        uint64_t session, profile, labels, symbols;
        char *filter;
    } seen;
};

void screen_free(struct screen *screen);

/* The page in front. */
struct page *screen_page(const struct screen *screen);
/* The tab that it belongs to, or TAB_COUNT. */
enum tab screen_tab(const struct screen *screen);
bool screen_is_at_top(const struct screen *screen);
struct row screen_subject(const struct screen *screen);
uint64_t screen_situation(const struct screen *screen);

/* These may destroy the page that was in front. */
void screen_set_root(struct screen *screen, enum tab tab, struct page *page);
void screen_push(struct screen *screen, struct page *page);
void screen_replace(struct screen *screen, struct page *page);
void screen_back(struct screen *screen);

/* Rebuilds what depends on the session, and the page in front, if they are out of date. */
void screen_catch_up(struct screen *screen);
/* For a change that the session knows nothing of. */
void screen_invalidate(struct screen *screen);
