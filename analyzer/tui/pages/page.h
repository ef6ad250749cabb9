/* A page is what fills the middle of the screen. Each kind begins its own struct with a page.
 * Pages know only their context: the screen decides which of them is in front. */
#pragma once

#include "tui/pages/context.h"
#include "tui/pages/subject.h"
#include "tui/terminal/input.h"
#include "tui/terminal/keymap.h"

struct page;

/* Those that a page has no use for may be NULL, apart from `draw`. */
struct page_kind {
    /* Called before anything else whenever what the page shows may have changed. */
    void (*rebuild)(struct page *page, struct page_context *context);
    void (*draw)(struct page *page, struct page_context *context, struct rect area);
    /* False leaves the action to the screen. */
    bool (*act)(struct page *page, struct page_context *context, enum action action);
    /* True if the click stands for Enter. */
    bool (*click)(struct page *page, struct page_context *context, const struct mouse *mouse);
    /* Goes to a match: see scroll_search_row for `direction`. */
    bool (*search)(struct page *page, struct page_context *context, const char *sought,
                   int direction);
    /* Fills in what the cursor is on. Its strings last until the page is next rebuilt. */
    void (*subject)(const struct page *page, const struct page_context *context,
                    struct row *subject);
    /* Frees all but the page itself. */
    void (*release)(struct page *page);
    /* A new page that the action opens in front of this one, or NULL. */
    struct page *(*open)(const struct page *page, enum action action);
};

enum page_state {
    PAGE_CURRENT,
    PAGE_BEHIND, /* the recording has only grown, so a costly rebuild may be skipped */
    PAGE_STALE,  /* the filter, the labels or a setting has changed */
};

struct page {
    const struct page_kind *kind;
    uint64_t situation;
    char *title;
    const struct view *view;            /* whose caveats apply, or NULL */
    const struct view_request *request; /* that view's, or NULL */
    bool counts_waiting; /* whatever the screen's metric, and so do the pages opened from it */
    bool has_no_tab;
    enum page_state state;
};

/* `bytes` is the size of the kind's own struct, the rest of which is zeroed. */
RETURNS_MEMORY struct page *page_create(const struct page_kind *kind, size_t bytes,
                                        uint64_t situation);
/* After a rebuild that began at that reading of the thread's CPU clock: the monotonic time until
 * which PAGE_BEHIND may be let pass, so that following a recording takes a small part of the time.
 */
int64_t page_next_build_ns(int64_t began_cpu_ns);
void page_destroy(struct page *page);
void page_set_title(struct page *page, const char *format, ...) PRINTF_LIKE(2, 3);
