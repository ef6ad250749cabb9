#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "toy_program.h"
#include "unwind/expression.h"

#define LIT(value) (0x30 + (value))

static bool evaluate(const uint8_t *program, size_t length, uint64_t *result)
{
    static const uint64_t words[] = {0x1122334455667788, 7};
    struct registers registers = at(CODE);
    struct stack_copy stack = {STACK, (const uint8_t *)words, sizeof words};
    return expression_evaluate(cursor_over(program, length), &registers, &stack, NULL, result);
}

static void operations_give_what_dwarf_says(void **state)
{
    (void)state;
    const struct {
        const uint8_t *program;
        size_t length;
        int64_t result;
    } cases[] = {
        {BYTES(0x09, 0xfe), -2},                           /* const1s */
        {BYTES(0x0a, 0xfe, 0xff), 0xfffe},                 /* const2u */
        {BYTES(LIT(9), LIT(2), 0x1c), 7},                  /* minus */
        {BYTES(0x09, 0xf7, LIT(2), 0x1b), -4},             /* div is signed */
        {BYTES(0x09, 0xf0, LIT(2), 0x26), -4},             /* shra */
        {BYTES(0x09, 0xff, LIT(0), 0x2d), 1},              /* lt is signed */
        {BYTES(LIT(1), LIT(2), 0x16), 1},                  /* swap */
        {BYTES(LIT(1), LIT(2), LIT(3), 0x17), 2},          /* rot */
        {BYTES(LIT(1), LIT(2), LIT(3), 0x17, 0x15, 2), 3}, /* rot, pick */
        {BYTES(LIT(5), LIT(1), 0x28, 1, 0, LIT(6)), 5},    /* bra, taken */
        {BYTES(LIT(5), LIT(0), 0x28, 1, 0, LIT(6)), 6},    /* and not */
        {BYTES(BREG(REGISTER_SP, 8), 0x06, 0x23, 3), 10},  /* deref, plus_uconst */
        {BYTES(BREG(REGISTER_SP, 0), 0x94, 2), 0x7788},    /* deref_size */
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint64_t result = 0;
        assert_true(evaluate(cases[i].program, cases[i].length, &result));
        assert_int_equal(result, cases[i].result);
    }
}

static void a_program_that_cannot_be_trusted_fails(void **state)
{
    (void)state;
    uint64_t result;
    assert_false(evaluate(BYTES(LIT(1), 0x22), &result));                /* too few values */
    assert_false(evaluate(BYTES(LIT(1), LIT(0), 0x1b), &result));        /* division by zero */
    assert_false(evaluate(BYTES(0x2f, 0xfd, 0xff), &result));            /* an endless loop */
    assert_false(evaluate(BYTES(LIT(1), 0x2f, 0xfc, 0xff), &result));    /* too many values */
    assert_false(evaluate(BYTES(LIT(1), 0x2f, 9, 0), &result));          /* a jump outside */
    assert_false(evaluate(BYTES(BREG(REGISTER_BX, 0)), &result));        /* an unknown register */
    assert_false(evaluate(BYTES(BREG(REGISTER_SP, 9), 0x06), &result));  /* beyond the copy */
    assert_false(evaluate(BYTES(BREG(REGISTER_SP, -8), 0x06), &result)); /* below it */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operations_give_what_dwarf_says),
        cmocka_unit_test(a_program_that_cannot_be_trusted_fails),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
