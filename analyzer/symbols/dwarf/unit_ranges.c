#include "symbols/dwarf/unit_ranges.h"

#include <dwarf.h>

static void add_range(const struct unit *unit, struct address_ranges *ranges, uint64_t start,
                      uint64_t end)
{
    if (start >= unit->file->context->code_start && start < end)
        array_push(ranges, (struct address_range){start, end});
}

/* Offsets from the start of discarded code could reach into code that was kept. */
static void add_relative(const struct unit *unit, struct address_ranges *ranges, uint64_t base,
                         bool base_is_stated, uint64_t from, uint64_t to)
{
    if (!base_is_stated || (base >= unit->file->context->code_start && base + from >= base))
        add_range(unit, ranges, base + from, base + to);
}

static void add_pairs(struct unit *unit, uint64_t offset, struct address_ranges *ranges)
{
    const struct unit *linked = unit->skeleton ? unit->skeleton : unit;
    if (unit->skeleton)
        offset += linked->split_ranges_base;
    struct cursor list = section_from(linked->file->sections[SECTION_RANGES], offset);
    uint8_t width = unit->header.address_bytes;
    uint64_t base = unit->base_address, base_marker = width == 8 ? UINT64_MAX : UINT32_MAX;
    bool base_is_stated = false;
    while (unit_context_spend(unit->file->context, 1)) {
        uint64_t from = cursor_unsigned(&list, width), to = cursor_unsigned(&list, width);
        if (!from && !to)
            return;
        if (from == base_marker) {
            base = to;
            base_is_stated = true;
        } else {
            add_relative(unit, ranges, base, base_is_stated, from, to);
        }
    }
}

static uint64_t read_address(const struct unit *unit, struct cursor *list, bool indexed)
{
    if (!indexed)
        return cursor_unsigned(list, unit->header.address_bytes);
    return unit_address(unit, (struct die_value){VALUE_ADDRESS_INDEX, cursor_varint(list)});
}

static void add_list(struct unit *unit, struct cursor list, struct address_ranges *ranges)
{
    uint64_t base = unit->base_address, start;
    bool base_is_stated = false;
    while (unit_context_spend(unit->file->context, 1)) {
        unsigned kind = cursor_u8(&list);
        switch (kind) {
        case DW_RLE_base_address:
        case DW_RLE_base_addressx:
            base = read_address(unit, &list, kind == DW_RLE_base_addressx);
            base_is_stated = true;
            break;
        case DW_RLE_start_end:
        case DW_RLE_startx_endx:
            start = read_address(unit, &list, kind == DW_RLE_startx_endx);
            add_range(unit, ranges, start, read_address(unit, &list, kind == DW_RLE_startx_endx));
            break;
        case DW_RLE_start_length:
        case DW_RLE_startx_length:
            start = read_address(unit, &list, kind == DW_RLE_startx_length);
            add_range(unit, ranges, start, start + cursor_varint(&list));
            break;
        case DW_RLE_offset_pair:
            start = cursor_varint(&list);
            add_relative(unit, ranges, base, base_is_stated, start, cursor_varint(&list));
            break;
        default:
            return;
        }
    }
}

static struct cursor find_list(const struct unit *unit, struct die_value value)
{
    struct cursor section = unit->file->sections[SECTION_RANGE_LISTS];
    if (value.kind != VALUE_LIST_INDEX)
        return section_from(section, value.number);
    struct cursor table = section_from(section, unit->range_list_base);
    struct cursor slot = section_from(table, value.number * unit->header.offset_bytes);
    uint64_t offset = cursor_unsigned(&slot, unit->header.offset_bytes);
    return slot.failed ? slot : section_from(table, offset);
}

void unit_add_ranges(struct unit *unit, const struct die *die, struct address_ranges *ranges)
{
    struct die_value list = die->values[DIE_RANGES], high = die->values[DIE_HIGH_PC];
    if (list.kind && unit->header.version >= 5) {
        add_list(unit, find_list(unit, list), ranges);
    } else if (list.kind) {
        add_pairs(unit, list.number, ranges);
    } else if (high.kind) {
        uint64_t start = unit_address(unit, die->values[DIE_LOW_PC]);
        add_range(unit, ranges, start,
                  high.kind == VALUE_NUMBER ? start + high.number : unit_address(unit, high));
    }
}
