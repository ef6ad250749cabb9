#include "target/runtimes/hotspot/vm_structs.h"

#include <stdio.h>

enum { OLDEST_VERSION = 17, MAX_ENTRIES = 8192, MAX_NAME_BYTES = 96, WORD_BYTES = 8 };

#define VM_FACT_ROW(name, required, text) {text, VM_##name, required},
static const struct {
    const char *text;
    enum vm_fact fact;
    bool required;
} names[] = {
    /* Other versions' names for the same. */
    {"CompiledMethod::_method", VM_NMETHOD_METHOD},
    {"CompiledMethod::_scopes_data_begin", VM_NMETHOD_SCOPES},
    {"ConstMethod::_flags", VM_CONST_FLAGS},
    VM_FACTS(VM_FACT_ROW)};

uint64_t vm_number(const struct vm_structs *vm, uint64_t address, size_t width)
{
    uint64_t scratch;
    struct cursor bytes = module_view(vm->memory, address, &scratch, MIN(width, sizeof scratch));
    return cursor_unsigned(&bytes, width);
}

uint64_t vm_field(const struct vm_structs *vm, uint64_t object, enum vm_fact field)
{
    return vm_number(vm, object + vm->at[field], vm->widths[field]);
}

const char *vm_text(const struct vm_structs *vm, uint64_t address, char *scratch, size_t size)
{
    struct cursor bytes = module_view(vm->memory, address, scratch, size);
    return cursor_string(&bytes);
}

static const char *text_behind(const struct vm_structs *vm, uint64_t pointer,
                               char scratch[MAX_NAME_BYTES])
{
    return vm_text(vm, vm_number(vm, pointer, WORD_BYTES), scratch, MAX_NAME_BYTES);
}

/* Only the low half of the flags of a method is of interest, which some versions make all. */
static uint8_t width_of(const char *type)
{
    static const struct {
        const char *type;
        uint8_t width;
    } narrow[] = {{"int", 4}, {"u4", 4},      {"uint", 4},     {"int32_t", 4},    {"uint32_t", 4},
                  {"u2", 2},  {"int16_t", 2}, {"uint16_t", 2}, {"AccessFlags", 2}};
    for (size_t i = 0; i < COUNT_OF(narrow); i++)
        if (strcmp(type, narrow[i].type) == 0)
            return narrow[i].width;
    return WORD_BYTES;
}

static enum vm_fact fact_named(const char *text)
{
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(text, names[i].text) == 0)
            return names[i].fact;
    return VM_FACT_COUNT;
}

/* The tables' own layout is in exported variables. */
static uint64_t exported(const struct vm_structs *vm, const struct exports *libjvm,
                         const char *suffix)
{
    char name[MAX_NAME_BYTES];
    snprintf(name, sizeof name, "gHotSpotVM%s", suffix);
    return vm_number(vm, exports_find(libjvm, name).address, WORD_BYTES);
}

static void read_fields(struct vm_structs *vm, const struct exports *libjvm)
{
    uint64_t entry = exported(vm, libjvm, "Structs"),
             stride = exported(vm, libjvm, "StructEntryArrayStride"),
             owner_at = exported(vm, libjvm, "StructEntryTypeNameOffset"),
             field_at = exported(vm, libjvm, "StructEntryFieldNameOffset");
    char owner[MAX_NAME_BYTES], scratch[MAX_NAME_BYTES], text[2 * MAX_NAME_BYTES + 2];
    for (size_t i = 0; i < MAX_ENTRIES && *text_behind(vm, entry + owner_at, owner);
         i++, entry += stride) {
        snprintf(text, sizeof text, "%s::%s", owner, text_behind(vm, entry + field_at, scratch));
        enum vm_fact fact = fact_named(text);
        if (fact == VM_FACT_COUNT)
            continue;
        bool is_static =
            vm_number(vm, entry + exported(vm, libjvm, "StructEntryIsStaticOffset"), sizeof(int));
        const char *column = is_static ? "StructEntryAddressOffset" : "StructEntryOffsetOffset";
        vm->at[fact] = vm_number(vm, entry + exported(vm, libjvm, column), WORD_BYTES);
        vm->widths[fact] = width_of(
            text_behind(vm, entry + exported(vm, libjvm, "StructEntryTypeStringOffset"), scratch));
    }
}

static void read_sizes(struct vm_structs *vm, const struct exports *libjvm)
{
    uint64_t entry = exported(vm, libjvm, "Types"),
             stride = exported(vm, libjvm, "TypeEntryArrayStride"),
             name_at = exported(vm, libjvm, "TypeEntryTypeNameOffset"),
             size_at = exported(vm, libjvm, "TypeEntrySizeOffset");
    char name[MAX_NAME_BYTES];
    for (size_t i = 0; i < MAX_ENTRIES && *text_behind(vm, entry + name_at, name);
         i++, entry += stride) {
        enum vm_fact fact = fact_named(name);
        if (fact != VM_FACT_COUNT) {
            vm->at[fact] = vm_number(vm, entry + size_at, WORD_BYTES);
            vm->widths[fact] = WORD_BYTES;
        }
    }
}

static bool is_complete(const struct vm_structs *vm)
{
    const uint8_t *has = vm->widths;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i].required && !has[names[i].fact])
            return false;
    return (has[VM_BLOB_CODE] || has[VM_BLOB_CODE_OFFSET]) &&
           (has[VM_NMETHOD_IMMUTABLE_DATA]
                ? has[VM_NMETHOD_SCOPES_OFFSET]
                : has[VM_NMETHOD_SCOPES] && has[VM_NMETHOD_PCS_END_OFFSET]) &&
           (has[VM_BLOB_MUTABLE_DATA] ? has[VM_BLOB_RELOCATION_BYTES]
                                      : has[VM_NMETHOD_METADATA_OFFSET]);
}

bool vm_structs_read(struct vm_structs *vm, const struct exports *libjvm, struct error *error)
{
    read_fields(vm, libjvm);
    read_sizes(vm, libjvm);
    vm->version = vm_field(vm, 0, VM_MAJOR_VERSION);
    return (vm->version >= OLDEST_VERSION && is_complete(vm)) ||
           error_set(error,
                     "Java methods have no names, since this JVM is not a HotSpot of JDK %d or "
                     "later that hotspan can read; a /tmp/perf-PID.map would name compiled ones",
                     OLDEST_VERSION);
}

bool vm_option(const struct vm_structs *vm, const char *name)
{
    char scratch[MAX_NAME_BYTES];
    uint64_t flag = vm_field(vm, 0, VM_FLAGS), count = vm_field(vm, 0, VM_FLAG_COUNT);
    for (size_t i = 0; i < MIN(count, MAX_ENTRIES); i++, flag += vm->at[VM_FLAG_BYTES])
        if (strcmp(text_behind(vm, flag + vm->at[VM_FLAG_NAME], scratch), name) == 0)
            return vm_number(vm, vm_field(vm, flag, VM_FLAG_VALUE), 1);
    return false;
}

/* Up to five digits in base 64, of which a byte below 192 is the last. From JDK 20 each is stored
 * plus one, so that no byte is zero. */
uint32_t vm_unpack(const struct vm_structs *vm, struct cursor *bytes)
{
    uint32_t sum = 0, byte = UINT8_MAX;
    for (unsigned digit = 0; digit < 5 && byte >= 192; digit++) {
        byte = cursor_u8(bytes);
        sum += (byte - (vm->version >= 20)) << 6 * digit;
    }
    return sum;
}
