/* A call path as a cell of a table. */
#pragma once

#include "analysis/fold.h"
#include "views/table.h"

/* The names of `path`, kept in the table. */
struct cell path_cell(struct table *table, const struct profile *profile,
                      const struct function_list *path);
