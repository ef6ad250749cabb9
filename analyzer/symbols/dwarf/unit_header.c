#include "symbols/dwarf/unit_header.h"

#include <dwarf.h>

struct cursor dwarf_contribution(struct cursor *section, uint8_t *offset_bytes)
{
    uint64_t length = cursor_u32(section);
    *offset_bytes = length == UINT32_MAX ? 8 : 4;
    if (length == UINT32_MAX)
        length = cursor_u64(section);
    return cursor_slice(section, length);
}

bool unit_header_read(struct cursor *section, struct unit_header *header)
{
    const uint8_t *start = section->next;
    *header = (struct unit_header){.type = DW_UT_compile};
    struct cursor body = dwarf_contribution(section, &header->offset_bytes);
    header->version = cursor_u16(&body);
    if (header->version >= 5) {
        header->type = cursor_u8(&body);
        header->address_bytes = cursor_u8(&body);
        header->abbreviation_offset = cursor_unsigned(&body, header->offset_bytes);
    } else {
        header->abbreviation_offset = cursor_unsigned(&body, header->offset_bytes);
        header->address_bytes = cursor_u8(&body);
    }
    bool split = header->type == DW_UT_skeleton || header->type == DW_UT_split_compile;
    if (split)
        header->split_id = cursor_u64(&body);
    if (!cursor_left(&body))
        return false;
    header->bytes = cursor_over(start, (size_t)(body.end - start));
    header->root_offset = (uint64_t)(body.next - start);
    return header->version >= 2 && header->version <= 5 &&
           (header->address_bytes == 4 || header->address_bytes == 8) &&
           (split || header->type == DW_UT_compile || header->type == DW_UT_partial);
}
