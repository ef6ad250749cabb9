/* Looks up what a mapped 64-bit binary exports, as the dynamic loader does. */
#pragma once

#include "elf/module.h"

struct exports {
    const struct module *module;
    uint64_t bias;
    uint64_t hash_table, symbols, names; /* the module's own addresses; 0 if there is none */
};

/* `dynamic` is the module's address of its dynamic section. */
struct exports exports_open(const struct module *module, uint64_t bias, uint64_t dynamic);
/* Where the symbol is in the process. The address is 0 if the binary does not define it. */
struct module_range exports_find(const struct exports *exports, const char *name);
