#include "symbols/dwarf/unit.h"

#include <stdio.h>

#include "base/search.h"

enum { MAX_OPEN_READERS = 64, WORK_PER_BYTE = 16 };

struct dwarf_file *dwarf_file_create(struct unit_context *context, const struct elf_file *elf,
                                     const char *ending)
{
    static const char *const names[SECTION_KINDS] = {
        [SECTION_INFO] = "info",
        [SECTION_ABBREVIATIONS] = "abbrev",
        [SECTION_STRINGS] = "str",
        [SECTION_LINE_STRINGS] = "line_str",
        [SECTION_STRING_OFFSETS] = "str_offsets",
        [SECTION_ADDRESSES] = "addr",
        [SECTION_LINES] = "line",
        [SECTION_RANGES] = "ranges",
        [SECTION_RANGE_LISTS] = "rnglists",
    };
    struct dwarf_file *file = memory_zeroed(1, sizeof *file);
    file->context = context;
    for (size_t i = 0; i < SECTION_KINDS; i++) {
        char name[32];
        snprintf(name, sizeof name, ".debug_%s%s", names[i], ending);
        file->sections[i] = elf_file_named_contents(elf, name);
    }
    file->has_supplement = elf_file_section(elf, ".debug_sup") != NULL;
    return file;
}

static void unit_destroy(struct unit *unit)
{
    struct unit_context *context = unit->file->context;
    for (size_t i = 0; unit->reader && i < context->open.count; i++)
        if (context->open.items[i] == unit)
            context->open.items[i] = context->open.items[--context->open.count];
    die_reader_close(unit->reader);
    line_table_free(&unit->lines);
    array_each (list, &unit->child_lists)
        array_free(list);
    array_free(&unit->child_lists);
    id_map_free(&unit->child_list_ids);
    free(unit);
}

void dwarf_file_destroy(struct dwarf_file *file)
{
    if (!file)
        return;
    array_each (unit, &file->units)
        unit_destroy(*unit);
    array_free(&file->units);
    abbreviations_free(&file->abbreviations);
    free(file);
}

void dwarf_file_list_units(struct dwarf_file *file)
{
    for (size_t i = 0; i < SECTION_KINDS; i++)
        if (i != SECTION_STRINGS)
            file->context->work_left += WORK_PER_BYTE * cursor_left(&file->sections[i]);
    file->abbreviations.bytes = file->sections[SECTION_ABBREVIATIONS];
    if (file->has_supplement || cursor_left(&file->sections[SECTION_STRING_OFFSETS]) ||
        cursor_left(&file->sections[SECTION_ADDRESSES]))
        abbreviations_rewrite(&file->abbreviations);
    struct cursor rest = file->sections[SECTION_INFO];
    while (cursor_left(&rest)) {
        uint64_t offset = (uint64_t)(rest.next - file->sections[SECTION_INFO].next);
        struct unit_header header;
        if (!unit_header_read(&rest, &header))
            continue;
        header.offset = offset;
        struct unit *unit = memory_zeroed(1, sizeof *unit);
        unit->file = file;
        unit->header = header;
        array_push(&file->units, unit);
    }
}

uint32_t dwarf_file_unit_at(const struct dwarf_file *file, uint64_t offset)
{
    size_t later = search_first(i, file->units.count, file->units.items[i]->header.offset > offset);
    const struct unit *unit = later ? file->units.items[later - 1] : NULL;
    return unit && offset - unit->header.offset < unit_end_offset(unit) ? (uint32_t)later - 1
                                                                        : NO_ID;
}

/* A reader is reopened when it is needed again. */
static void close_readers_if_many(struct unit_context *context)
{
    if (context->open.count <= MAX_OPEN_READERS)
        return;
    array_each (unit, &context->open) {
        die_reader_close((*unit)->reader);
        (*unit)->reader = NULL;
    }
    context->open.count = 0;
}

bool unit_context_spend(struct unit_context *context, uint64_t work)
{
    context->work_left -= MIN(work, context->work_left);
    return context->work_left > 0;
}

static bool open_reader(struct unit *unit)
{
    if (unit->reader || unit->damaged)
        return !unit->damaged;
    const struct cursor *sections = unit->file->sections;
    const struct dwarf_file *linked = unit->skeleton ? unit->skeleton->file : unit->file;
    close_readers_if_many(unit->file->context);
    unit->reader = die_reader_open(&(struct die_sections){
        .unit = unit->header.bytes,
        .abbreviations =
            abbreviations_for(&unit->file->abbreviations, unit->header.abbreviation_offset),
        .strings = sections[SECTION_STRINGS],
        .line_strings = sections[SECTION_LINE_STRINGS],
        .string_offsets = sections[SECTION_STRING_OFFSETS],
        .addresses = linked->sections[SECTION_ADDRESSES],
    });
    unit->damaged = !unit->reader;
    if (unit->reader)
        array_push(&unit->file->context->open, unit);
    return !unit->damaged;
}

