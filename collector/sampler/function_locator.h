/* How a sampler that times a function learns where it is. Names need symbols and DWARF, which are
 * read by another process, so the answer may take a while. */
#pragma once

#include "elf/module.h"

enum { FUNCTION_MAX_COPIES = 2 };

enum function_search { FUNCTION_ABSENT, FUNCTION_PENDING, FUNCTION_FOUND };

/* Overloads and specialized copies have one name. The addresses are the binary's own, and a size of
 * 0 leaves the bounds to the unwind tables. */
struct function_copies {
    unsigned count;
    bool more; /* than these, which are the largest */
    struct module_range code[FUNCTION_MAX_COPIES];
};

struct target_mapping;

struct function_locator {
    /* Looks in the binary behind one mapping. It never blocks for long, and is asked again. */
    enum function_search (*locate)(void *context, const char *name, int32_t pid,
                                   const struct target_mapping *mapping,
                                   struct function_copies *copies);
    void *context;
};
