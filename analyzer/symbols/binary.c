#include "symbols/binary.h"

#include <inttypes.h>

#include "base/clock.h"
#include "symbols/go_symbols.h"
#include "symbols/openmp_region.h"
#include "symbols/processor.h"

static void forget(struct binary *binary)
{
    debug_info_destroy(binary->debug_info);
    binary->debug_info = NULL;
    plt_free(&binary->plt);
    symbol_table_free(&binary->symbols);
    debug_search_free(&binary->search);
    binary->files = (struct binary_files){0};
    module_forget(&binary->unwind_entries);
    shared_code_index_forget(&binary->shared_code);
    id_map_free(&binary->region_ids);
    array_free(&binary->regions);
    binary->loaded = false;
}

struct binary *binary_create(const struct object_record *object, const struct string_pool *folders,
                             int archive_fd)
{
    struct binary *binary = memory_zeroed(1, sizeof *binary);
    binary->object = *object;
    binary->object.path = string_pool_keep(&binary->pool, object->path ? object->path : "");
    binary->object.name = string_pool_keep(&binary->pool, object_record_name(object));
    binary->object.build_id =
        string_pool_keep(&binary->pool, object->build_id ? object->build_id : "");
    binary->search = (struct debug_search){
        .object = &binary->object,
        .folders = folders,
        .archive_fd = archive_fd,
        .fetched = &binary->fetched,
    };
    binary_search(binary);
    return binary;
}

void binary_destroy(struct binary *binary)
{
    if (!binary)
        return;
    forget(binary);
    shared_code_index_free(&binary->shared_code);
    array_free(&binary->frames);
    string_pool_free(&binary->fetched);
    string_pool_free(&binary->pool);
    free(binary);
}

static bool has_dwarf(const struct elf_file *file)
{
    return file && elf_file_section(file, ".debug_info");
}

void binary_search(struct binary *binary)
{
    forget(binary);
    struct binary_files *files = &binary->files;
    files->code = debug_search_binary(&binary->search);
    /* A debug file does not say where the binary's code lay in the binary. */
    bool can_use_debug_file = files->code || binary->object.kind != OBJECT_ELF_OFFSETS;
    if (!has_dwarf(files->code) && can_use_debug_file)
        files->debug = debug_search_debug_file(&binary->search, files->code);
    files->dwarf = has_dwarf(files->debug)  ? files->debug
                   : has_dwarf(files->code) ? files->code
                                            : NULL;
    if (files->dwarf)
        files->shared = debug_search_shared(&binary->search, files->dwarf);
    if (files->code && !files->debug)
        files->embedded = debug_search_embedded(&binary->search, files->code);
    binary_assess(binary);
}

static void load(struct binary *binary)
{
    const struct binary_files *files = &binary->files;
    const struct elf_file *with_table =
        files->code && elf_file_section_of_type(files->code, SHT_SYMTAB) ? files->code
        : files->debug                                                   ? files->debug
                                                                         : files->embedded;
    if (with_table)
        symbol_table_add(&binary->symbols, with_table, SHT_SYMTAB);
    else if (files->code)
        go_symbols_add(&binary->symbols, files->code);
    if (files->code)
        symbol_table_add(&binary->symbols, files->code, SHT_DYNSYM);
    binary->unwind_entries = unwind_entries_of(files->code);
    symbol_table_seal(&binary->symbols, files->code, &binary->unwind_entries);
    if (files->dwarf)
        binary->debug_info = debug_info_create(&(struct debug_info_sources){
            .file = files->dwarf,
            .shared_file = files->shared,
            .search = &binary->search,
            .symbols = &binary->symbols,
            .pool = &binary->pool,
        });
    binary->loaded = true;
}

/* A mapped file that is written over gives wrong names, or SIGBUS if it shrinks. */
void binary_prepare(struct binary *binary)
{
    if (clock_monotonic_ns() >= binary->next_check_ns) {
        if (debug_search_changed(&binary->search))
            binary_search(binary);
        binary->next_check_ns = clock_monotonic_ns() + 10 * NS_PER_MS;
    }
    if (!binary->loaded)
        load(binary);
}

static bool find_stub(struct binary *binary, uint64_t address, struct plt_stub *stub)
{
    return binary->files.code &&
           plt_find(&binary->plt, binary->files.code, &binary->symbols, address, stub);
}

static struct symbol_frame stub_frame(struct binary *binary, const struct plt_stub *stub)
{
    if (!stub->target)
        return (struct symbol_frame){.function = "[plt]"};
    struct source_name target = source_name_of_symbol(&binary->pool, stub->target);
    char *name = memory_format("%s@plt", target.function);
    struct symbol_frame frame = {string_pool_keep(&binary->pool, name), target.scope};
    free(name);
    return frame;
}

