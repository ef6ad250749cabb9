#include "tui/pages/text_page.h"

#include <ctype.h>
#include <string.h>

#include "tui/pages/kept_request.h"
#include "tui/pages/texts.h"
#include "tui/widgets/scroll.h"

struct text_row {
    size_t start, length;
};

struct text_page {
    struct page page;
    enum { TEXT_FIXED, TEXT_HELP, TEXT_OUTPUT, TEXT_VIEW } source;
    struct kept_request kept;
    struct buffer text;
    size_t keys_bytes; /* see texts_add_help */
    ARRAY(struct text_row) rows;
    int width; /* that the rows were made for; 0 if they are out of date */
    size_t top, height;
    size_t found; /* the row of the last match */
};

static size_t last_top(const struct text_page *page)
{
    return page->rows.count - MIN(page->rows.count, page->height);
}

static void make_rows(struct text_page *page, struct page_context *context, int width)
{
    if (page->source != TEXT_FIXED)
        page->text.count = 0;
    if (page->source == TEXT_HELP)
        page->keys_bytes = texts_add_help(&page->text, width);
    else if (page->source == TEXT_OUTPUT)
        texts_add_output(&page->text, context->session->profile->experiment);
    else if (page->source == TEXT_VIEW)
        texts_add_report(&page->text, context->session, page->page.view, &page->kept.request,
                         width);
    bool follows_end = page->source == TEXT_OUTPUT && page->top >= last_top(page);
    const char *text = buffer_text(&page->text);
    page->rows.count = 0;
    for (size_t start = 0; text[start];) {
        size_t length = pen_row_bytes(text + start, width);
        array_push(&page->rows, (struct text_row){start, length});
        start += length + (text[start + length] == ' ' || text[start + length] == '\n');
    }
    page->width = width;
    page->top = follows_end ? page->rows.count : page->top;
}

static void rebuild(struct page *base, struct page_context *context)
{
    struct text_page *page = (struct text_page *)base;
    if (page->width && (page->source == TEXT_OUTPUT || page->source == TEXT_VIEW))
        make_rows(page, context, page->width);
}

static char *row_text(const struct text_page *page, size_t row)
{
    return memory_substring(page->text.items + page->rows.items[row].start,
                            page->rows.items[row].length);
}

static void draw_row(const struct text_page *page, size_t row, struct pen pen)
{
    char *text = row_text(page, row);
    bool among_keys = page->rows.items[row].start < page->keys_bytes;
    size_t skipped = 0;
    if (among_keys && *text == ' ' && strlen(text) > TEXTS_KEY_COLUMNS) {
        skipped = TEXTS_KEY_COLUMNS;
        pen_format(&pen, ROLE_KEY, "%.*s", TEXTS_KEY_COLUMNS, text);
    }
    pen_text(&pen, among_keys && !skipped ? ROLE_STRONG : ROLE_PLAIN, text + skipped);
    free(text);
}

static void draw(struct page *base, struct page_context *context, struct rect area)
{
    struct text_page *page = (struct text_page *)base;
    if (page->width != area.width)
        make_rows(page, context, area.width);
    page->height = (size_t)MAX(area.height, 1);
    page->top = MIN(page->top, last_top(page));
    for (int row = 0; row < area.height && page->top + (size_t)row < page->rows.count; row++) {
        struct pen pen = pen_at(area, row);
        pen.sought = context->sought;
        draw_row(page, page->top + (size_t)row, pen);
    }
    base->situation = IN_TEXT | (page->top < last_top(page) ? HAS_MORE : 0);
}

static bool act(struct page *base, struct page_context *context, enum action action)
{
    struct text_page *page = (struct text_page *)base;
    struct scroll tops = {.cursor = page->top, .count = last_top(page) + 1, .height = page->height};
    (void)context;
    if (!scroll_act(&tops, action))
        return false;
    page->found = page->top = tops.cursor;
    return true;
}

static bool search(struct page *base, struct page_context *context, const char *sought,
                   int direction)
{
    struct text_page *page = (struct text_page *)base;
    struct scroll rows = {.cursor = page->found, .count = page->rows.count};
    (void)context;
    for (size_t step = 0; step < rows.count; step++) {
        size_t row = scroll_search_row(&rows, direction, step);
        char *text = row_text(page, row);
        bool matches = pen_find(text, sought);
        free(text);
        if (matches) {
            page->found = page->top = row;
            return true;
        }
    }
    return false;
}

static void release(struct page *base)
{
    struct text_page *page = (struct text_page *)base;
    kept_request_free(&page->kept);
    buffer_free(&page->text);
    array_free(&page->rows);
}

struct page *text_page_create(const char *title, const char *text)
{
    static const struct page_kind kind = {rebuild, draw, act, NULL, search, NULL, release};
    struct text_page *page = (struct text_page *)page_create(&kind, sizeof *page, IN_TEXT);
    page_set_title(&page->page, "%c%s", toupper((unsigned char)*title), title + 1);
    buffer_add_text(&page->text, text);
    return &page->page;
}

struct page *text_page_of_help(void)
{
    struct page *page = text_page_create("Keys and commands", "");
    ((struct text_page *)page)->source = TEXT_HELP;
    return page;
}

struct page *text_page_of_output(void)
{
    struct page *page = text_page_create("Output of the command", "");
    ((struct text_page *)page)->source = TEXT_OUTPUT;
    return page;
}

struct page *text_page_of_view(const struct view *view, const struct view_request *request)
{
    struct text_page *page = (struct text_page *)text_page_create(view->name, "");
    page->source = TEXT_VIEW;
    page->page.view = view;
    page->kept = kept_request_from(request);
    return &page->page;
}
