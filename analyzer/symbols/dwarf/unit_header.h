/* How DWARF's sections are divided, and the header of a unit in .debug_info. */
#pragma once

#include "base/cursor.h"

struct unit_header {
    uint64_t offset;     /* in .debug_info */
    struct cursor bytes; /* the whole unit, header included */
    uint64_t root_offset;
    uint64_t abbreviation_offset;
    uint64_t split_id; /* in DWARF 5's skeleton and split units */
    uint16_t version;
    uint8_t type; /* DW_UT_compile before DWARF 5 */
    uint8_t offset_bytes, address_bytes;
};

/* Steps over one length-prefixed part of a section and returns what follows the length. */
struct cursor dwarf_contribution(struct cursor *section, uint8_t *offset_bytes);
/* Steps over the next unit. False if it is not one that can be read; `section` fails if no more
 * can be found. The caller fills in `offset`. */
bool unit_header_read(struct cursor *section, struct unit_header *header);
