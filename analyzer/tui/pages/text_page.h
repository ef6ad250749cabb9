/* A page of text to read, as in a pager. */
#pragma once

#include "tui/pages/page.h"
#include "views/view.h"

struct page *text_page_create(const char *title, const char *text);
/* The keys and the commands. */
struct page *text_page_of_help(void);
/* The end of what a launched command has printed. */
struct page *text_page_of_output(void);
/* A view as `hotspan report` prints it. The request is copied. */
struct page *text_page_of_view(const struct view *view, const struct view_request *request);
