/* A page is what fills the middle of the screen. Each kind begins its own struct with a page. */
#pragma once

#include "tui/keymap.h"
#include "tui/terminal/input.h"
#include "tui/terminal/pen.h"
#include "views/table.h"

struct screen;
struct page;

/* Those that a page has no use for may be NULL, apart from `draw`. */
struct page_kind {
    /* Called before anything else whenever what the page shows may have changed. */
    void (*rebuild)(struct page *page, struct screen *screen);
    void (*draw)(struct page *page, struct screen *screen, struct rect area);
    /* False leaves the action to the screen. */
    bool (*act)(struct page *page, struct screen *screen, enum action action);
    /* True if the click stands for Enter. */
    bool (*click)(struct page *page, struct screen *screen, const struct mouse *mouse);
    /* Goes to a match: see scroll_search_row for `direction`. */
    bool (*search)(struct page *page, struct screen *screen, const char *sought, int direction);
    /* Fills in what the cursor is on. Its strings last until the page is next rebuilt. */
    void (*subject)(const struct page *page, const struct screen *screen, struct row *subject);
    /* Frees all but the page itself. */
    void (*release)(struct page *page);
};

struct page {
    const struct page_kind *kind;
    uint64_t situation;
    char *title;
    const struct view *view; /* whose caveats apply, or NULL */
    bool counts_waiting;     /* whatever the screen's metric, and so do the pages opened from it */
    bool has_no_tab;
    uint64_t generation; /* the screen's, when it was last rebuilt */
};

/* `bytes` is the size of the kind's own struct, the rest of which is zeroed. */
RETURNS_MEMORY struct page *page_create(const struct page_kind *kind, size_t bytes,
                                        uint64_t situation);
void page_destroy(struct page *page);
void page_set_title(struct page *page, const char *format, ...) PRINTF_LIKE(2, 3);

/* A row that is about nothing. */
struct row page_no_subject(void);
