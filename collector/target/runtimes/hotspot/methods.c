#include "target/runtimes/hotspot/methods.h"

#include "base/clock.h"

#define RECHECK_NS NS_PER_SECOND
enum { WORD_BYTES = 8, MAX_SYMBOL_BYTES = 1024, MAX_LINE_TABLE_BYTES = 1 << 16 };
enum { HAS_LINE_TABLE = 1, ACCESS_SYNCHRONIZED = 0x20, LONG_LINE_ENTRY = 0xff };
enum {
    BYTECODE_IFEQ = 0x99, /* the other conditional branches follow, up to `goto` */
    BYTECODE_GOTO = 0xa7,
    BYTECODE_NEW = 0xbb,
    BYTECODE_MONITORENTER = 0xc2,
    BYTECODE_IFNULL = 0xc6,
    BYTECODE_IFNONNULL = 0xc7,
};

void java_methods_clear(struct java_methods *methods)
{
    array_each (method, &methods->methods)
        buffer_free(&method->lines);
    array_free(&methods->methods);
    id_map_free(&methods->method_ids);
    array_free(&methods->places);
    id_map_free(&methods->interpreted_places);
    string_pool_free(&methods->names);
    *methods = (struct java_methods){methods->vm, methods->now_ns};
}

/* False if it is no symbol. */
static bool add_symbol(const struct vm_structs *vm, uint64_t symbol, struct buffer *out)
{
    char scratch[MAX_SYMBOL_BYTES];
    size_t length = MIN(vm_field(vm, symbol, VM_SYMBOL_LENGTH), sizeof scratch);
    struct cursor text = module_view(vm->memory, symbol + vm->at[VM_SYMBOL_TEXT], scratch, length);
    if (!length || cursor_left(&text) != length || memchr(scratch, '\0', length))
        return false;
    buffer_add(out, scratch, length);
    return true;
}

static bool add_constant(const struct vm_structs *vm, uint64_t pool, uint64_t index,
                         struct buffer *out)
{
    uint64_t slot = pool + vm->at[VM_POOL_BYTES] + index * WORD_BYTES;
    return index && add_symbol(vm, vm_number(vm, slot, WORD_BYTES), out);
}

/* The classes that the JVM makes up to call a lambda or a method handle. */
static bool is_glue(const char *class)
{
    static const char package[] = "java/lang/invoke/";
    return strstr(class, "$$Lambda") ||
           (strncmp(class, package, strlen(package)) == 0 &&
            (strstr(class, "LambdaForm$") || strstr(class, "$Holder")));
}

static bool read_names(struct java_methods *methods, uint64_t body, struct java_method *method)
{
    const struct vm_structs *vm = methods->vm;
    struct buffer name = {0}, file = {0};
    uint64_t pool = vm_field(vm, body, VM_CONST_POOL);
    bool found =
        add_symbol(vm, vm_field(vm, vm_field(vm, pool, VM_POOL_CLASS), VM_CLASS_NAME), &name);
    char *class = buffer_text(&name), *slash = strrchr(class, '/'), *address = strstr(class, "+0x");
    bool shown = !is_glue(class);
    buffer_add(&file, class, slash ? (size_t)(slash + 1 - class) : 0);
    if (address) /* a hidden class, whose name would differ from run to run */
        name.count = (size_t)(address - class);
    array_each (letter, &name)
        if (*letter == '/')
            *letter = '.';
    buffer_add_text(&name, ".");
    found = found && add_constant(vm, pool, vm_field(vm, body, VM_CONST_NAME_INDEX), &name);
    size_t known = methods->names.strings.count;
    if (found && shown)
        method->name = string_pool_keep(&methods->names, buffer_text(&name));
    if (found && add_constant(vm, pool, vm_field(vm, pool, VM_POOL_FILE_INDEX), &file))
        method->file = string_pool_keep(&methods->names, buffer_text(&file));
    methods->kept_bytes += methods->names.strings.count > known ? name.count + file.count : 0;
    buffer_free(&name);
    buffer_free(&file);
    return found;
}

struct java_line {
    uint32_t index, line;
};

static uint32_t unpack_signed(const struct vm_structs *vm, struct cursor *table)
{
    uint32_t value = vm_unpack(vm, table);
    return value >> 1 ^ (0 - (value & 1));
}

/* An entry is the step from the one before: five bits of bytecode index and three of line. */
static bool next_line(const struct vm_structs *vm, struct cursor *table, struct java_line *entry)
{
    uint8_t step = cursor_u8(table);
    entry->index += step == LONG_LINE_ENTRY ? unpack_signed(vm, table) : step >> 3;
    entry->line += step == LONG_LINE_ENTRY ? unpack_signed(vm, table) : step & 7U;
    return step && !table->failed;
}

