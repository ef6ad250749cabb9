/* The adapter to libdwarf, old and new: the entries of one unit.
 *
 * libdwarf is shown the unit as if it were a whole file. That way it does no work for units that
 * no sample hit, damage in one unit leaves the others readable, and split and packaged units need
 * nothing special. What points outside the unit comes back as stored, for unit.h to follow. */
#pragma once

#include "base/array.h"
#include "base/cursor.h"

/* Borrowed for the reader's life. */
struct die_sections {
    struct cursor unit;          /* its header and entries */
    struct cursor abbreviations; /* from abbreviations.h */
    struct cursor strings, line_strings, string_offsets, addresses;
};

enum die_field {
    DIE_NAME,
    DIE_LINKAGE_NAME,
    DIE_LOW_PC, /* for a call site, where it returns to */
    DIE_HIGH_PC,
    DIE_RANGES,
    DIE_ORIGIN, /* for a call site, what it calls */
    DIE_SPECIFICATION,
    DIE_EXTERNAL,
    DIE_DECLARATION,
    DIE_DECL_FILE,
    DIE_DECL_LINE,
    DIE_CALL_FILE,
    DIE_CALL_LINE,
    DIE_LANGUAGE,
    DIE_LINE_TABLE,
    DIE_BUILD_FOLDER,
    DIE_SPLIT_NAME,
    DIE_SPLIT_ID,
    DIE_ADDRESS_BASE,
    DIE_STRING_BASE,
    DIE_RANGE_LIST_BASE,
    DIE_SPLIT_RANGES_BASE,
    DIE_FIELD_COUNT,
};

enum die_value_kind {
    VALUE_ABSENT,
    VALUE_NUMBER, /* a constant, a flag or an offset into a section */
    VALUE_ADDRESS,
    VALUE_ADDRESS_INDEX,
    VALUE_LIST_INDEX,
    VALUE_STRING,
    VALUE_STRING_INDEX,
    VALUE_SHARED_STRING, /* an offset into the strings of dwz's shared file */
    VALUE_UNIT_REFERENCE,
    VALUE_FILE_REFERENCE,
    VALUE_SHARED_REFERENCE,
};

struct die_value {
    enum die_value_kind kind;
    uint64_t number;  /* 0 if absent */
    const char *text; /* for VALUE_STRING; it points into the sections */
};

/* Offsets count from the start of the unit's header. */
struct die {
    uint64_t offset;
    unsigned tag;
    struct die_value values[DIE_FIELD_COUNT];
};

struct die_child {
    uint64_t offset;
    uint16_t tag;
    bool has_children;
    bool has_code; /* a subprogram with addresses */
};

struct die_children {
    ARRAY_OF(struct die_child);
};

/* NULL if the unit is damaged. */
struct die_reader *die_reader_open(const struct die_sections *sections);
void die_reader_close(struct die_reader *reader);

bool die_reader_read(struct die_reader *reader, uint64_t offset, struct die *die);
/* Adds the children of an entry in ascending order, as far as they are readable and begin before
 * `end_offset`. */
void die_reader_children(struct die_reader *reader, uint64_t offset, uint64_t end_offset,
                         struct die_children *children);
