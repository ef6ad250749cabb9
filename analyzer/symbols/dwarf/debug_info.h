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
/* The function that the call whose last byte is at `address` names in the source. */
bool debug_info_callee(struct debug_info *info, uint64_t address, struct symbol_frame *callee);

struct code_addresses {
    ARRAY_OF(uint64_t);
};

/* Adds the addresses that have that line, in the unit that holds `neighbour`. `file` is a frame's.
 */
void debug_info_find_line(struct debug_info *info, uint64_t neighbour, const char *file,
                          uint32_t line, struct code_addresses *found);

enum definition {
    DEFINITION_FOUND,
    DEFINITION_ABSENT,
    DEFINITION_UNKNOWN, /* the code was compiled without debug information */
};

/* Looks for a function that is defined under this plain name: in the unit that holds `address`,
 * and then, which is slow, `in_any_unit` or after link-time optimization. Assembly defines none. */
enum definition debug_info_find_definition(struct debug_info *info, uint64_t address,
                                           const char *name, bool in_any_unit,
                                           struct symbol_frame *function);
/* Whether one unit holds both addresses, and describes a function at `neighbour` only. */
bool debug_info_leaves_out(struct debug_info *info, uint64_t address, uint64_t neighbour);
bool debug_info_same_unit(struct debug_info *info, uint64_t first, uint64_t second);

/* Adds a stretch of code for each inlined call of that function. */
void debug_info_find_inlined(struct debug_info *info, const char *name,
                             struct address_ranges *calls);
/* The first .dwo file that a lookup needed and did not find, or NULL. */
const char *debug_info_missing_split(const struct debug_info *info);
/* Whether a lookup has run into a part that cannot be read. */
bool debug_info_is_damaged(const struct debug_info *info);
