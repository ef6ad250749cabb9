#include "elf/aarch64_code.h"
#include "unwind/instruction.h"

static struct instruction doing(enum effect effect, int64_t value)
{
    return (struct instruction){.effect = effect, .value = value};
}

/* The last number means the stack pointer to a few instructions, and zero to the rest. */
static struct instruction writing(unsigned number, bool may_be_sp)
{
    if (number == REGISTER_FP)
        return doing(EFFECT_CHANGE_FP, 0);
    if (number == REGISTER_LINK)
        return doing(EFFECT_CHANGE_LINK, 0);
    return doing(number == REGISTER_SP && may_be_sp ? EFFECT_CHANGE_SP : EFFECT_NONE, 0);
}

static struct instruction with_immediate(uint32_t word)
{
    unsigned to = a64_field(word, 0, 5), from = a64_field(word, 5, 5);
    if ((word & 0xbf800000) == 0x91000000) { /* add or sub, of 64 bits, setting no flags */
        int64_t value = (int64_t)a64_field(word, 10, 12) << 12 * a64_field(word, 22, 1);
        value = a64_field(word, 30, 1) ? -value : value;
        if (to == REGISTER_SP && from == REGISTER_SP)
            return doing(EFFECT_ADD_TO_SP, value);
        if (to == REGISTER_SP && from == REGISTER_FP)
            return doing(EFFECT_SP_FROM_FP, value);
        if (to == REGISTER_FP && from == REGISTER_SP)
            return doing(EFFECT_FP_FROM_SP, value);
        return writing(to, true);
    }
    return writing(to, (word & 0xff800000) == 0x92000000); /* and, which aligns a stack */
}

static struct instruction branching(enum effect effect, uint32_t word, unsigned low, unsigned width)
{
    return doing(effect, (a64_signed_field(word, low, width) - 1) * A64_BYTES);
}

static struct instruction transferring_control(uint32_t word)
{
    if ((word & 0x7c000000) == 0x14000000) /* b, bl */
        return branching(word >> 31 ? EFFECT_CALL : EFFECT_JUMP, word, 0, 26);
    if (word >> 24 == 0x54 || (word & 0x7e000000) == 0x34000000) /* b.cond, cbz, cbnz */
        return branching(EFFECT_BRANCH, word, 5, 19);
    if ((word & 0x7e000000) == 0x36000000) /* tbz, tbnz */
        return branching(EFFECT_BRANCH, word, 5, 14);
    if ((word & 0xfe000000) == 0xd6000000) { /* br, blr and ret, with or without authentication */
        unsigned kind = a64_field(word, 21, 3);
        if (kind == 2 && a64_field(word, 5, 5) >= REGISTER_LINK)
            return doing(EFFECT_RETURN, 0);
        return doing(kind == 1 ? EFFECT_CALL_INDIRECT : EFFECT_JUMP_INDIRECT, 0);
    }
    return doing(word >> 24 == 0xd4 && word != A64_SYSTEM_CALL ? EFFECT_TRAP : EFFECT_NONE, 0);
}

enum { INDEX_AFTER = 1, INDEX_BEFORE = 3 };

static struct instruction accessing_memory(uint32_t word)
{
    unsigned size = word >> 30, first = a64_field(word, 0, 5), second = REGISTER_COUNT, index = 0;
    bool is_vector = a64_field(word, 26, 1), is_whole = size == 3;
    bool loads = a64_field(word, 22, 2) && !(is_whole && a64_field(word, 23, 1));
    bool on_stack = a64_field(word, 5, 5) == REGISTER_SP;
    int64_t offset = 0;
    if ((word & 0x3a000000) == 0x28000000) { /* a pair */
        is_whole = size == 2;
        loads = a64_field(word, 22, 1);
        second = a64_field(word, 10, 5);
        index = a64_field(word, 23, 2);
        offset = a64_signed_field(word, 15, 7) * (is_vector ? 4 << size : is_whole ? 8 : 4);
    } else if ((word & 0x3b000000) == 0x39000000) { /* with a scaled offset */
        offset = (int64_t)a64_field(word, 10, 12) << size;
    } else if ((word & 0x3b200000) == 0x38000000) { /* with a signed one */
        index = a64_field(word, 10, 2);
        offset = a64_signed_field(word, 12, 9);
    } else if ((word & 0x3b200c00) == 0x38200800) { /* with a register's */
        on_stack = false;
    } else {
        return doing(EFFECT_NONE, 0);
    }
    int64_t moved = on_stack && (index == INDEX_AFTER || index == INDEX_BEFORE) ? offset : 0;
    bool first_matters = first == REGISTER_FP || first == REGISTER_LINK;
    if (is_vector || !(first_matters || second == REGISTER_FP || second == REGISTER_LINK))
        return doing(moved ? EFFECT_ADD_TO_SP : EFFECT_NONE, moved);
    if (on_stack && is_whole)
        return (struct instruction){.effect = loads ? EFFECT_LOAD_PAIR : EFFECT_STORE_PAIR,
                                    .operand = first,
                                    .second_operand = second,
                                    .offset = index == INDEX_AFTER ? 0 : (int32_t)offset,
                                    .value = moved};
    if (!loads)
        return doing(moved ? EFFECT_ADD_TO_SP : EFFECT_NONE, moved);
    return writing(second == REGISTER_LINK || !first_matters ? second : first, false);
}

static struct instruction classify(uint32_t word)
{
    unsigned group = a64_field(word, 25, 4);
    if (word >> 16 == 0) /* udf, and padding */
        return doing(EFFECT_TRAP, 0);
    if (group >> 1 == 4)
        return with_immediate(word);
    if (group >> 1 == 5)
        return transferring_control(word);
    if ((group & 5) == 4)
        return accessing_memory(word);
    if ((group & 7) == 5) /* of arithmetic on registers, only the extending add and sub take sp */
        return writing(a64_field(word, 0, 5), (word & 0x3f200000) == 0x0b200000);
    if ((word & 0xffa0f800) == 0x04205000) /* addvl, addpl */
        return writing(a64_field(word, 0, 5), true);
    return doing(EFFECT_NONE, 0);
}

bool instruction_decode(struct cursor bytes, bool narrow, struct instruction *instruction)
{
    *instruction = classify(cursor_u32(&bytes));
    instruction->length = A64_BYTES;
    return !bytes.failed && !narrow;
}
