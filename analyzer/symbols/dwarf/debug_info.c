#include "symbols/dwarf/debug_info.h"

#include <dwarf.h>

#include "symbols/dwarf/entry_name.h"
#include "symbols/dwarf/function_index.h"
#include "symbols/dwarf/split_unit.h"
#include "symbols/dwarf/unit_ranges.h"
#include "symbols/dwarf/unit_source.h"

struct unit_state {
    bool mapped; /* its addresses are in the map */
    bool entered, definitions_read;
    bool is_link_time; /* it has the code of many source files, whose units have the definitions */
    struct function_index *functions; /* NULL if it has none to offer */
};

struct debug_info {
    struct unit_context context;
    struct dwarf_file *file;
    ARRAY(struct unit_state) states; /* beside the file's units */
    struct range_map units;
    bool all_mapped;
    bool damaged;
    bool has_full_symbols; /* so that an address without a symbol is mere padding */
    struct split_units splits;
    struct entry_names names;
    struct scope_chain chain;
    struct id_map definition_ids; /* by the address of the name in the pool */
    ARRAY(struct symbol_frame) definitions;
    size_t units_searched; /* for definitions, from the first on */
};

static void map_address_set(struct debug_info *info, struct cursor *section)
{
    const uint8_t *start = section->next;
    uint8_t offset_bytes;
    struct cursor set = dwarf_contribution(section, &offset_bytes);
    unsigned version = cursor_u16(&set);
    uint32_t unit = dwarf_file_unit_at(info->file, cursor_unsigned(&set, offset_bytes));
    size_t width = cursor_u8(&set), segment_bytes = cursor_u8(&set);
    if (set.failed || version != 2 || unit == NO_ID || segment_bytes || (width != 4 && width != 8))
        return;
    cursor_bytes(&set, (uint64_t)(start - set.next) & (2 * width - 1));
    while (cursor_left(&set)) {
        uint64_t address = cursor_unsigned(&set, width), length = cursor_unsigned(&set, width);
        if (address >= info->context.code_start && length) {
            range_map_add(&info->units, address, address + length, unit);
            info->states.items[unit].mapped = true;
        }
    }
}

/* For the units that .debug_aranges leaves out, which with clang is all of them. */
static void map_remaining_units(struct debug_info *info)
{
    info->all_mapped = true;
    struct address_ranges ranges = {0};
    for (uint32_t i = 0; i < info->states.count; i++) {
        struct unit *unit = info->file->units.items[i];
        struct die root;
        if (info->states.items[i].mapped || unit->header.type == DW_UT_partial)
            continue;
        ranges.count = 0;
        if (unit_read_root(unit, &root))
            unit_add_ranges(unit, &root, &ranges);
        info->damaged |= unit->damaged;
        array_each (range, &ranges)
            range_map_add(&info->units, range->start, range->end, i);
    }
    array_free(&ranges);
    range_map_seal(&info->units);
}

struct debug_info *debug_info_create(const struct debug_info_sources *sources)
{
    struct debug_info *info = memory_zeroed(1, sizeof *info);
    info->context.pool = sources->pool;
    info->context.code_start = MAX(elf_file_code_start(sources->file), 1);
    info->splits.search = sources->search;
    info->names.symbols = sources->symbols;
    info->has_full_symbols = elf_file_section_of_type(sources->file, SHT_SYMTAB);
    if (sources->shared_file) {
        info->context.shared = dwarf_file_create(&info->context, sources->shared_file, "");
        dwarf_file_list_units(info->context.shared);
    }
    info->file = dwarf_file_create(&info->context, sources->file, "");
    dwarf_file_list_units(info->file);
    info->damaged = !info->file->units.count;
    array_resize(&info->states, info->file->units.count);
    struct cursor sets = elf_file_named_contents(sources->file, ".debug_aranges");
    while (cursor_left(&sets))
        map_address_set(info, &sets);
    range_map_seal(&info->units);
    return info;
}

void debug_info_destroy(struct debug_info *info)
{
    if (!info)
        return;
    array_each (state, &info->states) {
        if (state->functions)
            function_index_free(state->functions);
        free(state->functions);
    }
    array_free(&info->states);
    array_free(&info->units);
    array_free(&info->chain);
    id_map_free(&info->definition_ids);
    array_free(&info->definitions);
    entry_names_free(&info->names);
    split_units_free(&info->splits);
    dwarf_file_destroy(info->file);
    dwarf_file_destroy(info->context.shared);
    array_free(&info->context.open);
    free(info);
}

