/* The parts of instruction.h and machine_code.h that are the same for every architecture. */
#include "unwind/machine_code.h"

#include "unwind/instruction.h"

enum { LONGEST_INSTRUCTION_BYTES = 15 };

bool instruction_read(struct instruction_reader *reader, uint64_t address,
                      struct instruction *instruction)
{
    const struct module *module = reader->module;
    uint64_t offset = address - reader->address;
    if (offset >= reader->length || offset + LONGEST_INSTRUCTION_BYTES > sizeof reader->bytes) {
        reader->address = address;
        reader->length =
            module->read(module->context, address, reader->bytes, sizeof reader->bytes);
        offset = 0;
    }
    return instruction_decode(cursor_over(reader->bytes + offset, reader->length - offset),
                              module->layout.narrow, instruction);
}

bool machine_code_runs_into(const struct module *module, uint64_t start, uint64_t address)
{
    struct instruction_reader reader = {module};
    struct instruction next;
    for (; start < address; start += next.length)
        if (!instruction_read(&reader, start, &next) || next.effect == EFFECT_JUMP ||
            next.effect >= EFFECT_JUMP_INDIRECT)
            return false;
    return start == address;
}

bool machine_code_forwards(const struct module *module, uint64_t address, uint64_t *destination)
{
    struct instruction_reader reader = {module};
    struct instruction next;
    for (unsigned count = 0; count < 4 && instruction_read(&reader, address, &next); count++) {
        address += next.length;
        if (next.effect >= EFFECT_CALL) {
            *destination = address + (uint64_t)next.value;
            return next.effect == EFFECT_JUMP;
        }
    }
    return false;
}

bool machine_code_leave_signal(struct registers *registers, struct stack_copy *stack)
{
    uint64_t first = registers->values[REGISTER_SP] + architecture.signal_offset;
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        if (!stack_copy_read(stack, first + 8 * i, 8,
                             &registers->values[architecture.signal_order[i]]))
            return false;
    registers->known = REGISTERS_ALL;
    return true;
}
