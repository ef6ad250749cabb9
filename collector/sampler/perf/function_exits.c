#include "sampler/perf/function_exits.h"

#include "elf/cfi_index.h"
#include "unwind/instruction.h"

enum { MAX_PARTS = 8, MAX_PART_BYTES = 1 << 20 };

/* The function itself, its cold part, and the targets of its tail calls. */
struct function_parts {
    unsigned count;
    struct module_range code[MAX_PARTS];
};

static void add_exit(struct function_exits *exits, uint64_t address)
{
    for (unsigned at = 0; at < exits->count; at++)
        if (exits->addresses[at] == address)
            return;
    if (exits->count < FUNCTION_MAX_EXITS)
        exits->addresses[exits->count++] = address;
    else
        exits->incomplete = true;
}

static bool follow_jump(struct module *module, struct function_parts *parts, uint64_t destination)
{
    for (unsigned at = 0; at < parts->count; at++)
        if (destination - parts->code[at].address < parts->code[at].size)
            return true;
    struct cfi_description description = {0};
    if (parts->count == MAX_PARTS || !cfi_index_find(module, destination, &description))
        return false;
    parts->code[parts->count++] = description.code;
    return true;
}

void function_exits_find(struct module *module, struct module_range code,
                         struct function_exits *exits)
{
    struct function_parts parts = {1, {code}};
    struct instruction_reader reader = {module};
    struct instruction instruction;
    for (unsigned at = 0; at < parts.count; at++) {
        struct module_range part = parts.code[at];
        for (uint64_t offset = 0; offset < part.size; offset += instruction.length) {
            uint64_t address = part.address + offset;
            if (offset > MAX_PART_BYTES || !instruction_read(&reader, address, &instruction)) {
                exits->incomplete = true;
                return;
            }
            uint64_t destination = address + instruction.length + (uint64_t)instruction.value;
            if (instruction.effect == EFFECT_RETURN)
                add_exit(exits, address);
            else if (instruction.effect == EFFECT_JUMP || instruction.effect == EFFECT_BRANCH)
                exits->incomplete |= !follow_jump(module, &parts, destination);
            exits->incomplete |= instruction.effect == EFFECT_JUMP_TO_SLOT;
            exits->uncertain |= instruction.effect == EFFECT_JUMP_INDIRECT;
        }
    }
}
