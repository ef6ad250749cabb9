/* The flame graph, with its root at the top. */
#pragma once

#include "tui/pages/page.h"
#include "views/view.h"

struct page *flame_page_create(void);
/* Red where the diff's new side takes longer, and blue where less. The request is copied. */
struct page *flame_page_of_diff(const struct view *diff, const struct view_request *request);
void flame_page_set_inverted(struct page *page, bool inverted);
