/* The labels view by text: the durations of each URL, statement or span name. */
#pragma once

#include "query/selection.h"
#include "views/table.h"

/* Of one label or, with `only` NULL, of all that have texts. */
void label_texts_tabulate(const struct selection *selection, const struct label *only,
                          struct table *table);
/* Adds a row that stands for the label's intervals with that text, which may be NULL, and puts the
 * text in `column`. */
struct row *label_texts_add_row(struct table *table, const struct label *label, const char *text,
                                size_t column);