/* A split unit states no bases: it uses its skeleton's, and the first of its own tables. */
static void inherit_bases(struct unit *unit)
{
    const struct unit_header *header = &unit->header;
    uint64_t length_bytes = header->offset_bytes == 8 ? 12 : 4;
    unit->base_address = unit->skeleton->base_address;
    unit->address_base = unit->skeleton->address_base;
    unit->string_base = header->version >= 5 ? length_bytes + 4 : 0;
    unit->range_list_base = length_bytes + 8;
}

bool unit_read_root(struct unit *unit, struct die *root)
{
    if (!open_reader(unit) || !die_reader_read(unit->reader, unit->header.root_offset, root)) {
        unit->damaged = true;
        return false;
    }
    const struct die_value *values = root->values;
    unit->root_read = true;
    unit->language = (unsigned)values[DIE_LANGUAGE].number;
    unit->line_table = values[DIE_LINE_TABLE];
    unit->address_base = values[DIE_ADDRESS_BASE].number;
    unit->string_base = values[DIE_STRING_BASE].number;
    unit->range_list_base = values[DIE_RANGE_LIST_BASE].number;
    unit->split_ranges_base = values[DIE_SPLIT_RANGES_BASE].number;
    unit->base_address = unit_address(unit, values[DIE_LOW_PC]);
    if (unit->skeleton)
        inherit_bases(unit);
    unit->build_folder = unit_string(unit, values[DIE_BUILD_FOLDER]);
    return true;
}

static bool prepare(struct unit *unit)
{
    struct die root;
    return (unit->root_read || unit_read_root(unit, &root)) && open_reader(unit);
}

bool unit_read(struct unit *unit, uint64_t offset, struct die *die)
{
    return offset >= unit->header.root_offset && offset < unit_end_offset(unit) && prepare(unit) &&
           die_reader_read(unit->reader, offset, die);
}

struct die_children unit_children(struct unit *unit, uint64_t offset, uint64_t end_offset)
{
    struct die_children children = {0};
    if (prepare(unit))
        die_reader_children(unit->reader, offset, end_offset, &children);
    return children;
}

struct die_children unit_kept_children(struct unit *unit, uint64_t offset, uint64_t end_offset)
{
    uint32_t id = id_map_get(&unit->child_list_ids, offset);
    if (id == NO_ID) {
        id = (uint32_t)unit->child_lists.count;
        id_map_put(&unit->child_list_ids, offset, id);
        array_push(&unit->child_lists, unit_children(unit, offset, end_offset));
    }
    return unit->child_lists.items[id];
}

const char *unit_string(const struct unit *unit, struct die_value value)
{
    const struct dwarf_file *file = unit->file, *shared = file->context->shared;
    if (value.kind == VALUE_SHARED_STRING && shared)
        return section_string(shared->sections[SECTION_STRINGS], value.number);
    if (value.kind != VALUE_STRING_INDEX)
        return value.text;
    uint8_t width = unit->header.offset_bytes;
    struct cursor slot = section_from(file->sections[SECTION_STRING_OFFSETS],
                                      unit->string_base + value.number * width);
    uint64_t offset = cursor_unsigned(&slot, width);
    return slot.failed ? NULL : section_string(file->sections[SECTION_STRINGS], offset);
}

uint64_t unit_address(const struct unit *unit, struct die_value value)
{
    if (value.kind != VALUE_ADDRESS_INDEX)
        return value.kind == VALUE_ADDRESS ? value.number : 0;
    const struct dwarf_file *linked = unit->skeleton ? unit->skeleton->file : unit->file;
    uint8_t width = unit->header.address_bytes;
    struct cursor slot = section_from(linked->sections[SECTION_ADDRESSES],
                                      unit->address_base + value.number * width);
    return cursor_unsigned(&slot, width);
}

struct die_reference unit_follow(struct unit *unit, struct die_value value)
{
    if (value.kind == VALUE_UNIT_REFERENCE)
        return (struct die_reference){unit, value.number};
    const struct dwarf_file *file = value.kind == VALUE_FILE_REFERENCE ? unit->file
                                    : value.kind == VALUE_SHARED_REFERENCE
                                        ? unit->file->context->shared
                                        : NULL;
    uint32_t index = file ? dwarf_file_unit_at(file, value.number) : NO_ID;
    if (index == NO_ID)
        return (struct die_reference){0};
    struct unit *holder = file->units.items[index];
    return (struct die_reference){holder, value.number - holder->header.offset};
}
