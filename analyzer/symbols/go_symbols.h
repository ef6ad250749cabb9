/* The table of functions that Go's runtime needs, and that stripping therefore leaves in. */
#pragma once

#include "symbols/symbol_table.h"

/* Whether the file has one in the form of Go 1.18 or later. */
bool go_symbols_present(const struct elf_file *file);
void go_symbols_add(struct symbol_table *table, const struct elf_file *file);
