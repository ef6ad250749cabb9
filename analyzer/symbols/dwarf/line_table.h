/* One unit's part of .debug_line: its source files, and the line of each address.
 * libdwarf makes a heap object of every row, which would be a large part of a report's time. */
#pragma once

#include "base/cursor.h"
#include "symbols/range_map.h"

struct line_sections {
    struct cursor table; /* .debug_line from this table on */
    struct cursor strings, line_strings, shared_strings;
};

struct line_file {
    const char *name, *folder; /* NULL if unknown; both point into the sections */
    bool in_build_folder;      /* `folder` is the build folder, not one relative to it */
    const char *path;          /* for the caller to remember what it made of them */
};

struct line_row {
    uint64_t address;
    uint32_t file, line;
};

struct line_program {
    struct cursor code;
    const uint8_t *operand_counts;
    uint8_t address_step, line_range, first_special;
    int8_t line_base;
};

struct line_sequence {
    size_t first_row, row_count;
};

struct line_table {
    ARRAY(struct line_file) files; /* by the numbers that rows and entries use */
    struct line_program program;
    ARRAY(struct line_row) rows;
    ARRAY(struct line_sequence) sequences;
    struct range_map ranges; /* of sequences */
};

/* Reads the header into a zeroed table. A damaged one yields what comes before the damage. */
void line_table_read_files(struct line_table *table, const struct line_sections *sections);
/* Then runs the program. Code that the linker discarded is left below `code_start`. */
void line_table_read_rows(struct line_table *table, uint64_t code_start);
void line_table_free(struct line_table *table);

/* NULL if no row covers the address. */
const struct line_row *line_table_find(const struct line_table *table, uint64_t address);
