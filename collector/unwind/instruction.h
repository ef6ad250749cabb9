/* Decodes instructions just far enough to know their length, where they go next, and what they
 * do to the stack and frame pointers. Each architecture implements instruction_decode. */
#pragma once

#include "elf/module.h"
#include "unwind/architecture.h"

enum effect {
    EFFECT_NONE,
    EFFECT_PUSH, /* of `operand`, which is REGISTER_COUNT for anything but a register */
    EFFECT_POP,
    EFFECT_ADD_TO_SP,  /* sp += value */
    EFFECT_SP_FROM_FP, /* sp = fp + value */
    EFFECT_FP_FROM_SP, /* fp = sp + value */
    EFFECT_LOAD_FP,    /* fp = *(sp + value) */
    EFFECT_LEAVE,
    /* Of `operand` at sp + `offset`, and of `second_operand` in the next word; then sp += value */
    EFFECT_STORE_PAIR,
    EFFECT_LOAD_PAIR,
    EFFECT_CHANGE_SP, /* in any other way */
    EFFECT_CHANGE_FP,
    EFFECT_CHANGE_LINK,
    EFFECT_CALL, /* to `value` bytes past the instruction's end; likewise the next two */
    EFFECT_JUMP,
    EFFECT_BRANCH,
    EFFECT_CALL_INDIRECT,
    EFFECT_JUMP_INDIRECT,
    EFFECT_JUMP_TO_SLOT, /* through a pointer at a fixed place, as a PLT stub does */
    EFFECT_RETURN,
    EFFECT_TRAP,
};

struct instruction {
    unsigned length;
    enum effect effect;
    unsigned operand;
    int64_t value;
    bool adds_registers;
    unsigned second_operand;
    int32_t offset;
};

/* What it adds to the stack pointer, other than by a push or a pop. */
static inline int64_t instruction_stack_change(const struct instruction *instruction)
{
    enum effect effect = instruction->effect;
    return effect == EFFECT_ADD_TO_SP || effect == EFFECT_STORE_PAIR || effect == EFFECT_LOAD_PAIR
               ? instruction->value
               : 0;
}

bool instruction_decode(struct cursor bytes, bool narrow, struct instruction *instruction);

/* Reads a module's code through a buffer. Set `module` and zero the rest. */
struct instruction_reader {
    const struct module *module;
    uint64_t address;
    size_t length;
    uint8_t bytes[256];
};

bool instruction_read(struct instruction_reader *reader, uint64_t address,
                      struct instruction *instruction);
