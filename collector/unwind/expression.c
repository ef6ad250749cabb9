#include "unwind/expression.h"

enum {
    OP_DEREF = 0x06,
    OP_CONST1U = 0x08, /* unsigned and signed alternate, for 1, 2, 4 and 8 bytes */
    OP_CONST8S = 0x0f,
    OP_CONSTU = 0x10,
    OP_CONSTS = 0x11,
    OP_DUP = 0x12,
    OP_DROP = 0x13,
    OP_OVER = 0x14,
    OP_PICK = 0x15,
    OP_SWAP = 0x16,
    OP_ROT = 0x17,
    OP_ABS = 0x19,
    OP_AND = 0x1a,
    OP_DIV = 0x1b,
    OP_MINUS = 0x1c,
    OP_MOD = 0x1d,
    OP_MUL = 0x1e,
    OP_NEG = 0x1f,
    OP_NOT = 0x20,
    OP_OR = 0x21,
    OP_PLUS = 0x22,
    OP_PLUS_UCONST = 0x23,
    OP_SHL = 0x24,
    OP_SHR = 0x25,
    OP_SHRA = 0x26,
    OP_XOR = 0x27,
    OP_BRA = 0x28,
    OP_EQ = 0x29,
    OP_GE = 0x2a,
    OP_GT = 0x2b,
    OP_LE = 0x2c,
    OP_LT = 0x2d,
    OP_NE = 0x2e,
    OP_SKIP = 0x2f,
    OP_LIT0 = 0x30,
    OP_LIT31 = 0x4f,
    OP_BREG0 = 0x70,
    OP_BREG31 = 0x8f,
    OP_BREGX = 0x92,
    OP_DEREF_SIZE = 0x94,
    OP_NOP = 0x96,
};

enum { MAX_VALUES = 32, MAX_OPERATIONS = 256 };

/* Any failure fails `code`, which ends the run. */
struct evaluation {
    struct cursor whole;
    struct cursor code;
    const struct registers *registers;
    struct stack_copy *stack;
    unsigned count;
    uint64_t values[MAX_VALUES];
};

static uint64_t fail(struct evaluation *run)
{
    cursor_fail(&run->code);
    return 0;
}

static void push(struct evaluation *run, uint64_t value)
{
    if (run->count < MAX_VALUES)
        run->values[run->count++] = run->registers->narrow ? (uint32_t)value : value;
    else
        fail(run);
}

static uint64_t pop(struct evaluation *run)
{
    return run->count ? run->values[--run->count] : fail(run);
}

static uint64_t pick(struct evaluation *run, unsigned depth)
{
    return depth < run->count ? run->values[run->count - 1 - depth] : fail(run);
}

static int64_t as_signed(const struct evaluation *run, uint64_t value)
{
    return run->registers->narrow ? (int32_t)value : (int64_t)value;
}

static uint64_t load(struct evaluation *run, unsigned width)
{
    uint64_t value;
    return stack_copy_read(run->stack, pop(run), width, &value) ? value : fail(run);
}

static uint64_t register_plus_offset(struct evaluation *run, uint64_t number)
{
    unsigned index = register_from_dwarf(number, run->registers->narrow);
    if (index >= REGISTER_COUNT || !(run->registers->known & REGISTER_BIT(index)))
        return fail(run);
    return run->registers->values[index] + (uint64_t)cursor_sleb128(&run->code);
}

static uint64_t constant(struct evaluation *run, unsigned opcode)
{
    unsigned width = 1U << ((opcode - OP_CONST1U) / 2);
    uint64_t value = cursor_unsigned(&run->code, width);
    uint64_t sign = opcode & 1 ? UINT64_C(1) << (8 * width - 1) : 0;
    return (value ^ sign) - sign;
}

static void jump(struct evaluation *run, bool taken)
{
    int64_t distance = (int16_t)cursor_u16(&run->code);
    if (!taken || run->code.failed)
        return;
    uint64_t offset = cursor_left(&run->whole) - cursor_left(&run->code) + (uint64_t)distance;
    run->code = run->whole;
    cursor_bytes(&run->code, offset);
}

