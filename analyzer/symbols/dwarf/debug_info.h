/* A binary's DWARF: address in, frames out. Only the units that addresses fall in are read. */
#pragma once

#include "symbols/debug_search.h"
#include "symbols/symbol_table.h"
#include "symbols/symbolizer.h"

struct symbol_frames {
    ARRAY_OF(struct symbol_frame);
};

/* All are borrowed, and must outlive the debug information. */
struct debug_info_sources {
    const struct elf_file *file;
    const struct elf_file *shared_file; /* dwz's, or NULL */
    struct debug_search *search;        /* for split units */
    struct symbol_table *symbols;
    struct string_pool *pool; /* keeps the strings of frames */
};

struct debug_info *debug_info_create(const struct debug_info_sources *sources);
void debug_info_destroy(struct debug_info *info);

/* Adds at least one frame, innermost first. The last has no `function` where the symbol table is
 * the better source; `symbol` is what that has at the address, or NULL. */
void debug_info_lookup(struct debug_info *info, uint64_t address, const struct symbol *symbol,
                       struct symbol_frames *frames);
/* The first .dwo file that a lookup needed and did not find, or NULL. */
const char *debug_info_missing_split(const struct debug_info *info);
/* Whether a lookup has run into a part that cannot be read. */
bool debug_info_is_damaged(const struct debug_info *info);
