#include "symbols/branches.h"

enum { CALL = 0xe8, JUMP = 0xe9, CALL_THROUGH_RIP = 0x15ff, BRANCH_BYTES = 5 };
#define ENDBR64 0xfa1e0ff3U

static struct cursor code_at(const struct elf_file *file, uint64_t address)
{
    bool is_x86 = file->header.e_machine == EM_X86_64 || file->header.e_machine == EM_386;
    return is_x86 ? elf_file_loaded_bytes(file, address) : cursor_over(NULL, 0);
}

/* `code` is at the distance, which is the last part of an instruction that ends at `end`. */
static uint64_t read_target(struct cursor code, uint64_t end)
{
    int32_t distance = (int32_t)cursor_u32(&code);
    return code.failed ? 0 : end + (uint64_t)(int64_t)distance;
}

uint64_t branches_thunk_target(const struct elf_file *file, uint64_t address)
{
    struct cursor code = code_at(file, address);
    if (cursor_u32(&code) == ENDBR64)
        address += sizeof(uint32_t);
    code = code_at(file, address);
    return cursor_u8(&code) == JUMP ? read_target(code, address + BRANCH_BYTES) : 0;
}

uint64_t branches_call_target(const struct elf_file *file, uint64_t address)
{
    struct cursor code = code_at(file, address - BRANCH_BYTES - 1);
    unsigned opcode = cursor_u16(&code);
    return opcode >> 8 == CALL || opcode == CALL_THROUGH_RIP ? read_target(code, address) : 0;
}

void branches_add_inner_calls(const struct elf_file *file, struct address_range code,
                              struct id_map *targets)
{
    struct cursor bytes = code_at(file, code.start);
    for (uint64_t address = code.start; address < code.end && cursor_left(&bytes); address++) {
        uint64_t target =
            cursor_u8(&bytes) == CALL ? read_target(bytes, address + BRANCH_BYTES) : 0;
        if (target > code.start && target < code.end)
            id_map_put(targets, target, 0);
    }
}