/* A local symbol of no size, such as frame_dummy, may be followed by functions that lost theirs. */
static struct symbol *find_symbol(struct binary *binary, uint64_t address)
{
    struct symbol *symbol = symbol_table_find(&binary->symbols, address);
    struct unwind_entry entry;
    bool is_passed = symbol && symbol->local && !symbol->sized &&
                     unwind_entries_find(&binary->unwind_entries, address, &entry) &&
                     entry.code.start > symbol->start;
    return is_passed ? NULL : symbol;
}

static struct symbol_frame nameless_frame(struct binary *binary, const struct unwind_entry *entry)
{
    char *name = memory_format("%s+0x%" PRIx64, binary->object.name, entry->code.start);
    struct symbol_frame frame = {string_pool_keep(&binary->pool, name), .shape = entry->shape};
    free(name);
    return frame;
}

/* The frames as the debug information and the best symbol have them. */
static void look_up_described(struct binary *binary, uint64_t address, struct symbol *symbol)
{
    binary->frames.count = 0;
    if (binary->debug_info)
        debug_info_lookup(binary->debug_info, address, symbol, &binary->frames);
    else
        array_push(&binary->frames, (struct symbol_frame){0});
    struct symbol_frame *outermost = array_last(&binary->frames);
    struct unwind_entry entry;
    if (outermost->function)
        return;
    if (symbol) {
        struct source_name name = symbol_table_source_name(&binary->symbols, symbol, &binary->pool);
        outermost->function = name.function;
        outermost->scope = name.scope;
    } else if (unwind_entries_find(&binary->unwind_entries, address, &entry)) {
        struct symbol_frame nameless = nameless_frame(binary, &entry);
        outermost->function = nameless.function;
        outermost->shape = nameless.shape;
    }
}

static void keep_only(struct binary *binary, struct symbol_frame frame)
{
    binary->frames.items[0] = frame;
    binary->frames.count = 1;
}

/* What was inlined into shared code is known for one of its functions only, so it is left out. */
static void look_up_function(struct binary *binary, uint64_t address)
{
    struct symbol *symbol = find_symbol(binary, address);
    const struct shared_code *shared = symbol ? shared_code_find(binary, symbol) : NULL;
    look_up_described(binary, address, symbol);
    if (!shared) {
        openmp_region_rename(binary, symbol);
        return;
    }
    struct symbol_frame frame = *array_last(&binary->frames);
    frame.function = shared->name;
    frame.scope = NULL;
    frame.shared = shared;
    keep_only(binary, frame);
}

size_t binary_lookup_virtual(struct binary *binary, uint64_t address,
                             const struct symbol_frame **frames)
{
    binary_prepare(binary);
    binary->frames.count = 0;
    struct plt_stub stub;
    if (find_stub(binary, address, &stub))
        array_push(&binary->frames, stub_frame(binary, &stub));
    else
        look_up_function(binary, address);
    *frames = binary->frames.items;
    return binary->frames.count;
}

bool binary_virtual_address(struct binary *binary, uint64_t address, uint64_t *virtual_address)
{
    *virtual_address = address;
    return binary->object.kind != OBJECT_ELF_OFFSETS ||
           (binary->files.code &&
            elf_file_address_of_offset(binary->files.code, address, virtual_address));
}

size_t binary_lookup(struct binary *binary, uint64_t address, const struct symbol_frame **frames)
{
    static const struct symbol_frame unknown;
    if (binary_virtual_address(binary, address, &address))
        return binary_lookup_virtual(binary, address, frames);
    *frames = &unknown;
    return 1;
}

/* The function that the call whose last byte is at `address` names. `*is_linked` says that the
 * dynamic linker resolved that name, so that it holds wherever the call led. */
static bool find_callee(struct binary *binary, uint64_t address, struct symbol_frame *callee,
                        bool *is_linked)
{
    const struct elf_file *code = binary->files.code;
    uint64_t target =
        code && processor_of(code) ? processor_of(code)->call_target(code, address + 1) : 0;
    struct plt_stub stub = {0};
    if (target && !find_stub(binary, target, &stub))
        stub.target = plt_slot_target(&binary->plt, code, &binary->symbols, target);
    *is_linked = stub.target;
    if (!stub.target)
        return binary->debug_info && debug_info_callee(binary->debug_info, address, callee);
    struct source_name name = source_name_of_symbol(&binary->pool, stub.target);
    *callee = (struct symbol_frame){name.function, name.scope};
    return true;
}

const char *binary_linked_callee(struct binary *binary, uint64_t call_address)
{
    binary_prepare(binary);
    struct symbol_frame callee;
    bool is_linked;
    return binary_virtual_address(binary, call_address, &call_address) &&
                   find_callee(binary, call_address, &callee, &is_linked) && is_linked
               ? callee.function
               : NULL;
}

