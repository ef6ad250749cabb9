/* From the name that the views show to a function's code, for `record --time`. */
#include "symbols/binary.h"
#include "symbols/openmp_region.h"

static void add_extent(struct binary *binary, const struct symbol *symbol,
                       struct function_extents *found)
{
    struct cursor bytes = elf_file_loaded_bytes(binary->files.code, symbol->start);
    if (cursor_left(&bytes) && (!found->count || array_last(found)->start != symbol->start))
        array_push(found, (struct function_extent){symbol->start, symbol->end});
}

/* Only debug information has the name of a Fortran program, or of a procedure outside a module.
 * Their symbols are MAIN__, `solve_` for solve, and `inner.0` for outer::inner. */
static bool may_be_fortran_for(const char *symbol, const char *name)
{
    const char *colon = strrchr(name, ':'), *own = colon ? colon + 1 : name;
    size_t length = strlen(own);
    if (strncmp(symbol, own, length) != 0)
        return strcmp(symbol, "MAIN__") == 0;
    symbol += length + (symbol[length] == '_');
    return !*symbol || *symbol == '.';
}

static bool is_called(struct binary *binary, struct symbol *symbol, const char *name)
{
    if (openmp_region_is_outlined(symbol))
        return openmp_region_is_entry(binary, symbol, name);
    if (strcmp(source_name_of_symbol(&binary->pool, symbol->name).function, name) == 0)
        return true;
    if (!binary->debug_info || !may_be_fortran_for(symbol->name, name))
        return false;
    binary->frames.count = 0;
    debug_info_lookup(binary->debug_info, symbol->start, symbol, &binary->frames);
    const char *described = array_last(&binary->frames)->function;
    return described && strcmp(described, name) == 0;
}

void binary_find_functions(struct binary *binary, const char *name, struct function_extents *found)
{
    binary_prepare(binary);
    if (!binary->files.code)
        return;
    array_each (symbol, &binary->symbols.symbols) {
        const struct symbol *best = symbol_table_find(&binary->symbols, symbol->start);
        if (best && best->start == symbol->start && !symbol->indirect &&
            !strstr(symbol->name, ".cold") && is_called(binary, symbol, name))
            add_extent(binary, best, found);
    }
}

static bool holds_string(const struct elf_file *file, const char *section, const char *text)
{
    struct cursor strings = file ? elf_file_named_contents(file, section) : cursor_over(NULL, 0);
    return cursor_left(&strings) &&
           memmem(strings.next, cursor_left(&strings), text, strlen(text) + 1);
}

size_t binary_find_inliners(struct binary *binary, const char *name, const char **inliners,
                            size_t limit)
{
    binary_prepare(binary);
    /* Most binaries lack the very word. Short ones are kept in the entries themselves. */
    const char *word = strrchr(name, ':') ? strrchr(name, ':') + 1 : name;
    if (!binary->debug_info || holds_string(binary->files.code, ".dynstr", name) ||
        (strlen(word) >= 4 && !holds_string(binary->files.dwarf, ".debug_str", word) &&
         !holds_string(binary->files.shared, ".debug_str", word)))
        return 0;
    struct address_ranges calls = {0};
    size_t count = 0;
    debug_info_find_inlined(binary->debug_info, name, &calls);
    array_each (call, &calls) {
        const struct symbol_frame *frames;
        size_t depth = binary_lookup_virtual(binary, call->start, &frames), known = 0;
        const char *inliner = frames[depth - 1].function;
        while (inliner && known < count && strcmp(inliners[known], inliner) != 0)
            known++;
        if (inliner && known == count && count < limit)
            inliners[count++] = inliner;
    }
    array_free(&calls);
    return count;
}
