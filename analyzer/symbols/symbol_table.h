/* The functions that ELF symbol tables name. Names point into the files that were added, which
 * must outlive the table. A zeroed table is empty and ready. */
#pragma once

#include "symbols/source_name.h"
#include "symbols/unwind_entries.h"

struct symbol {
    uint64_t start, end;
    const char *name; /* as the linker knows it */
    const char *file; /* the source file of a local symbol, or NULL */
    bool local, weak;
    bool label;    /* local, with neither type nor size: perhaps only a place inside a function */
    bool sized;    /* else `end` is its section's, until the table is sealed */
    bool outdated; /* an old version, kept for programs that were linked long ago */
    bool indirect; /* the code that picks an implementation of `name` */
    struct source_name shown; /* once asked for */
};

struct symbol_table {
    ARRAY(struct symbol) symbols; /* once sealed: by start, and the best of aliases first */
    struct range_map ranges;
    struct hash_index by_name; /* built on first use */
    bool has_locals;           /* a SHT_SYMTAB has been added */
};

/* Adds the functions of the file's SHT_SYMTAB or SHT_DYNSYM, in that order. */
void symbol_table_add(struct symbol_table *table, const struct elf_file *file, uint32_t type);
/* Settles where each function ends. `code` is the binary, or NULL. */
void symbol_table_seal(struct symbol_table *table, const struct elf_file *code,
                       struct module *unwind_entries);
void symbol_table_free(struct symbol_table *table);

/* The best name for the function that holds `address`, or NULL. */
struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address);
/* The name of the function whose implementation the code at `address` picks, or NULL. */
const char *symbol_table_indirect_name(const struct symbol_table *table, uint64_t address);
/* The whole function, if `symbol` is a part or a specialized copy of it; or else `symbol`. */
const struct symbol *symbol_table_whole_function(struct symbol_table *table,
                                                 const struct symbol *symbol);
/* The name of this very symbol, whatever others are at its address. */
struct source_name symbol_table_own_name(const struct symbol *symbol, struct string_pool *pool);
/* The name of the function that it is, or is a part or copy of. */
struct source_name symbol_table_source_name(struct symbol_table *table, struct symbol *symbol,
                                            struct string_pool *pool);
/* For a library's internal name of a function, such as `__libc_malloc`, the symbol that its users
 * know it by. Otherwise NULL. */
struct symbol *symbol_table_public_alias(struct symbol_table *table, const char *name);

/* Variables are seldom asked for, so they are sought in the file itself. NULL if none holds it. */
const char *symbol_table_find_variable(const struct elf_file *file, uint64_t address,
                                       GElf_Sym *entry);
