/* A page that shows any view's table, or one that the screen makes itself. */
#pragma once

#include "tui/page.h"
#include "views/view.h"

/* The request is copied. */
struct page *table_page_create(const struct view *view, const struct view_request *request);

struct table_maker {
    const char *title;
    uint64_t situation;
    /* Fills an empty table about `origin`, the row that the page was opened from. */
    void (*make)(const struct screen *screen, const struct row *origin, struct table *table);
    /* For ACTION_OPEN, or NULL. */
    void (*open)(struct screen *screen, const struct row *row);
};

/* `origin` is copied, and may be NULL. */
struct page *table_page_make(const struct table_maker *maker, const struct row *origin);

/* These two leave other kinds of page alone. */
/* Has a listing open at that line, if it is not 0, instead of at its hottest. */
void table_page_seek_line(struct page *page, uint32_t file, uint32_t line);
/* Builds the table now, to learn whether that can be done. */
bool table_page_try(struct page *page, struct screen *screen, struct error *error);
