/* Cells as people read them, for the text printer and the screen alike. What comes out is
 * printable, and is ASCII unless the locale (LC_CTYPE) is UTF-8. Widths are terminal columns. */
#pragma once

#include "base/buffer.h"
#include "views/table.h"

/* Adds the cell, shortened to `width` if it is wider, and not padded. A bar or histogram is drawn
 * to that width, or with TEXT_ANY_WIDTH (text_fit.h) to its usual one. */
void cell_format(struct buffer *out, const struct column *column, const struct cell *cell,
                 size_t width);

/* Likewise for a cell in its row: indented, and marked if it is an inlined function. */
void cell_format_in_row(struct buffer *out, const struct table *table, const struct row *row,
                        size_t column, size_t width);
/* The least width of an indented column in which that depth is drawn, and not given as a number. */
size_t cell_format_width_for_depth(const struct table *table, uint32_t depth);
/* Adds exactly `width` columns: the same, aligned and padded. */
void cell_format_padded(struct buffer *out, const struct table *table, const struct row *row,
                        size_t column, size_t width);
/* Likewise for the column's title. */
void cell_format_title(struct buffer *out, const struct column *column, size_t width);
