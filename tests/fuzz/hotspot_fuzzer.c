/* A JVM's memory. It is one page, seen at every address, that holds the tables, the code cache and
 * the stack. The input changes words of a page in which there is a valid blob of each kind. */
#include "fuzz/harness.h"
#include "target/runtimes/hotspot/frames.h"

enum { WORD_BYTES = 8, PAGE_WORDS = 512, BLOB_WORDS = 32, MAX_FRAMES = 16 };
enum { BLOBS_AT = 1024, NAMES_AT = 2048, METHOD_AT = 2560, STACK_AT = 3072, MAP_AT = 4000 };

static const char *const blob_names[] = {"nmethod", "Interpreter", "I2C/C2I", "stub"};

static size_t read_page(void *page, uint64_t address, void *out, size_t length)
{
    length = address >> 32 ? 0 : length;
    for (size_t i = 0; i < length; i++)
        ((char *)out)[i] = ((char *)page)[(address + i) % (PAGE_WORDS * WORD_BYTES)];
    return length;
}

static void set(const struct vm_structs *vm, uint64_t object, enum vm_fact field, uint64_t value)
{
    ((uint64_t *)vm->memory->context)[(object + vm->at[field]) / WORD_BYTES] = value;
}

/* Bits of `version` say which of the fields that come and go are there. */
static void lay_out(struct vm_structs *vm, uint8_t version)
{
    for (size_t fact = 0; fact < VM_FACT_COUNT; fact++) {
        size_t first = fact >= VM_METHOD_CONST ? VM_METHOD_CONST
                       : fact >= VM_BLOB_NAME  ? VM_BLOB_NAME
                                               : 0;
        vm->at[fact] = (fact - first) * WORD_BYTES;
        vm->widths[fact] = WORD_BYTES;
    }
    vm->version = version & 1 ? 17 : 25;
    vm->widths[VM_NMETHOD_IMMUTABLE_DATA] *= version >> 1 & 1;
    vm->widths[VM_BLOB_MUTABLE_DATA] *= version >> 2 & 1;
    vm->at[VM_BLOCK_BYTES] = vm->at[VM_PC_OFFSET] = 0;
    vm->at[VM_PC_SCOPE] = 4;
    vm->at[VM_PC_BYTES] = WORD_BYTES;
}

static void fill(const struct vm_structs *vm, uint64_t *page)
{
    for (size_t i = 0; i < COUNT_OF(blob_names); i++) {
        uint64_t blob = BLOBS_AT + i * BLOB_WORDS * WORD_BYTES, name = NAMES_AT + i * 16;
        memcpy((char *)page + name, blob_names[i], strlen(blob_names[i]) + 1);
        set(vm, blob, VM_BLOB_NAME, name);
        set(vm, blob, VM_BLOB_SIZE, (uint64_t)BLOB_WORDS * WORD_BYTES);
        set(vm, blob, VM_BLOB_CODE, blob);
        set(vm, blob, VM_BLOB_FRAME_WORDS, i ? 0 : 4);
        set(vm, blob, VM_NMETHOD_METHOD, METHOD_AT);
        set(vm, blob, VM_NMETHOD_STUBS_OFFSET, 200);
        set(vm, blob, VM_NMETHOD_PCS_OFFSET, 200);
        set(vm, blob, VM_NMETHOD_PCS_END_OFFSET, 256);
    }
    /* One object is the method, its pool, its class and its name. */
    for (size_t i = 0; i < BLOB_WORDS; i++)
        page[METHOD_AT / WORD_BYTES + i] = METHOD_AT;
    set(vm, METHOD_AT, VM_CONST_NAME_INDEX, 12);
    set(vm, METHOD_AT, VM_CONST_FLAGS, 1);
    set(vm, METHOD_AT, VM_SYMBOL_LENGTH, 3);
    set(vm, METHOD_AT, VM_SYMBOL_TEXT, 0x622f61);
}

static void walk(struct code_blobs *blobs, uint64_t *page, uint64_t ip)
{
    struct registers registers = {.known = REGISTERS_ALL};
    memcpy(registers.values, page + PAGE_WORDS / 8, sizeof registers.values);
    registers.values[REGISTER_IP] = ip;
    registers.values[REGISTER_SP] = STACK_AT;
    registers.values[REGISTER_FP] += STACK_AT;
    struct stack_copy stack = {STACK_AT, (uint8_t *)page + STACK_AT, MAP_AT - STACK_AT};
    enum unwind_verdict verdict = UNWIND_STEPPED;
    for (size_t depth = 0; depth < MAX_FRAMES && verdict == UNWIND_STEPPED; depth++) {
        struct unwind_frame frame = {0};
        verdict =
            java_frames_step(blobs, &(struct unwind_cursor){&frame, &registers, &stack, depth > 0});
        const struct java_methods *methods = &blobs->methods;
        for (uint32_t id = java_frame_place(&frame); id != NO_ID;) {
            const struct java_place *place = &methods->places.items[id];
            REQUIRE(id < methods->places.count && (place->caller < id || place->caller == NO_ID));
            harness_touch(methods->methods.items[place->method].name);
            harness_touch(methods->methods.items[place->method].file);
            id = place->caller;
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor input = cursor_over(data, size);
    uint64_t page[PAGE_WORDS] = {0};
    struct module memory = {read_page, page};
    struct vm_structs vm = {&memory};
    lay_out(&vm, cursor_u8(&input));
    fill(&vm, page);
    while (cursor_left(&input)) {
        size_t word = cursor_u16(&input) % PAGE_WORDS;
        page[word] = cursor_varint(&input);
    }
    struct code_blobs blobs;
    code_blobs_init(&blobs, &vm);
    blobs.heaps[0] = (struct code_heap){{BLOBS_AT, NAMES_AT - BLOBS_AT}, MAP_AT, 8};
    for (uint64_t ip = BLOBS_AT; ip < NAMES_AT; ip += 100) {
        blobs.methods.now_ns += (int64_t)(page[0] & INT32_MAX);
        walk(&blobs, page, ip);
    }
    code_blobs_clear(&blobs);
    return 0;
}
