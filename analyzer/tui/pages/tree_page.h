/* The call tree, whose branches open and close. */
#pragma once

#include "tui/pages/page.h"

struct page *tree_page_create(void);
void tree_page_set_inverted(struct page *page, bool inverted);
