/* The hottest lines of the code that was inlined into a function, which its own source hides. */
#pragma once

#include "views/code/source_file.h"

/* Adds them, if there are any, as a part of the table that `files` reports to.
 * Shares are of `whole_ns`. */
void inlined_lines_add(const struct selection *selection, enum metric metric, uint32_t function,
                       int64_t whole_ns, struct source_files *files);
