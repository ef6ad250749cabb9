#include "symbols/shared_code.h"

#include "symbols/binary.h"
#include "symbols/processor.h"

enum { MOST_NAMES_SHOWN = 3, TWIN_SEARCH_SYMBOLS = 512, MAX_SHARERS = 4096 };
enum { MAX_COPY_BYTES = 2048, COMPARED_BYTES = 3 };

struct sharer_search {
    struct binary *binary;
    uint64_t address;
    struct shared_code *code;
};

static bool section_mentions(const struct elf_file *file, const char *section, const char *word)
{
    struct cursor text = elf_file_named_contents(file, section);
    return cursor_left(&text) && memmem(text.next, cursor_left(&text), word, strlen(word));
}

/* GNU ld never folds. The others sign their work. */
static bool is_signed_by_folding_linker(const struct elf_file *file)
{
    return file && (section_mentions(file, ".comment", "LLD") ||
                    section_mentions(file, ".comment", "mold") ||
                    section_mentions(file, ".note.gnu.gold-version", "gold"));
}

static bool linker_may_fold(const struct binary *binary)
{
    return is_signed_by_folding_linker(binary->files.code) ||
           is_signed_by_folding_linker(binary->files.debug);
}

static void add_function(struct sharer_search *search, struct symbol_frame function)
{
    array_each (known, &search->code->functions)
        if (known->function == function.function && known->scope == function.scope)
            return;
    array_push(&search->code->functions, function);
}

/* With debug information, a name that no source file defines is an alias. */
static void add_if_defined(struct sharer_search *search, struct symbol *symbol, bool in_any_unit)
{
    struct binary *binary = search->binary;
    struct source_name name = symbol_table_own_name(symbol, &binary->pool);
    struct symbol_frame function = {name.function, name.scope};
    if (!binary->debug_info || source_name_is_mangled(symbol->name) ||
        debug_info_find_definition(binary->debug_info, search->address, name.function, in_any_unit,
                                   &function) != DEFINITION_ABSENT)
        add_function(search, function);
}

/* Allocators make C++'s `new` and `delete` aliases of malloc and free. */
static bool is_allocation_operator(const char *name)
{
    return strncmp(name, "_Zn", 3) == 0 || strncmp(name, "_Zdl", 4) == 0 ||
           strncmp(name, "_Zda", 4) == 0;
}

/* Libraries mark the further names of a public function as weak, or begin them with an underscore.
 * Only a linker gives two public functions one address. Link-time optimization leaves a static
 * function's symbol without its file. */
static bool may_be_function(const struct sharer_search *search, const struct symbol *symbol)
{
    if (!symbol->sized || symbol->outdated || symbol->indirect ||
        is_allocation_operator(symbol->name))
        return false;
    if (symbol->file || source_name_is_mangled(symbol->name) || strstr(symbol->name, "_MOD_"))
        return true;
    return !symbol->weak && symbol->name[0] != '_' &&
           (symbol->local || linker_may_fold(search->binary));
}

static void add_symbols_at(struct sharer_search *search, struct symbol *first)
{
    const struct symbol *last = array_last(&search->binary->symbols.symbols);
    size_t length = strcspn(first->name, "@");
    for (struct symbol *other = first + 1;
         other <= last && other->start == first->start && other - first < MAX_SHARERS; other++) {
        bool same_name =
            strcspn(other->name, "@") == length && memcmp(other->name, first->name, length) == 0;
        if (!same_name && other->end == first->end && may_be_function(search, other))
            add_if_defined(search, other, linker_may_fold(search->binary));
    }
    if (search->code->functions.count)
        add_if_defined(search, first, linker_may_fold(search->binary));
}

/* The symbols that may come from the same source file. */
struct symbol_span {
    struct symbol *first, *end;
};

static struct symbol_span neighbours_of(const struct binary *binary, const struct symbol *symbol)
{
    struct symbol *symbols = binary->symbols.symbols.items;
    size_t position = (size_t)(symbol - symbols);
    return (struct symbol_span){
        symbols + position - MIN(position, TWIN_SEARCH_SYMBOLS),
        symbols + MIN(position + TWIN_SEARCH_SYMBOLS, binary->symbols.symbols.count)};
}

static bool sizes_suit_copy(const struct symbol *original, const struct symbol *copy)
{
    uint64_t copy_bytes = copy->end - copy->start, original_bytes = original->end - original->start;
    return copy_bytes <= MAX_COPY_BYTES && original_bytes <= 3 * copy_bytes / 2 &&
           copy_bytes <= 3 * original_bytes / 2;
}

