/* An ELF file through the symbolizer: sections, symbols, stubs, units, ranges, lines, inlining. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "fuzz/harness.h"
#include "symbols/binary.h"

enum { LOOKUPS = 64, SPACING = 7 };

static void look_up(struct binary *binary, uint64_t address)
{
    const struct symbol_frame *frames;
    size_t count = binary_lookup(binary, address, &frames);
    REQUIRE(count >= 1);
    for (size_t i = 0; i < count; i++) {
        harness_touch(frames[i].function);
        harness_touch(frames[i].scope);
        harness_touch(frames[i].file);
        harness_touch(frames[i].defined_in);
    }
    bool is_described;
    if (binary_lookup_called(binary, address, binary, address + SPACING, &frames, &is_described))
        harness_touch(frames->function);
    uint64_t start, end;
    if (binary_symbol_extent(binary, address, &start, &end))
        REQUIRE(start <= address && address < end);
    harness_touch(binary_slot_target(binary, address));
    char code[16];
    REQUIRE(binary_read(binary, address, code, sizeof code) <= sizeof code);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct elf_file *file = elf_file_adopt(memory_copy(data, size), size);
    if (!file)
        return 0;
    /* Unlike a mapping, this copy has ends that the sanitizer guards. */
    array_each (section, &file->sections)
        elf_file_contents(file, section);

    int fd = harness_file(data, size);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    struct symbolizer *symbolizer =
        symbolizer_create(&(struct symbolizer_options){.archive_fd = -1});
    struct object_record object = {size % 8 ? OBJECT_ELF : OBJECT_ELF_OFFSETS, path,
                                   file->build_id.text};
    struct binary *binary = symbolizer_open(symbolizer, &object, NULL);
    binary->next_check_ns = INT64_MAX; /* so that the clock has no say in the coverage */
    for (uint64_t i = 0; i < LOOKUPS; i++)
        look_up(binary, elf_file_code_start(file) + i * SPACING);
    harness_touch(binary_advice(binary));
    symbolizer_destroy(symbolizer);
    close(fd);
    elf_file_close(file);
    return 0;
}
