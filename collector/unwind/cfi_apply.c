#include "unwind/cfi_apply.h"

#include "unwind/expression.h"

struct frame {
    const struct module *module;
    struct stack_copy *stack;
    const struct registers *registers;
    const uint64_t *cfa; /* NULL while it is being worked out */
};

static bool register_value(const struct frame *frame, unsigned number, uint64_t offset,
                           uint64_t *value)
{
    if (number >= REGISTER_COUNT || !(frame->registers->known & REGISTER_BIT(number)))
        return false;
    *value = frame->registers->values[number] + offset;
    return true;
}

/* The value that a rule gives, or the address of that value. */
static bool evaluate(const struct frame *frame, struct cfi_rule rule, uint64_t *value)
{
    uint8_t scratch[EXPRESSION_MAX_BYTES];
    switch (rule.kind) {
    case CFI_AT_OFFSET:
    case CFI_IS_OFFSET:
        *value = frame->cfa ? *frame->cfa + rule.value : 0;
        return frame->cfa;
    case CFI_IS_REGISTER:
        return register_value(frame, rule.base, rule.value, value);
    case CFI_AT_EXPRESSION:
    case CFI_IS_EXPRESSION: {
        struct cursor program =
            module_view(frame->module, rule.value, scratch, MIN(rule.length, sizeof scratch));
        return cursor_left(&program) == rule.length &&
               expression_evaluate(program, frame->registers, frame->stack, frame->cfa, value);
    }
    default:
        return false;
    }
}

static bool recover(const struct frame *frame, unsigned number, struct cfi_rule rule,
                    uint64_t *value)
{
    if (rule.kind == CFI_SAME && number == REGISTER_SP) {
        *value = *frame->cfa;
        return true;
    }
    if (rule.kind == CFI_SAME)
        return number != REGISTER_IP && register_value(frame, number, 0, value);
    if (!evaluate(frame, rule, value))
        return false;
    if (rule.kind != CFI_AT_OFFSET && rule.kind != CFI_AT_EXPRESSION)
        return true;
    /* An epilogue has popped the register, and its rule has been left standing. */
    if (*value < frame->stack->address && number != REGISTER_IP && number != REGISTER_SP)
        return register_value(frame, number, 0, value);
    return stack_copy_read(frame->stack, *value, module_word_bytes(frame->module), value);
}

bool cfi_apply(const struct cfi_row *row, const struct module *module, struct stack_copy *stack,
               struct registers *registers)
{
    struct frame frame = {module, stack, registers};
    uint64_t cfa;
    if (!evaluate(&frame, row->cfa, &cfa))
        return false;
    frame.cfa = &cfa;
    struct registers caller = {.narrow = registers->narrow};
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        if (recover(&frame, number, row->registers[number], &caller.values[number]))
            caller.known |= REGISTER_BIT(number);
    *registers = caller;
    return true;
}
