/* The name of the function that an entry stands for. It is made from the function's declaration,
 * so that inlined calls, copies and parts, in any unit, all get the same one. */
#pragma once

#include "symbols/dwarf/unit.h"
#include "symbols/symbol_table.h"

struct entry_name {
    struct source_name name; /* `function` is NULL if the entry has none */
    bool terse;              /* all that is known is a bare word: a symbol may say more */
    const char *file;        /* where the function is defined, or NULL */
    uint32_t line;
};

/* Zeroed but for `symbols`, it is ready. */
struct entry_names {
    struct symbol_table *symbols;
    struct id_map ids; /* by where the entry is in memory */
    ARRAY(struct entry_name) names;
};

struct entry_name entry_names_get(struct entry_names *names, struct unit *unit, uint64_t offset);
void entry_names_free(struct entry_names *names);
