#include "symbols/processor.h"

enum { CALL = 0xe8, JUMP = 0xe9, CALL_THROUGH_RIP = 0x15ff, BRANCH_BYTES = 5 };
enum { STUB_BYTES = 16, SHORT_STUB_BYTES = 8 };
#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define MOVE_TO_R11D "\x41\xbb"
#define BND_PREFIX "\xf2"
#define JUMP_THROUGH_RIP "\xff\x25"
#define PUSH_NUMBER "\x68"

static bool skip_bytes(struct cursor *code, const char *bytes)
{
    size_t length = strlen(bytes);
    return cursor_left(code) >= length && memcmp(code->next, bytes, length) == 0 &&
           cursor_bytes(code, length);
}

/* `code` is at the distance, which is the last part of an instruction that ends at `end`. */
static uint64_t read_target(struct cursor code, uint64_t end)
{
    int32_t distance = (int32_t)cursor_u32(&code);
    return code.failed ? 0 : end + (uint64_t)(int64_t)distance;
}

static uint64_t thunk_target(const struct elf_file *file, uint64_t address)
{
    struct cursor code = elf_file_loaded_bytes(file, address);
    if (skip_bytes(&code, ENDBR64))
        address += sizeof(uint32_t);
    code = elf_file_loaded_bytes(file, address);
    return cursor_u8(&code) == JUMP ? read_target(code, address + BRANCH_BYTES) : 0;
}

static uint64_t call_target(const struct elf_file *file, uint64_t address)
{
    struct cursor code = elf_file_loaded_bytes(file, address - BRANCH_BYTES - 1);
    unsigned opcode = cursor_u16(&code);
    return opcode >> 8 == CALL || opcode == CALL_THROUGH_RIP ? read_target(code, address) : 0;
}

static void add_inner_calls(const struct elf_file *file, struct address_range code,
                            struct id_map *targets)
{
    struct cursor bytes = elf_file_loaded_bytes(file, code.start);
    for (uint64_t address = code.start; address < code.end && cursor_left(&bytes); address++) {
        uint64_t target =
            cursor_u8(&bytes) == CALL ? read_target(bytes, address + BRANCH_BYTES) : 0;
        if (target > code.start && target < code.end)
            id_map_put(targets, target, 0);
    }
}

/* Linkers do not all fill in sh_entsize. A short stub is a jump and a two-byte no-op. */
static uint64_t stub_bytes(const struct elf_file *file, uint64_t section_address)
{
    struct cursor code = elf_file_loaded_bytes(file, section_address);
    bool is_short = skip_bytes(&code, JUMP_THROUGH_RIP) && cursor_bytes(&code, 4) &&
                    skip_bytes(&code, "\x66\x90");
    return is_short ? SHORT_STUB_BYTES : STUB_BYTES;
}

static struct stub_code read_stub(const struct elf_file *file, struct address_range section,
                                  uint64_t address)
{
    uint64_t size_bytes = stub_bytes(file, section.start);
    uint64_t start = address - (address - section.start) % size_bytes;
    struct stub_code stub = {{start, start + MIN(size_bytes, section.end - start)}, 0, NO_ID};
    struct cursor code = elf_file_loaded_bytes(file, start);
    const uint8_t *first = code.next;
    skip_bytes(&code, ENDBR64);
    if (skip_bytes(&code, MOVE_TO_R11D)) /* mold */
        cursor_u32(&code);
    skip_bytes(&code, BND_PREFIX);
    if (skip_bytes(&code, JUMP_THROUGH_RIP))
        stub.slot = read_target(code, start + (uint64_t)(code.next - first) + sizeof(uint32_t));
    /* Where the jumps are in .plt.sec, .plt keeps the halves that call the lazy binder. */
    else if (skip_bytes(&code, PUSH_NUMBER))
        stub.number = cursor_u32(&code);
    return stub;
}

const struct processor processor_x86_64 = {
    .jump_slot = R_X86_64_JUMP_SLOT,
    .global_data = R_X86_64_GLOB_DAT,
    .indirect = R_X86_64_IRELATIVE,
    .read_stub = read_stub,
    .thunk_target = thunk_target,
    .call_target = call_target,
    .add_inner_calls = add_inner_calls,
};
