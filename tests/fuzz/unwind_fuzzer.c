/* An ELF file through the collector's reading of it, its frame tables and code through the
 * unwinder. Walks begin all over its code, shifted by its entry point, on a stack of addresses in
 * that code and in itself. */
#include "fuzz/harness.h"
#include "sampler/perf/function_exits.h"
#include "sampler/perf/syscall_sites.h"
#include "target/elf_copy.h"
#include "target/runtimes/exports.h"
#include "unwind/unwinder.h"

enum { WALKS = 12, STACK_WORDS = 64, STACK_ADDRESS = 0x7ff00000, MOST_FRAMES = 6 };

struct program {
    struct cursor file;
    struct loaded_elf elf;
    struct module module;
    struct unwind_region region;
};

static size_t read_file(void *context, uint64_t offset, void *out, size_t length)
{
    struct cursor file = ((struct program *)context)->file;
    cursor_bytes(&file, offset);
    length = MIN(length, cursor_left(&file));
    memcpy(out, file.next, length);
    return length;
}

static size_t read_module(void *context, uint64_t address, void *out, size_t length)
{
    struct program *program = context;
    uint64_t offset, left;
    if (!loaded_elf_locate(&program->elf, address, &offset, &left))
        return 0;
    return read_file(program, offset, out, MIN(length, left));
}

static const struct unwind_region *find_region(void *context, uint64_t address)
{
    const struct unwind_region *region = &((struct program *)context)->region;
    return address - region->start < region->length ? region : NULL;
}

static void walk_from(struct unwinder *unwinder, struct program *program, uint64_t offset)
{
    const struct unwind_region *code = &program->region;
    size_t width = module_word_bytes(&program->module);
    uint8_t bytes[STACK_WORDS * sizeof(uint64_t)];
    for (size_t i = 0; i < sizeof bytes / width; i++) {
        uint64_t word = (i + offset) % 3 ? code->start + (offset + i * 7) % code->length
                                         : STACK_ADDRESS + (i + 4) * width;
        memcpy(bytes + i * width, &word, width);
    }
    struct registers registers = {.narrow = program->module.layout.narrow};
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        registers.values[i] = STACK_ADDRESS + (i == REGISTER_SP ? 0 : i * 16);
    registers.values[REGISTER_IP] = code->start + offset;
    /* Of a blocked thread, no more is known. */
    registers.known =
        offset % 4 ? REGISTERS_ALL : REGISTER_BIT(REGISTER_IP) | REGISTER_BIT(REGISTER_SP);

    struct unwind_frame frames[MOST_FRAMES];
    struct unwind_result result = unwinder_walk(
        unwinder, (struct unwind_space){find_region, program}, &registers,
        &(struct stack_copy){STACK_ADDRESS, bytes, sizeof bytes}, frames, MOST_FRAMES);
    REQUIRE(result.depth >= 1 && result.depth <= MOST_FRAMES);
}

static void walk_segment(struct program *program, const struct elf_segment *segment)
{
    static struct unwinder *unwinder;
    static uint32_t serial;
    if (!unwinder)
        unwinder = unwinder_create();
    uint64_t address;
    if (!loaded_elf_mapped_address(&program->elf, segment->offset, segment->size, &address))
        return;
    program->module = (struct module){read_module, program, ++serial, program->elf.layout};
    program->region = (struct unwind_region){address, segment->size, 0, &program->module};
    for (uint64_t i = 0; i < WALKS; i++)
        walk_from(unwinder, program,
                  (program->elf.layout.entry + i * (segment->size / WALKS + 1)) % segment->size);
    struct exports exports = exports_open(&program->module, 0, program->elf.dynamic_address);
    exports_find(&exports, "start");
    struct module_range start = {address, MIN(segment->size, 4096)};
    struct function_exits exits = {0};
    long number;
    function_exits_find(&program->module, start, &exits);
    REQUIRE(exits.count <= FUNCTION_MAX_EXITS);
    syscall_site_find(&program->module, &address, start.address + start.size, &number);
    module_forget(&program->module);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct program program = {cursor_over(data, size)};
    struct elf_source source = {read_file, &program};
    if (!loaded_elf_parse(source, &program.elf))
        return 0;
    harness_touch(loaded_elf_build_id(&program.elf).text);
    struct buffer copy = {0};
    elf_copy_make(&program.elf, source, size % 2 << 12, &copy);
    buffer_free(&copy);
    struct elf_function function;
    for (uint64_t i = 0; i < 64 && loaded_elf_function(&program.elf, source, i, &function); i++)
        harness_touch(function.code.size ? function.name : NULL);
    for (unsigned i = 0; i < program.elf.segment_count; i++)
        if (program.elf.segments[i].executable && program.elf.segments[i].size)
            walk_segment(&program, &program.elf.segments[i]);
    return 0;
}
