/* Where a binary's calls and jumps lead, as far as naming needs it. Each architecture implements
 * this; for a file of another one, nothing is found. */
#pragma once

#include "base/id_map.h"
#include "symbols/elf_file.h"
#include "symbols/range_map.h"

enum { BRANCHES_LONGEST_THUNK_BYTES = 9 };

/* Where the function at `address` jumps, if that is the first thing that it does; or 0. */
uint64_t branches_thunk_target(const struct elf_file *file, uint64_t address);
/* What the call that returns to `address` calls, or the table slot that it calls through; or 0. */
uint64_t branches_call_target(const struct elf_file *file, uint64_t address);
/* Adds, as keys, the addresses in `code` that it calls. A few may be false. */
void branches_add_inner_calls(const struct elf_file *file, struct address_range code,
                              struct id_map *targets);