/* The table follows the bytecodes. What comes after it is not kept. */
static void read_lines(const struct vm_structs *vm, uint64_t body, struct java_method *method)
{
    uint64_t start = method->bytecodes.address + method->bytecodes.size;
    size_t room =
        MIN(body + vm_field(vm, body, VM_CONST_WORDS) * WORD_BYTES - start, MAX_LINE_TABLE_BYTES);
    uint8_t *scratch = memory_resize(NULL, room + 1, 1);
    struct cursor table = module_view(vm->memory, start, scratch, room);
    for (struct java_line entry = {0}; next_line(vm, &table, &entry);)
        method->first_line = method->first_line ? MIN(method->first_line, entry.line) : entry.line;
    buffer_add(&method->lines, scratch, (size_t)(table.next - scratch));
    free(scratch);
}

uint32_t java_methods_find(struct java_methods *methods, uint64_t address)
{
    const struct vm_structs *vm = methods->vm;
    uint32_t id = id_map_get(&methods->method_ids, address);
    struct java_method *known = id == NO_ID ? NULL : &methods->methods.items[id];
    if (known && methods->now_ns - known->checked_ns < RECHECK_NS)
        return id;
    uint64_t body = address % WORD_BYTES ? 0 : vm_field(vm, address, VM_METHOD_CONST);
    if (!body) /* the process may have ended since the sample */
        return id;
    struct java_method method = {
        .bytecodes = {body + vm->at[VM_CONST_BYTES], vm_field(vm, body, VM_CONST_CODE_BYTES)},
        .synchronized = vm_field(vm, address, VM_METHOD_ACCESS) & ACCESS_SYNCHRONIZED,
        .checked_ns = methods->now_ns,
    };
    if (!read_names(methods, body, &method))
        return NO_ID;
    if (known && known->name == method.name &&
        known->bytecodes.address == method.bytecodes.address &&
        known->bytecodes.size == method.bytecodes.size) {
        known->checked_ns = methods->now_ns;
        return id;
    }
    if (vm_field(vm, body, VM_CONST_FLAGS) & HAS_LINE_TABLE)
        read_lines(vm, body, &method);
    methods->kept_bytes += sizeof method + method.lines.count;
    id = (uint32_t)methods->methods.count;
    id_map_put(&methods->method_ids, address, id);
    array_push(&methods->methods, method);
    return id;
}

/* The entries are in no particular order. */
static uint32_t line_at(const struct vm_structs *vm, const struct java_method *method,
                        uint64_t index)
{
    struct cursor table = cursor_over(method->lines.items, method->lines.count);
    struct java_line best = {0, method->first_line};
    for (struct java_line entry = {0}; next_line(vm, &table, &entry);)
        if (entry.index <= index && entry.index >= best.index)
            best = entry;
    return best.line;
}

static uint8_t bytecode_at(const struct vm_structs *vm, const struct java_method *method,
                           uint64_t index)
{
    return index < method->bytecodes.size
               ? (uint8_t)vm_number(vm, method->bytecodes.address + index, 1)
               : 0;
}

uint32_t java_methods_add_place(struct java_methods *methods, uint32_t method, uint64_t index,
                                uint32_t caller)
{
    const struct vm_structs *vm = methods->vm;
    const struct java_method *within = &methods->methods.items[method];
    uint8_t bytecode = bytecode_at(vm, within, index);
    bool branches = (bytecode >= BYTECODE_IFEQ && bytecode <= BYTECODE_GOTO) ||
                    bytecode == BYTECODE_IFNULL || bytecode == BYTECODE_IFNONNULL;
    struct java_place place = {
        method, line_at(vm, within, index < within->bytecodes.size ? index : 0), caller,
        .closes_loop = branches && bytecode_at(vm, within, index + 1) > INT8_MAX,
        .takes_monitor = bytecode == BYTECODE_MONITORENTER ||
                         (!index && within->synchronized && bytecode && bytecode != BYTECODE_NEW)};
    methods->kept_bytes += sizeof place;
    array_push(&methods->places, place);
    return (uint32_t)methods->places.count - 1;
}

uint32_t java_methods_interpreted_place(struct java_methods *methods, uint32_t method,
                                        uint64_t pointer)
{
    const struct java_method *within = &methods->methods.items[method];
    uint64_t index = pointer - within->bytecodes.address;
    index = index < within->bytecodes.size ? index : 0;
    uint64_t key = id_map_key(method, (uint32_t)index);
    uint32_t place = id_map_get(&methods->interpreted_places, key);
    if (place == NO_ID) {
        /* The interpreter steps over a monitorenter before it takes the monitor. */
        index -= bytecode_at(methods->vm, within, index - 1) == BYTECODE_MONITORENTER;
        place = java_methods_add_place(methods, method, index, NO_ID);
        id_map_put(&methods->interpreted_places, key, place);
    }
    return place;
}