/* Moves the top value down, below the `depth` values under it. */
static void sink(struct evaluation *run, unsigned depth)
{
    if (depth >= run->count) {
        fail(run);
        return;
    }
    uint64_t *lowest = &run->values[run->count - 1 - depth];
    uint64_t top = lowest[depth];
    memmove(lowest + 1, lowest, depth * sizeof *lowest);
    *lowest = top;
}

static uint64_t combine(struct evaluation *run, unsigned opcode)
{
    uint64_t right = pop(run), left = pop(run);
    int64_t signed_right = as_signed(run, right), signed_left = as_signed(run, left);
    switch (opcode) {
    case OP_AND:
        return left & right;
    case OP_DIV:
        if (signed_right == -1)
            return 0 - left;
        return signed_right ? (uint64_t)(signed_left / signed_right) : fail(run);
    case OP_MINUS:
        return left - right;
    case OP_MOD:
        return right ? left % right : fail(run);
    case OP_MUL:
        return left * right;
    case OP_OR:
        return left | right;
    case OP_PLUS:
        return left + right;
    case OP_SHL:
        return right < 64 ? left << right : 0;
    case OP_SHR:
        return right < 64 ? left >> right : 0;
    case OP_SHRA:
        return (uint64_t)(signed_left >> (right < 64 ? right : 63));
    case OP_XOR:
        return left ^ right;
    case OP_EQ:
        return left == right;
    case OP_GE:
        return signed_left >= signed_right;
    case OP_GT:
        return signed_left > signed_right;
    case OP_LE:
        return signed_left <= signed_right;
    case OP_LT:
        return signed_left < signed_right;
    case OP_NE:
        return left != right;
    default:
        return fail(run);
    }
}

/* The result of an operation that leaves one. */
static uint64_t compute(struct evaluation *run, unsigned opcode)
{
    switch (opcode) {
    case OP_DEREF:
        return load(run, run->registers->narrow ? 4 : 8);
    case OP_DEREF_SIZE:
        return load(run, cursor_u8(&run->code));
    case OP_CONST1U ... OP_CONST8S:
        return constant(run, opcode);
    case OP_CONSTU:
        return cursor_varint(&run->code);
    case OP_CONSTS:
        return (uint64_t)cursor_sleb128(&run->code);
    case OP_DUP:
        return pick(run, 0);
    case OP_OVER:
        return pick(run, 1);
    case OP_PICK:
        return pick(run, cursor_u8(&run->code));
    case OP_ABS: {
        uint64_t value = pop(run);
        return as_signed(run, value) < 0 ? 0 - value : value;
    }
    case OP_NEG:
        return 0 - pop(run);
    case OP_NOT:
        return ~pop(run);
    case OP_PLUS_UCONST:
        return pop(run) + cursor_varint(&run->code);
    case OP_LIT0 ... OP_LIT31:
        return opcode - OP_LIT0;
    case OP_BREG0 ... OP_BREG31:
        return register_plus_offset(run, opcode - OP_BREG0);
    case OP_BREGX:
        return register_plus_offset(run, cursor_varint(&run->code));
    default:
        return combine(run, opcode);
    }
}

static void execute(struct evaluation *run)
{
    unsigned opcode = cursor_u8(&run->code);
    if (opcode == OP_DROP)
        pop(run);
    else if (opcode == OP_SWAP || opcode == OP_ROT)
        sink(run, opcode == OP_SWAP ? 1 : 2);
    else if (opcode == OP_SKIP || opcode == OP_BRA)
        jump(run, opcode == OP_SKIP || pop(run));
    else if (opcode != OP_NOP)
        push(run, compute(run, opcode));
}

bool expression_evaluate(struct cursor program, const struct registers *registers,
                         struct stack_copy *stack, const uint64_t *initial, uint64_t *result)
{
    struct evaluation run = {program, program, registers, stack};
    if (initial)
        push(&run, *initial);
    for (unsigned done = 0; cursor_left(&run.code); done++) {
        if (done == MAX_OPERATIONS)
            return false;
        execute(&run);
    }
    *result = pop(&run);
    return !run.code.failed;
}
