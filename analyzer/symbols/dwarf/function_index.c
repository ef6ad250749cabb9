#include "symbols/dwarf/function_index.h"

#include <dwarf.h>

#include "symbols/dwarf/unit_ranges.h"

enum { MAX_NESTING = 512 };

/* Children end where the next one begins, so that damaged links cannot make a walk repeat. */
static uint64_t end_of_child(const struct die_children *children, const struct die_child *child,
                             uint64_t parent_end)
{
    return child == array_last(children) ? parent_end : child[1].offset;
}

static void add_function(struct function_index *index, uint64_t offset, uint64_t end_offset)
{
    struct die die;
    if (id_map_get(&index->function_ids, offset) != NO_ID || !unit_read(index->unit, offset, &die))
        return;
    uint32_t id = (uint32_t)index->functions.count;
    id_map_put(&index->function_ids, offset, id);
    array_push(&index->functions, (struct indexed_function){offset, end_offset, NO_ID});
    struct address_ranges ranges = {0};
    unit_add_ranges(index->unit, &die, &ranges);
    array_each (range, &ranges)
        range_map_add(&index->map, range->start, range->end, id);
    array_free(&ranges);
}

static bool is_namespace(unsigned tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_module;
}

static bool may_hold_functions(unsigned tag)
{
    return is_namespace(tag) || tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block ||
           tag == DW_TAG_inlined_subroutine || tag == DW_TAG_structure_type ||
           tag == DW_TAG_class_type || tag == DW_TAG_union_type || tag == DW_TAG_enumeration_type;
}

static void find_functions(struct function_index *index, uint64_t offset, uint64_t end_offset,
                           unsigned depth, bool keep)
{
    struct die_children children = keep ? unit_kept_children(index->unit, offset, end_offset)
                                        : unit_children(index->unit, offset, end_offset);
    bool everywhere = index->searched == SEARCHED_EVERYTHING;
    array_each (child, &children) {
        uint64_t child_end = end_of_child(&children, child, end_offset);
        if (child->has_code)
            add_function(index, child->offset, child_end);
        if (child->has_children && depth < MAX_NESTING &&
            (everywhere ? may_hold_functions(child->tag) : is_namespace(child->tag)))
            find_functions(index, child->offset, child_end, depth + 1, is_namespace(child->tag));
    }
    if (!keep)
        array_free(&children);
}

static void search_further(struct function_index *index)
{
    index->searched++;
    find_functions(index, index->unit->header.root_offset, unit_end_offset(index->unit), 0, true);
    range_map_seal(&index->map);
}

static void add_scope(struct function_index *index, uint64_t offset, uint64_t end_offset,
                      unsigned depth);

static void add_inlined_calls(struct function_index *index, uint64_t offset, uint64_t end_offset,
                              unsigned depth)
{
    if (depth >= MAX_NESTING)
        return;
    struct die_children children = unit_children(index->unit, offset, end_offset);
    array_each (child, &children) {
        uint64_t child_end = end_of_child(&children, child, end_offset);
        if (child->tag == DW_TAG_inlined_subroutine)
            add_scope(index, child->offset, child_end, depth + 1);
        else if (child->tag == DW_TAG_lexical_block || child->tag == DW_TAG_try_block ||
                 child->tag == DW_TAG_catch_block)
            add_inlined_calls(index, child->offset, child_end, depth + 1);
    }
    array_free(&children);
}

static void add_scope(struct function_index *index, uint64_t offset, uint64_t end_offset,
                      unsigned depth)
{
    size_t id = index->scopes.count, first_range = index->ranges.count;
    struct die die = {0};
    if (unit_read(index->unit, offset, &die))
        unit_add_ranges(index->unit, &die, &index->ranges);
    const struct die_value *file = &die.values[DIE_CALL_FILE];
    array_push(&index->scopes, (struct code_scope){
                                   .offset = offset,
                                   .call_file = file->kind ? file->number : UINT64_MAX,
                                   .call_line = (uint32_t)die.values[DIE_CALL_LINE].number,
                                   .first_range = (uint32_t)first_range,
                                   .range_count = (uint32_t)(index->ranges.count - first_range),
                               });
    add_inlined_calls(index, offset, end_offset, depth);
    index->scopes.items[id].end = (uint32_t)index->scopes.count;
}

