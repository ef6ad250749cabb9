/* A page that shows any view's table, or one that the screen makes itself. */
#pragma once

#include "tui/pages/page.h"
#include "views/view.h"

/* The request is copied. */
struct page *table_page_create(const struct view *view, const struct view_request *request);

struct table_maker {
    const char *title;
    uint64_t situation;
    /* Fills an empty table about `origin`, the row that the page was opened from. */
    void (*make)(const struct page_context *context, const struct row *origin, struct table *table);
};

/* `origin` is copied, and may be NULL. */
struct page *table_page_make(const struct table_maker *maker, const struct row *origin);

/* The row under the cursor, as its table has it. NULL if there is none, as on other pages. */
const struct row *table_page_row(const struct page *page);

/* These two take only table pages. */
/* Has a listing open at that line, if it is not 0, instead of at its hottest. */
void table_page_seek_line(struct page *page, uint32_t file, uint32_t line);
/* Builds the table now, to learn whether that can be done. */
bool table_page_try(struct page *page, struct page_context *context, struct error *error);
