#include "symbols/dwarf/split_unit.h"

#include <dwarf.h>

struct query {
    struct split_units *splits;
    struct unit *skeleton;
    uint64_t id;
    struct unit *found;
};

/* The numbers of a package's columns, which are the same in its versions 2 and 5. */
static enum dwarf_section section_of_column(uint32_t column, unsigned version)
{
    enum { INFO = 1, ABBREVIATIONS = 3, STRING_OFFSETS = 6, RANGE_LISTS_SINCE_5 = 8 };
    return column == INFO                                  ? SECTION_INFO
           : column == ABBREVIATIONS                       ? SECTION_ABBREVIATIONS
           : column == STRING_OFFSETS                      ? SECTION_STRING_OFFSETS
           : column == RANGE_LISTS_SINCE_5 && version >= 5 ? SECTION_RANGE_LISTS
                                                           : SECTION_KINDS;
}

/* The row of a unit in the package's hash table, counted from 1; or 0. */
static uint32_t find_row(struct cursor ids, struct cursor rows, uint64_t slot_count, uint64_t id)
{
    uint64_t mask = slot_count - 1, slot = id & mask, step = (id >> 32 & mask) | 1;
    for (uint64_t tries = 0; tries < slot_count; tries++, slot = (slot + step) & mask) {
        struct cursor id_at = section_from(ids, 8 * slot), row_at = section_from(rows, 4 * slot);
        uint32_t row = cursor_u32(&row_at);
        if (!row || cursor_u64(&id_at) == id)
            return row;
    }
    return 0;
}

/* Cuts a package's sections down to one unit's parts. */
static bool narrow_to_unit(struct dwarf_file *file, struct cursor index, uint64_t id)
{
    unsigned version = cursor_u16(&index);
    cursor_u16(&index);
    uint64_t column_count = cursor_u32(&index), unit_count = cursor_u32(&index);
    uint64_t slot_count = cursor_u32(&index);
    struct cursor ids = cursor_slice(&index, 8 * slot_count);
    struct cursor rows = cursor_slice(&index, 4 * slot_count);
    struct cursor columns = cursor_slice(&index, 4 * column_count);
    uint32_t row = find_row(ids, rows, slot_count, id);
    if (!row || index.failed)
        return false;
    struct cursor offsets = section_from(index, 4 * column_count * (row - 1));
    struct cursor sizes = section_from(offsets, 4 * column_count * unit_count);
    while (cursor_left(&columns)) {
        enum dwarf_section section = section_of_column(cursor_u32(&columns), version);
        uint32_t offset = cursor_u32(&offsets), size_bytes = cursor_u32(&sizes);
        if (section != SECTION_KINDS) {
            struct cursor rest = section_from(file->sections[section], offset);
            file->sections[section] = cursor_slice(&rest, size_bytes);
        }
    }
    return !sizes.failed;
}

static uint64_t split_id(const struct unit *unit, const struct die *root)
{
    return unit->header.version >= 5 ? unit->header.split_id : root->values[DIE_SPLIT_ID].number;
}

static bool holds_wanted_unit(const struct elf_file *elf, void *context)
{
    struct query *query = context;
    struct dwarf_file *file = dwarf_file_create(query->skeleton->file->context, elf, ".dwo");
    struct cursor index = elf_file_named_contents(elf, ".debug_cu_index");
    if (!cursor_left(&index) || narrow_to_unit(file, index, query->id))
        dwarf_file_list_units(file);
    array_each (unit, &file->units) {
        struct die root;
        (*unit)->skeleton = query->skeleton;
        if (!query->found && unit_read_root(*unit, &root) && split_id(*unit, &root) == query->id)
            query->found = *unit;
    }
    if (query->found)
        array_push(&query->splits->files, file);
    else
        dwarf_file_destroy(file);
    return query->found;
}

static void search_packages(struct query *query)
{
    struct split_units *splits = query->splits;
    if (splits->package) {
        holds_wanted_unit(splits->package, query);
        return;
    }
    char *path = memory_format("%s.dwp", splits->search->object->path);
    splits->package = debug_search_split(splits->search, path, holds_wanted_unit, query);
    free(path);
}

struct unit *split_units_find(struct split_units *splits, struct unit *skeleton,
                              const struct die *root)
{
    struct query query = {splits, skeleton, split_id(skeleton, root)};
    search_packages(&query);
    const char *name = unit_string(skeleton, root->values[DIE_SPLIT_NAME]);
    if (query.found || !name)
        return query.found;
    char *path = name[0] == '/' || !skeleton->build_folder
                     ? memory_substring(name, strnlen(name, PATH_MAX))
                     : memory_format("%.*s/%.*s", PATH_MAX, skeleton->build_folder, PATH_MAX, name);
    if (!debug_search_split(splits->search, path, holds_wanted_unit, &query) &&
        !splits->missing_path)
        splits->missing_path = string_pool_keep(skeleton->file->context->pool, path);
    free(path);
    return query.found;
}

void split_units_free(struct split_units *splits)
{
    array_each (file, &splits->files)
        dwarf_file_destroy(*file);
    array_free(&splits->files);
}