/* How many of the copy's short runs of bytes the original has too. */
static size_t resemblance(const struct elf_file *file, const struct symbol *original,
                          const struct symbol *copy)
{
    struct cursor a = elf_file_loaded_bytes(file, original->start);
    struct cursor b = elf_file_loaded_bytes(file, copy->start);
    size_t a_bytes = MIN(original->end - original->start, cursor_left(&a));
    size_t b_bytes = MIN(copy->end - copy->start, cursor_left(&b)), found = 0;
    for (size_t at = 0; at + COMPARED_BYTES <= b_bytes; at++)
        found += memmem(a.next, a_bytes, b.next + at, COMPARED_BYTES) != NULL;
    return found;
}

/* A copy is compiled anew, so it has only most of the instructions. Its original is the function
 * of its source file that it resembles most. */
static bool is_copy_of(struct binary *binary, const struct symbol *original,
                       const struct symbol *copy)
{
    size_t score = resemblance(binary->files.code, original, copy);
    if (2 * (score + COMPARED_BYTES) <= copy->end - copy->start)
        return false;
    struct symbol_span rivals = neighbours_of(binary, copy);
    for (const struct symbol *rival = rivals.first; rival < rivals.end; rival++)
        if (sizes_suit_copy(rival, copy) &&
            debug_info_leaves_out(binary->debug_info, copy->start, rival->start) &&
            resemblance(binary->files.code, rival, copy) > score)
            return false;
    return true;
}

/* gcc describes a twin as a function that has no code, which tells it from a wrapper that the
 * programmer wrote. */
static bool is_twin(struct binary *binary, const struct symbol *original,
                    const struct symbol *other)
{
    const struct processor *processor = processor_of(binary->files.code);
    bool is_thunk = processor && other->end - other->start <= PROCESSOR_LONGEST_THUNK_BYTES;
    if (is_thunk ? processor->thunk_target(binary->files.code, other->start) != original->start
                 : !sizes_suit_copy(original, other))
        return false;
    return debug_info_leaves_out(binary->debug_info, other->start, original->start) &&
           (is_thunk || is_copy_of(binary, original, other));
}

static void add_twins(struct sharer_search *search, struct symbol *original)
{
    struct symbol_span near = neighbours_of(search->binary, original);
    for (struct symbol *other = near.first; other < near.end; other++) {
        if (other->start == original->start || !other->sized ||
            (other > near.first && other[-1].start == other->start) ||
            !is_twin(search->binary, original, other))
            continue;
        size_t known = search->code->functions.count;
        add_if_defined(search, other, false);
        search->code->calls_redirected |= search->code->functions.count > known;
    }
    if (search->code->calls_redirected)
        add_if_defined(search, original, false);
}

static int compare_functions(const void *first, const void *second)
{
    const struct symbol_frame *a = first, *b = second;
    return strcmp(a->function, b->function);
}

static void name_code(struct shared_code *code, struct string_pool *pool)
{
    array_sort(&code->functions, compare_functions);
    array_each (function, &code->functions)
        if (!code->aliases.count || *array_last(&code->aliases) != function->function)
            array_push(&code->aliases, function->function);
    size_t count = code->aliases.count;
    size_t shown = count > MOST_NAMES_SHOWN ? MOST_NAMES_SHOWN - 1 : count;
    struct buffer name = {0};
    for (size_t i = 0; i < shown; i++)
        buffer_format(&name, "%s%s", i ? " or " : "", code->aliases.items[i]);
    if (shown < count)
        buffer_format(&name, " or %zu others", count - shown);
    code->name = string_pool_keep(pool, buffer_text(&name));
    buffer_free(&name);
}

static void destroy_code(struct shared_code *code)
{
    if (!code)
        return;
    array_free(&code->functions);
    array_free(&code->aliases);
    free(code);
}

const struct shared_code *shared_code_find(struct binary *binary, struct symbol *symbol)
{
    struct shared_code_index *index = &binary->shared_code;
    uint32_t position = id_map_get(&index->positions, symbol->start);
    if (position != NO_ID)
        return index->results.items[position];
    struct sharer_search search = {binary, symbol->start, memory_zeroed(1, sizeof *search.code)};
    add_symbols_at(&search, symbol);
    if (binary->debug_info && binary->files.code)
        add_twins(&search, symbol);
    if (search.code->functions.count > 1) {
        name_code(search.code, &binary->pool);
    } else {
        destroy_code(search.code);
        search.code = NULL;
    }
    id_map_put(&index->positions, symbol->start, (uint32_t)index->results.count);
    array_push(&index->results, search.code);
    return search.code;
}

void shared_code_index_forget(struct shared_code_index *index)
{
    id_map_clear(&index->positions);
}

void shared_code_index_free(struct shared_code_index *index)
{
    array_each (code, &index->results)
        destroy_code(*code);
    array_free(&index->results);
    id_map_free(&index->positions);
}
