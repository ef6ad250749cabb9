/* A unit of DWARF, read on demand: its entries, and the strings, addresses, files and other units
 * that they refer to. Damage makes things absent; nothing here reports an error. */
#pragma once

#include "base/id_map.h"
#include "base/string_pool.h"
#include "symbols/dwarf/abbreviations.h"
#include "symbols/dwarf/die_reader.h"
#include "symbols/dwarf/line_table.h"
#include "symbols/dwarf/unit_header.h"
#include "symbols/elf_file.h"

enum dwarf_section {
    SECTION_INFO,
    SECTION_ABBREVIATIONS,
    SECTION_STRINGS,
    SECTION_LINE_STRINGS,
    SECTION_STRING_OFFSETS,
    SECTION_ADDRESSES,
    SECTION_LINES,
    SECTION_RANGES,
    SECTION_RANGE_LISTS,
    SECTION_KINDS,
};

/* What all the units of one binary have in common. */
struct unit_context {
    struct string_pool *pool;
    uint64_t code_start;       /* linkers leave the entries of discarded code below it */
    struct dwarf_file *shared; /* dwz's, or NULL */
    ARRAY(struct unit *) open; /* those that hold a reader */
    /* Entries may share lists and tables, so a small file could ask for endless work. This grows
     * with the bytes that are loaded, and reading stops when it is spent. */
    uint64_t work_left;
};

/* The DWARF of one ELF file, or of one unit in a package. */
struct dwarf_file {
    struct unit_context *context;
    struct cursor sections[SECTION_KINDS];
    bool has_supplement; /* or is one */
    struct abbreviations abbreviations;
    ARRAY(struct unit *) units; /* by offset */
};

struct unit {
    struct dwarf_file *file;
    struct unit_header header;
    struct unit *skeleton; /* of a split unit: it has the addresses and the lines */
    struct die_reader *reader;
    bool damaged;

    bool root_read;
    unsigned language;
    const char *build_folder;
    struct die_value line_table;
    uint64_t base_address, address_base, string_base, range_list_base, split_ranges_base;

    bool files_read, rows_read;
    struct line_table lines;

    struct id_map child_list_ids; /* by the parent's offset */
    ARRAY(struct die_children) child_lists;
};

struct die_reference {
    struct unit *unit; /* NULL if it leads nowhere */
    uint64_t offset;
};

/* `ending` is "" or ".dwo". The sections may be narrowed before the units are listed. */
struct dwarf_file *dwarf_file_create(struct unit_context *context, const struct elf_file *elf,
                                     const char *ending);
void dwarf_file_destroy(struct dwarf_file *file);
void dwarf_file_list_units(struct dwarf_file *file);
/* The index of the unit that holds `offset` of .debug_info, or NO_ID. */
uint32_t dwarf_file_unit_at(const struct dwarf_file *file, uint64_t offset);

/* False, from then on, once the work allowed is used up. */
bool unit_context_spend(struct unit_context *context, uint64_t work);

bool unit_read_root(struct unit *unit, struct die *root);
bool unit_read(struct unit *unit, uint64_t offset, struct die *die);
/* A list for the caller to free. */
struct die_children unit_children(struct unit *unit, uint64_t offset, uint64_t end_offset);
/* Likewise, but remembered: the items stay the unit's. */
struct die_children unit_kept_children(struct unit *unit, uint64_t offset, uint64_t end_offset);

/* NULL if absent. */
const char *unit_string(const struct unit *unit, struct die_value value);
/* 0 if absent. */
uint64_t unit_address(const struct unit *unit, struct die_value value);
struct die_reference unit_follow(struct unit *unit, struct die_value value);

static inline uint64_t unit_end_offset(const struct unit *unit)
{
    return cursor_left(&unit->header.bytes);
}
