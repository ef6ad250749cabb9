#include "symbols/openmp_region.h"

#include <inttypes.h>

#include "base/file.h"
#include "symbols/binary.h"

enum { MOST_SYMBOLS_TO_WRAPPER = 256 };

/* Where the compiler's own part of a region's symbol begins, or NULL. What precedes it is the
 * enclosing function's symbol, which clang before 17 leaves out. */
static const char *find_marker(const char *name)
{
    static const char *const markers[] = {"._omp_fn.", ".omp_outlined", ".omp_task_entry."};
    const char *found = NULL;
    for (size_t i = 0; name && !found && i < COUNT_OF(markers); i++)
        found = strstr(name, markers[i]);
    return found;
}

static bool is_wrapped(const char *name)
{
    return find_marker(name) && strstr(name, "_debug__");
}

/* With -g, clang puts the body in one function and calls it from a second, which it emits next
 * after any regions that are nested in the body. Only the second has the directive's line. */
static const struct symbol *find_wrapper(const struct symbol_table *table,
                                         const struct symbol *body)
{
    int depth = 0;
    for (const struct symbol *symbol = body;
         is_wrapped(body->name) && symbol <= array_last(&table->symbols) &&
         symbol - body < MOST_SYMBOLS_TO_WRAPPER;
         symbol++)
        if (strstr(symbol->name, ".omp_outlined") &&
            (depth += is_wrapped(symbol->name) ? 1 : -1) == 0)
            return symbol;
    return body;
}

static struct symbol_frame frame_at(struct binary *binary, uint64_t address, bool innermost)
{
    struct symbol_frames frames = {0};
    struct symbol *symbol = symbol_table_find(&binary->symbols, address);
    debug_info_lookup(binary->debug_info, address, symbol, &frames);
    struct symbol_frame frame = innermost ? frames.items[0] : *array_last(&frames);
    array_free(&frames);
    if (!frame.function && symbol)
        frame.function = symbol_table_own_name(symbol, &binary->pool).function;
    return frame;
}

/* The other code that has the directive's line is what launches the region. If that lies in several
 * instances of a template, their arguments are left out. */
static void add_launcher(struct binary *binary, uint64_t start, struct symbol_frame directive,
                         struct buffer *out)
{
    struct code_addresses found = {0};
    debug_info_find_line(binary->debug_info, start, directive.file, directive.line, &found);
    array_each (address, &found) {
        const struct symbol *host = symbol_table_find(&binary->symbols, *address);
        const char *name =
            host && !strstr(host->name, ".omp") ? frame_at(binary, *address, true).function : NULL;
        if (name && !out->count)
            buffer_add_text(out, name);
        else if (name && strcmp(name, buffer_text(out)) != 0)
            out->count = strcspn(buffer_text(out), "<");
    }
    array_free(&found);
}

static void add_encloser(struct binary *binary, const struct symbol *region, struct buffer *out)
{
    char *stem = memory_substring(region->name, (size_t)(find_marker(region->name) - region->name));
    struct symbol_frame function = {source_name_of_symbol(&binary->pool, stem).function};
    /* A Fortran procedure's symbol differs from its name. */
    if (binary->debug_info && !source_name_is_mangled(stem))
        debug_info_find_definition(binary->debug_info, region->start, function.function, false,
                                   &function);
    buffer_add_text(out, function.function);
    free(stem);
}

static struct symbol_frame describe(struct binary *binary, const struct symbol *region)
{
    struct symbol_frame directive = {0};
    if (binary->debug_info)
        directive = frame_at(binary, region->start, false);
    if (directive.defined_at && directive.defined_in && strstr(region->name, ".omp_"))
        directive =
            (struct symbol_frame){.file = directive.defined_in, .line = directive.defined_at};
    bool has_line = directive.file && directive.line;
    struct buffer name = {0};
    if (find_marker(region->name) != region->name)
        add_encloser(binary, region, &name);
    else if (has_line)
        add_launcher(binary, region->start, directive, &name);
    if (!name.count)
        buffer_format(&name, "%s+0x%" PRIx64, binary->object.name, region->start);
    const char *number = strrchr(region->name, '.') + 1;
    if (has_line)
        buffer_format(&name, OPENMP_REGION_MARK "%s:%u]", file_base_name(directive.file),
                      directive.line);
    else
        buffer_format(&name, OPENMP_REGION_MARK "#%lu]", strtoul(number, NULL, 10));
    struct symbol_frame frame = {string_pool_keep(&binary->pool, buffer_text(&name)),
                                 .defined_in = directive.file, .defined_at = directive.line};
    buffer_free(&name);
    return frame;
}

static struct symbol_frame find_region(struct binary *binary, const struct symbol *symbol)
{
    uint32_t id = id_map_get(&binary->region_ids, symbol->start);
    if (id == NO_ID) {
        const struct symbol *whole = symbol_table_whole_function(&binary->symbols, symbol);
        id = (uint32_t)binary->regions.count;
        id_map_put(&binary->region_ids, symbol->start, id);
        array_push(&binary->regions,
                   describe(binary, find_wrapper(&binary->symbols,
                                                 find_marker(whole->name) ? whole : symbol)));
    }
    return binary->regions.items[id];
}

bool binary_launched_region(struct binary *binary, uint64_t call_address, uint64_t *start)
{
    const struct symbol_frame *frames;
    uint64_t call;
    if (!binary_virtual_address(binary, call_address, &call))
        return false;
    binary_lookup_virtual(binary, call, &frames);
    struct symbol_frame directive = frames[0];
    size_t count = 0;
    array_each (symbol, &binary->symbols.symbols) {
        if (!directive.line || !find_marker(symbol->name) || is_wrapped(symbol->name) ||
            strstr(symbol->name, ".cold") ||
            !debug_info_same_unit(binary->debug_info, call, symbol->start))
            continue;
        struct symbol_frame region = find_region(binary, symbol);
        if (region.defined_in == directive.file && region.defined_at == directive.line && !count++)
            *start = symbol->start + (call_address - call);
    }
    return count == 1;
}

void openmp_region_rename(struct binary *binary, struct symbol *symbol)
{
    if (!symbol || !find_marker(symbol->name))
        return;
    struct symbol_frames *frames = &binary->frames;
    while (frames->count > 1 && find_marker(array_last(frames)[-1].function))
        frames->count--;
    struct symbol_frame region = find_region(binary, symbol);
    region.file = array_last(frames)->file;
    region.line = array_last(frames)->line;
    *array_last(frames) = region;
}

bool openmp_region_is_outlined(const struct symbol *symbol)
{
    return find_marker(symbol->name);
}

bool openmp_region_is_entry(struct binary *binary, const struct symbol *symbol, const char *name)
{
    return strstr(name, OPENMP_REGION_MARK) && !is_wrapped(symbol->name) &&
           strcmp(find_region(binary, symbol).function, name) == 0;
}
