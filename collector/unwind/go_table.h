/* The table that the Go runtime walks its own stacks by (Go 1.18 and later). It gives the size of
 * every frame at every instruction, and stripping does not remove it. */
#pragma once

#include "unwind/step.h"

/* Both are false if the address is not in a Go function. */
bool go_table_step(const struct module *module, uint64_t address, struct step *step);
bool go_table_function(const struct module *module, uint64_t address, struct module_range *code);