static bool is_same_function(const struct symbol_frame *a, const struct symbol_frame *b)
{
    bool have_parameters = a->scope && b->scope && a->scope[0] == '(' && b->scope[0] == '(';
    return a->function && b->function && strcmp(a->function, b->function) == 0 &&
           (!have_parameters || strcmp(a->scope, b->scope) == 0);
}

size_t binary_lookup_called(struct binary *binary, uint64_t address, struct binary *caller,
                            uint64_t call_address, const struct symbol_frame **frames,
                            bool *is_described)
{
    binary_prepare(caller);
    binary_prepare(binary);
    struct symbol_frame callee;
    bool is_linked;
    if (!binary_virtual_address(binary, address, &address) ||
        !binary_virtual_address(caller, call_address, &call_address) ||
        !find_callee(caller, call_address, &callee, &is_linked))
        return 0;
    struct symbol *symbol = find_symbol(binary, address);
    const struct shared_code *shared = symbol ? shared_code_find(binary, symbol) : NULL;
    if (!shared || (shared->calls_redirected && !is_linked && caller == binary &&
                    debug_info_same_unit(binary->debug_info, address, call_address)))
        return 0;
    array_each (function, &shared->functions) {
        if (!is_same_function(function, &callee))
            continue;
        look_up_described(binary, address, symbol);
        const struct symbol_frame *described = array_last(&binary->frames);
        *is_described =
            is_same_function(described, &callee) &&
            (!callee.scope || !described->scope || strcmp(callee.scope, described->scope) == 0);
        if (!*is_described) {
            /* The lines are another function's, so all of the time goes to the first of its own. */
            struct symbol_frame frame = callee.defined_in && callee.scope ? callee : *function;
            frame.file = frame.defined_in;
            frame.line = frame.defined_at;
            keep_only(binary, frame);
        }
        *frames = binary->frames.items;
        return binary->frames.count;
    }
    return 0;
}

bool binary_symbol_extent(struct binary *binary, uint64_t address, uint64_t *start, uint64_t *end)
{
    binary_prepare(binary);
    struct plt_stub stub;
    struct unwind_entry entry;
    const struct symbol *symbol = find_symbol(binary, address);
    if (find_stub(binary, address, &stub))
        entry.code = stub.range;
    else if (symbol)
        entry.code = (struct address_range){symbol->start, symbol->end};
    else if (!unwind_entries_find(&binary->unwind_entries, address, &entry))
        return false;
    *start = entry.code.start;
    *end = entry.code.end;
    return true;
}

bool binary_find_variable(struct binary *binary, uint64_t address, struct binary_variable *variable)
{
    binary_prepare(binary);
    const struct elf_file *files[] = {binary->files.debug, binary->files.code};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        GElf_Sym entry;
        const char *name = files[i] ? symbol_table_find_variable(files[i], address, &entry) : NULL;
        if (name) {
            *variable =
                (struct binary_variable){source_name_of_symbol(&binary->pool, name).function,
                                         address - entry.st_value, entry.st_size};
            return true;
        }
    }
    return false;
}

const char *binary_slot_target(struct binary *binary, uint64_t address)
{
    binary_prepare(binary);
    const struct elf_file *code = binary->files.code;
    const char *symbol =
        code ? plt_slot_target(&binary->plt, code, &binary->symbols, address) : NULL;
    return symbol ? source_name_of_symbol(&binary->pool, symbol).function : NULL;
}

size_t binary_read(struct binary *binary, uint64_t address, void *bytes, size_t limit_bytes)
{
    binary_prepare(binary);
    if (!binary->files.code)
        return 0;
    struct cursor loaded = elf_file_loaded_bytes(binary->files.code, address);
    size_t length = MIN(limit_bytes, cursor_left(&loaded));
    memcpy(bytes, loaded.next, length);
    return length;
}

bool binary_next_file(const struct binary *binary, size_t *next, struct binary_file *file)
{
    while (*next < binary->search.found.count) {
        const struct found_file *found = &binary->search.found.items[(*next)++];
        *file = (struct binary_file){found->file->path, found->archive_name,
                                     found->file == binary->files.code};
        if (found->archive_name && found->file->folder_fd != binary->search.archive_fd)
            return true;
    }
    return false;
}

struct binary_origin binary_origin(const struct binary *binary)
{
    const struct elf_file *code = binary->files.code;
    struct binary_origin origin = {code ? code->header.e_machine : 0, binary->object.modified_ns};
    /* The time of a copy says nothing about the build. */
    if (!origin.modified_ns && code && strcmp(code->path, binary->object.path) == 0 &&
        code->status.st_mtim.tv_sec < INT64_MAX / NS_PER_SECOND && code->status.st_mtim.tv_sec > 0)
        origin.modified_ns =
            code->status.st_mtim.tv_sec * NS_PER_SECOND + code->status.st_mtim.tv_nsec;
    return origin;
}

struct binary_status binary_status(const struct binary *binary)
{
    return binary->status;
}
