/* .debug_abbrev as libdwarf is shown it. Two kinds of form are rewritten as others that take the
 * same bytes of an entry, and die_reader.c turns their values back:
 *
 * - A reference into a supplementary file, which libdwarf cannot step over, becomes a number.
 * - An index of three bytes, whose size releases before 0.6 get wrong, becomes one of two bytes and
 *   an attribute that holds the third. clang needs these in a unit of over 65,536 names. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

/* Codes in the vendors' range that no compiler uses. Those of one entry must all differ. */
enum { THIRD_BYTE_FIRST_ATTRIBUTE = 0x3d00, THIRD_BYTE_LAST_ATTRIBUTE = 0x3d7f };

struct abbreviations {
    struct cursor bytes; /* the section itself, borrowed, until a form is rewritten */
    struct buffer rewritten;
    ARRAY(uint64_t) insertions; /* the section's offsets at which an attribute was added */
};

void abbreviations_rewrite(struct abbreviations *abbreviations);
/* A section in which the table that a unit's header names is still at `table_offset`. */
struct cursor abbreviations_for(const struct abbreviations *abbreviations, uint64_t table_offset);
void abbreviations_free(struct abbreviations *abbreviations);
