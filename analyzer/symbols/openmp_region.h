/* Names the functions into which compilers move OpenMP regions and tasks, as `step [omp
 * solver.cc:8]`: by the function in which the region is written, and the line of its directive. */
#pragma once

#include "symbols/symbol_table.h"

struct binary;

/* Corrects the frames that were just looked up in `symbol`, if that is such a function. */
void openmp_region_rename(struct binary *binary, struct symbol *symbol);

bool openmp_region_is_outlined(const struct symbol *symbol);
/* Whether the runtime enters the region of that name through this outlined function. */
bool openmp_region_is_entry(struct binary *binary, const struct symbol *symbol, const char *name);
