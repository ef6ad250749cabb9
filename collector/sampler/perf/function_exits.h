/* The instructions by which a call of a function can return: its own, and those of the functions
 * that it ends by jumping to. */
#pragma once

#include "elf/module.h"

enum { FUNCTION_MAX_EXITS = 3 };

struct function_exits {
    unsigned count;
    uint64_t addresses[FUNCTION_MAX_EXITS];
    bool incomplete; /* there are others */
    bool uncertain;  /* there may be: an indirect jump is either a `switch` or a tail call */
};

/* Adds to `exits`, which begins zeroed. */
void function_exits_find(struct module *module, struct module_range code,
                         struct function_exits *exits);
