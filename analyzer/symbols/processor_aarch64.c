#include "base/compatibility.h"
#include "elf/aarch64_code.h"
#include "symbols/processor.h"

/* A stub has four instructions, or six with branch protection. */
enum { LONGEST_STUB_BYTES = 6 * A64_BYTES, JUMP = 0x05, CALL = 0x25 };
#define LANDING_PAD 0xd503245fU /* bti c */

static uint32_t word_at(const struct elf_file *file, uint64_t address)
{
    struct cursor code = elf_file_loaded_bytes(file, address);
    return cursor_u32(&code);
}

static uint64_t target_of(uint32_t word, unsigned opcode, uint64_t address)
{
    return word >> 26 == opcode ? address + (uint64_t)(a64_signed_field(word, 0, 26) * A64_BYTES)
                                : 0;
}

/* 0 unless a stub has its very first instruction there. */
static uint64_t slot_of_stub(const struct elf_file *file, uint64_t address)
{
    return word_at(file, address - A64_BYTES) == LANDING_PAD
               ? 0
               : a64_stub_slot(elf_file_loaded_bytes(file, address), address);
}

static struct stub_code read_stub(const struct elf_file *file, struct address_range section,
                                  uint64_t address)
{
    uint64_t start = address - (address - section.start) % A64_BYTES, end = start + A64_BYTES;
    while (start > section.start && address - start < LONGEST_STUB_BYTES &&
           !slot_of_stub(file, start))
        start -= A64_BYTES;
    while (end < section.end && end - start < LONGEST_STUB_BYTES && !slot_of_stub(file, end))
        end += A64_BYTES;
    return (struct stub_code){{start, MIN(end, section.end)}, slot_of_stub(file, start), NO_ID};
}

static uint64_t thunk_target(const struct elf_file *file, uint64_t address)
{
    if (word_at(file, address) == LANDING_PAD)
        address += A64_BYTES;
    return target_of(word_at(file, address), JUMP, address);
}

static uint64_t call_target(const struct elf_file *file, uint64_t address)
{
    return target_of(word_at(file, address - A64_BYTES), CALL, address - A64_BYTES);
}

static void add_inner_calls(const struct elf_file *file, struct address_range code,
                            struct id_map *targets)
{
    struct cursor bytes = elf_file_loaded_bytes(file, code.start);
    for (uint64_t address = code.start; address < code.end && cursor_left(&bytes);
         address += A64_BYTES) {
        uint64_t target = target_of(cursor_u32(&bytes), CALL, address);
        if (target > code.start && target < code.end)
            id_map_put(targets, target, 0);
    }
}

const struct processor processor_aarch64 = {
    .jump_slot = R_AARCH64_JUMP_SLOT,
    .global_data = R_AARCH64_GLOB_DAT,
    .indirect = R_AARCH64_IRELATIVE,
    .read_stub = read_stub,
    .thunk_target = thunk_target,
    .call_target = call_target,
    .add_inner_calls = add_inner_calls,
};
