/* The cells that the waits and why views share. */
#pragma once

#include "analysis/wait_group.h"
#include "views/table.h"

/* A call path: the names of its functions, from the root. */
struct cell path_cell(struct table *table, const struct profile *profile,
                      const struct function_list *path);

/* The call that blocked as people know it: `sem_wait`, not `__new_sem_wait_slow64`. */
struct cell call_cell(struct table *table, const struct profile *profile, uint32_t function);

/* Four columns in a row: what is waited on and the holder for people, and then both for machines.
 */
enum { WAIT_ON_TEXT, WAIT_HOLDER_TEXT, WAIT_ON, WAIT_HOLDER, WAIT_COLUMN_COUNT };
#define WAIT_COLUMNS(first)                                                                 \
    [(first) + WAIT_ON_TEXT] = {NULL, "on", COLUMN_FILE, COLUMN_ABSENT},                    \
               [(first) + WAIT_HOLDER_TEXT] = {NULL, "behind", COLUMN_TEXT, COLUMN_ABSENT}, \
               [(first) + WAIT_ON] = {"on", "on", COLUMN_TEXT, COLUMN_FOR_MACHINES},        \
               [(first) + WAIT_HOLDER] = {"holder", "holder", COLUMN_TEXT, COLUMN_FOR_MACHINES}

/* Fills those cells and points the row at its holder. People see a column, with `flags`, once some
 * row has something in it. */
void wait_cells_fill(struct table *table, struct row *row, size_t first, unsigned flags,
                     const struct profile *profile, const struct wait_summary *summary);
