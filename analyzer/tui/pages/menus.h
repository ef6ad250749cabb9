/* The lists that only the screen has. */
#pragma once

#include "profile/profile.h"
#include "tui/pages/page.h"

/* Every view, to choose from. A row's id is its place in the catalog. */
struct page *menus_views_page(void);
/* The labels and timers that `why` could explain. */
struct page *menus_why_page(void);
/* Where there is only one that has enough intervals, its name, for the caller to free. */
char *menus_sole_why_name(const struct profile *profile);
/* The frames of the row's stack, from the root. */
struct page *menus_path_page(const struct row *origin);
/* The slowest instances of the row's timer. */
struct page *menus_instances_page(const struct row *origin);
