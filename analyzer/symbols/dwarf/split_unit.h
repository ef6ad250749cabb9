/* Split DWARF: finds the unit that a skeleton stands for, in a .dwo file or a .dwp package. */
#pragma once

#include "symbols/debug_search.h"
#include "symbols/dwarf/unit.h"

/* Zeroed but for `search`, it is ready. It owns the units that it returns. */
struct split_units {
    struct debug_search *search;
    ARRAY(struct dwarf_file *) files;
    const struct elf_file *package; /* the .dwp that was last of use */
    const char *missing_path;       /* the first .dwo that was not found, or NULL */
};

/* `root` is the skeleton's root entry. NULL if no file holds a unit with the skeleton's id. */
struct unit *split_units_find(struct split_units *splits, struct unit *skeleton,
                              const struct die *root);
void split_units_free(struct split_units *splits);