static bool scope_holds(const struct function_index *index, const struct code_scope *scope,
                        uint64_t address)
{
    for (uint32_t i = 0; i < scope->range_count; i++) {
        const struct address_range *range = &index->ranges.items[scope->first_range + i];
        if (range->start <= address && address < range->end)
            return true;
    }
    return false;
}

/* The last scope that holds the address is the innermost. Compilers let an inlined call stray
 * outside the one that it belongs to, so no part of the function can be passed over. */
static uint32_t innermost_scope(const struct function_index *index, uint32_t outermost,
                                uint64_t address)
{
    uint32_t id = index->scopes.items[outermost].end - 1;
    while (id > outermost && !scope_holds(index, &index->scopes.items[id], address))
        id--;
    return id;
}

static struct indexed_function *find_function(struct function_index *index, uint64_t address,
                                              bool try_hard)
{
    const struct range_entry *entry;
    while (!(entry = range_map_find(&index->map, address))) {
        if (index->searched >= (try_hard ? SEARCHED_EVERYTHING : SEARCHED_NAMESPACES))
            return NULL;
        search_further(index);
    }
    return &index->functions.items[entry->id];
}

static void read_function(struct function_index *index, struct indexed_function *function)
{
    if (function->scope == NO_ID) {
        function->scope = (uint32_t)index->scopes.count;
        add_scope(index, function->offset, function->end_offset, 0);
    }
}

void function_index_read_all(struct function_index *index)
{
    while (index->searched < SEARCHED_EVERYTHING)
        search_further(index);
    array_each (function, &index->functions)
        read_function(index, function);
}

void function_index_find(struct function_index *index, uint64_t address, bool try_hard,
                         struct scope_chain *chain)
{
    struct indexed_function *function = find_function(index, address, try_hard);
    if (!function)
        return;
    read_function(index, function);
    uint32_t innermost = innermost_scope(index, function->scope, address);
    for (uint32_t id = function->scope; id <= innermost;) {
        const struct code_scope *scope = &index->scopes.items[id];
        if (scope->end > innermost)
            array_push(chain, scope);
        id = scope->end > innermost ? id + 1 : scope->end;
    }
}

bool function_index_holds(struct function_index *index, uint64_t address)
{
    return find_function(index, address, true);
}

static void add_calls(struct function_index *index, uint64_t offset, uint64_t end_offset,
                      unsigned depth)
{
    struct unit *unit = index->unit;
    struct die_children children = unit_children(unit, offset, end_offset);
    array_each (child, &children) {
        struct die die;
        if (child->tag != DW_TAG_call_site && child->tag != DW_TAG_GNU_call_site) {
            if (child->has_children && depth < MAX_NESTING)
                add_calls(index, child->offset, end_of_child(&children, child, end_offset),
                          depth + 1);
        } else if (unit_read(unit, child->offset, &die)) {
            id_map_put(&index->call_ids, unit_address(unit, die.values[DIE_LOW_PC]),
                       (uint32_t)index->callees.count);
            array_push(&index->callees, unit_follow(unit, die.values[DIE_ORIGIN]));
        }
    }
    array_free(&children);
}

struct die_reference function_index_callee(struct function_index *index, uint64_t address)
{
    struct indexed_function *function = find_function(index, address, true);
    if (function && !function->calls_read) {
        function->calls_read = true;
        add_calls(index, function->offset, function->end_offset, 0);
    }
    uint32_t id = id_map_get(&index->call_ids, address + 1);
    return id == NO_ID ? (struct die_reference){0} : index->callees.items[id];
}

void function_index_free(struct function_index *index)
{
    id_map_free(&index->call_ids);
    array_free(&index->callees);
    array_free(&index->functions);
    id_map_free(&index->function_ids);
    array_free(&index->map);
    array_free(&index->scopes);
    array_free(&index->ranges);
}