static void enter_unit(struct debug_info *info, struct unit *unit, struct unit_state *state)
{
    state->entered = true;
    struct die root;
    if (!unit_read_root(unit, &root)) {
        info->damaged = true;
        return;
    }
    const char *name = unit_string(unit, root.values[DIE_NAME]);
    state->is_link_time = name && strcmp(name, "<artificial>") == 0;
    /* An assembler lists every alias as a function; the symbol table knows which is best. */
    if (unit->language == DW_LANG_Mips_Assembler)
        return;
    if (root.values[DIE_SPLIT_NAME].kind)
        unit = split_units_find(&info->splits, unit, &root);
    if (unit) {
        state->functions = memory_zeroed(1, sizeof *state->functions);
        state->functions->unit = unit;
    }
}

static struct function_index *functions_of(struct debug_info *info, uint32_t id)
{
    if (id == NO_ID)
        return NULL;
    struct unit_state *state = &info->states.items[id];
    if (!state->entered)
        enter_unit(info, info->file->units.items[id], state);
    return state->functions;
}

static uint32_t find_unit(struct debug_info *info, uint64_t address)
{
    const struct range_entry *entry = range_map_find(&info->units, address);
    if (!entry && !info->all_mapped) {
        map_remaining_units(info);
        entry = range_map_find(&info->units, address);
    }
    return entry ? entry->id : NO_ID;
}

/* With line tables alone, an inlined function has only the last word of its name. */
static const char *terse_scope(struct debug_info *info, const char *name, struct source_line place,
                               uint64_t address)
{
    bool is_closure = strncmp(name, "{closure", strlen("{closure")) == 0 ||
                      strncmp(name, "operator()", strlen("operator()")) == 0;
    struct symbol *host = is_closure ? symbol_table_find(info->names.symbols, address) : NULL;
    return host ? symbol_table_source_name(info->names.symbols, host, info->context.pool).function
                : place.file;
}

static void add_frames(struct debug_info *info, struct unit *unit, uint64_t address,
                       struct source_line place, const struct symbol *symbol,
                       struct symbol_frames *frames)
{
    for (size_t i = info->chain.count; i-- > 0;) {
        const struct code_scope *scope = info->chain.items[i];
        struct entry_name entry = entry_names_get(&info->names, unit, scope->offset);
        if (i == 0 && entry.terse && symbol)
            entry.name = (struct source_name){0};
        else if (i > 0 && entry.terse && entry.name.function)
            entry.name.scope = terse_scope(info, entry.name.function, place, address);
        if (i == 0 || entry.name.function)
            array_push(frames,
                       (struct symbol_frame){entry.name.function, entry.name.scope, place.file,
                                             place.line, entry.file, entry.line});
        place = (struct source_line){unit_source_file(unit, scope->call_file), scope->call_line};
    }
}

void debug_info_lookup(struct debug_info *info, uint64_t address, const struct symbol *symbol,
                       struct symbol_frames *frames)
{
    uint32_t id = find_unit(info, address);
    if (id == NO_ID) {
        array_push(frames, (struct symbol_frame){0});
        return;
    }
    struct unit *unit = info->file->units.items[id];
    struct function_index *functions = functions_of(info, id);
    struct source_line place = unit_source_line(unit, address);
    info->chain.count = 0;
    if (functions)
        function_index_find(functions, address, symbol || !info->has_full_symbols, &info->chain);
    if (functions && info->chain.count)
        add_frames(info, functions->unit, address, place, symbol, frames);
    else
        array_push(frames, (struct symbol_frame){.file = place.file, .line = place.line});
}

static struct symbol_frame function_of_entry(struct debug_info *info, struct die_reference at)
{
    struct entry_name entry = entry_names_get(&info->names, at.unit, at.offset);
    return (struct symbol_frame){entry.name.function, entry.name.scope, .defined_in = entry.file,
                                 .defined_at = entry.line};
}

bool debug_info_callee(struct debug_info *info, uint64_t address, struct symbol_frame *callee)
{
    struct function_index *functions = functions_of(info, find_unit(info, address));
    struct die_reference at =
        functions ? function_index_callee(functions, address) : (struct die_reference){0};
    *callee = at.unit ? function_of_entry(info, at) : (struct symbol_frame){0};
    return callee->function;
}

