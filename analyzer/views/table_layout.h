/* Shares a line's width among a table's columns. */
#pragma once

#include "views/table.h"

enum { TABLE_COLUMN_GAP = 2 };

/* Fills `widths`, one for each column, with 0 for those that are not shown. Shown columns stand
 * TABLE_COLUMN_GAP apart and take `width` at most, which may be TEXT_ANY_WIDTH.
 * It measures the first `row_count` rows. */
void table_layout(const struct table *table, size_t row_count, size_t width, size_t *widths);
