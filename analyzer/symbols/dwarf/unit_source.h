/* A unit's source files and lines. A file has one spelling, whichever unit names it. */
#pragma once

#include "symbols/dwarf/unit.h"

struct source_line {
    const char *file; /* in the context's pool, or NULL */
    uint32_t line;
};

/* The unit's root must have been read. NULL if the number names no file. */
const char *unit_source_file(struct unit *unit, uint64_t number);
struct source_line unit_source_line(struct unit *unit, uint64_t address);
