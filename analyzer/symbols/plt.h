/* The stubs through which a binary calls other binaries, which no symbol table names. Each is
 * known by the slot of the global offset table that it jumps through. */
#pragma once

#include "base/id_map.h"
#include "symbols/symbol_table.h"

/* A zeroed one is ready. Names point into the file. */
struct plt {
    bool slots_read;
    ARRAY(const char *) names;
    struct id_map slots;       /* from a slot's address to its name */
    ARRAY(uint32_t) by_number; /* the names in the order of .rela.plt; NO_ID where there is none */
};

struct plt_stub {
    struct address_range range;
    const char *target; /* NULL for the code that all stubs share */
};

/* False if `address` is in no section of stubs. */
bool plt_find(struct plt *plt, const struct elf_file *file, const struct symbol_table *symbols,
              uint64_t address, struct plt_stub *stub);
/* The symbol whose address the loader puts at `slot`, or NULL. */
const char *plt_slot_target(struct plt *plt, const struct elf_file *file,
                            const struct symbol_table *symbols, uint64_t slot);
void plt_free(struct plt *plt);