void debug_info_find_line(struct debug_info *info, uint64_t neighbour, const char *file,
                          uint32_t line, struct code_addresses *found)
{
    uint32_t id = find_unit(info, neighbour);
    if (!functions_of(info, id))
        return;
    struct unit *unit = info->file->units.items[id];
    unit_source_line(unit, neighbour);
    array_each (row, &unit->lines.rows)
        if (row->line == line && line_table_find(&unit->lines, row->address) == row &&
            unit_source_file(unit, row->file) == file)
            array_push(found, row->address);
}

static void add_definitions(struct debug_info *info, struct unit *unit, uint64_t offset,
                            uint64_t end_offset)
{
    struct die_children children = unit_kept_children(unit, offset, end_offset);
    array_each (child, &children) {
        struct die die;
        if (child->tag == DW_TAG_module && offset == unit->header.root_offset)
            add_definitions(info, unit, child->offset,
                            child == array_last(&children) ? end_offset : child[1].offset);
        if (child->tag != DW_TAG_subprogram || !unit_read(unit, child->offset, &die) ||
            die.values[DIE_DECLARATION].number)
            continue;
        /* A Fortran procedure's symbol differs from its name. */
        const char *symbol = unit_string(unit, die.values[DIE_LINKAGE_NAME]);
        if (symbol && source_name_is_mangled(symbol))
            continue;
        struct symbol_frame function =
            function_of_entry(info, (struct die_reference){unit, child->offset});
        const char *key =
            symbol ? source_name_of_symbol(info->context.pool, symbol).function : function.function;
        if (!function.function)
            continue;
        id_map_put(&info->definition_ids, (uintptr_t)key, (uint32_t)info->definitions.count);
        array_push(&info->definitions, function);
    }
}

static void read_definitions(struct debug_info *info, uint32_t id)
{
    struct function_index *functions = functions_of(info, id);
    if (!functions || info->states.items[id].definitions_read)
        return;
    info->states.items[id].definitions_read = true;
    struct unit *unit = functions->unit;
    add_definitions(info, unit, unit->header.root_offset, unit_end_offset(unit));
}

enum definition debug_info_find_definition(struct debug_info *info, uint64_t address,
                                           const char *name, bool in_any_unit,
                                           struct symbol_frame *function)
{
    uint32_t unit = find_unit(info, address), id;
    if (unit == NO_ID)
        return DEFINITION_UNKNOWN;
    if (!functions_of(info, unit))
        return DEFINITION_ABSENT;
    read_definitions(info, unit);
    in_any_unit |= info->states.items[unit].is_link_time;
    uintptr_t key = (uintptr_t)string_pool_keep(info->context.pool, name);
    while ((id = id_map_get(&info->definition_ids, key)) == NO_ID && in_any_unit &&
           info->units_searched < info->states.count)
        read_definitions(info, (uint32_t)info->units_searched++);
    if (id == NO_ID)
        return DEFINITION_ABSENT;
    *function = info->definitions.items[id];
    return DEFINITION_FOUND;
}

bool debug_info_leaves_out(struct debug_info *info, uint64_t address, uint64_t neighbour)
{
    const struct range_entry *own = range_map_find(&info->units, address);
    struct function_index *functions =
        own && own->id == find_unit(info, neighbour) ? functions_of(info, own->id) : NULL;
    return functions && !function_index_holds(functions, address) &&
           function_index_holds(functions, neighbour);
}

bool debug_info_same_unit(struct debug_info *info, uint64_t first, uint64_t second)
{
    return find_unit(info, first) == find_unit(info, second);
}

void debug_info_find_inlined(struct debug_info *info, const char *name,
                             struct address_ranges *calls)
{
    for (uint32_t id = 0; id < info->states.count; id++) {
        struct function_index *index = functions_of(info, id);
        if (!index)
            continue;
        function_index_read_all(index);
        array_each (function, &index->functions)
            for (uint32_t at = function->scope + 1; at < index->scopes.items[function->scope].end;
                 at++) {
                const struct code_scope *scope = &index->scopes.items[at];
                const char *inlined =
                    entry_names_get(&info->names, index->unit, scope->offset).name.function;
                if (scope->range_count && inlined && strcmp(inlined, name) == 0)
                    array_push(calls, index->ranges.items[scope->first_range]);
            }
    }
}

const char *debug_info_missing_split(const struct debug_info *info)
{
    return info->splits.missing_path;
}

bool debug_info_is_damaged(const struct debug_info *info)
{
    return info->damaged;
}
