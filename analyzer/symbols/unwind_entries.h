/* The bounds of functions according to a binary's unwind tables, which stripping leaves in. */
#pragma once

#include "elf/module.h"
#include "symbols/elf_file.h"
#include "symbols/range_map.h"

struct unwind_entry {
    struct address_range code;
    /* A hash of its size and of how it lays out its frame. It is never 0, and stays the same when
     * a rebuild only moves the function. */
    uint32_t shape;
};

/* A module that borrows `file`, which may be NULL. Free it with module_forget. */
struct module unwind_entries_of(const struct elf_file *file);
bool unwind_entries_find(struct module *entries, uint64_t address, struct unwind_entry *entry);
