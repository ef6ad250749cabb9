#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "toy_program.h"

enum { LEAF = CODE, MIDDLE = CODE + 0x100, OUTER = CODE + 0x200, JUNK = 0x5a5a };

#define WITH_FRAME_POINTER \
    ADVANCE(1), CFA_OFFSET(16), SAVED(REGISTER_FP, 2), ADVANCE(3), CFA_IS(REGISTER_FP, 16)

static void every_kind_of_table_gives_the_same_callers(void **state)
{
    (void)state;
    for (enum toy_tables tables = TOY_INDEXED; tables <= TOY_DEBUG_FRAME; tables++) {
        struct toy *toy = toy_create(tables);
        toy_describe(toy, LEAF, 0x40, NO_RULES);
        toy_describe(toy, MIDDLE, 0x40, BYTES(ADVANCE(4), CFA_OFFSET(24)));
        toy_walk(toy, at(LEAF + 6), WORDS(MIDDLE + 10, JUNK, JUNK, ROOT + 8));
        assert_walk(toy, UNWIND_ROOT, LEAF + 6, MIDDLE + 9, ROOT + 7);
        toy_destroy(toy);
    }
}

static void a_rule_holds_from_its_own_address_on(void **state)
{
    (void)state;
    struct toy *toy = toy_create(TOY_INDEXED);
    toy_describe(toy, LEAF, 0x40, BYTES(ADVANCE(4), CFA_OFFSET(16)));
    toy_walk(toy, at(LEAF + 3), WORDS(ROOT + 2, ROOT + 4));
    assert_walk(toy, UNWIND_ROOT, LEAF + 3, ROOT + 1);
    toy_walk(toy, at(LEAF + 4), WORDS(ROOT + 2, ROOT + 4));
    assert_walk(toy, UNWIND_ROOT, LEAF + 4, ROOT + 3);
    toy_destroy(toy);
}

static void remembered_steps_keep_to_their_own_rows_in_any_order(void **state)
{
    (void)state;
    enum { ROWS = 7, ROW_BYTES = 3, ALL_BYTES = ROWS * ROW_BYTES };
    struct toy *toy = toy_create(TOY_INDEXED);
    toy_describe(toy, LEAF, ALL_BYTES,
                 BYTES(ADVANCE(3), CFA_OFFSET(16), ADVANCE(3), CFA_OFFSET(24), ADVANCE(3),
                       CFA_OFFSET(32), ADVANCE(3), CFA_OFFSET(40), ADVANCE(3), CFA_OFFSET(48),
                       ADVANCE(3), CFA_OFFSET(56)));
    toy_describe(toy, LEAF + ALL_BYTES, ROW_BYTES, NO_RULES);
    for (unsigned stride = 1; stride < ALL_BYTES + ROW_BYTES; stride++) {
        for (unsigned turn = 0; turn < ALL_BYTES + ROW_BYTES; turn++) {
            unsigned offset = turn * stride % (ALL_BYTES + ROW_BYTES);
            toy_walk(
                toy, at(LEAF + offset),
                WORDS(ROOT + 2, ROOT + 4, ROOT + 6, ROOT + 8, ROOT + 10, ROOT + 12, ROOT + 14));
            assert_walk(toy, UNWIND_ROOT, LEAF + offset, ROOT + 1 + offset / ROW_BYTES % ROWS * 2);
        }
    }
    toy_destroy(toy);
}

static void a_frame_pointer_that_is_saved_in_the_red_zone_is_not_taken_for_popped(void **state)
{
    (void)state;
    struct toy *toy = toy_create(TOY_INDEXED);
    toy_describe(toy, LEAF, 0x40, BYTES(ADVANCE(5), SAVED(REGISTER_FP, 2)));
    toy_describe(toy, MIDDLE, 0x40, BYTES(WITH_FRAME_POINTER));
    toy_walk(toy, at_with(LEAF + 8, REGISTER_FP, STACK + 24 /* the leaf's own value */),
             WORDS(MIDDLE + 8, 0, OUTER + 2, 0, ROOT + 2));
    assert_walk(toy, UNWIND_NO_REGISTER, LEAF + 8, MIDDLE + 7);
    toy_destroy(toy);
}

static void a_call_that_ends_its_function_is_looked_up_in_that_function(void **state)
{
    (void)state;
    struct toy *toy = toy_create(TOY_INDEXED);
    toy_describe(toy, LEAF, 0x40, NO_RULES);
    toy_describe(toy, MIDDLE, 0x100, BYTES(CFA_OFFSET(16)));
    toy_describe(toy, OUTER, 0x40, NO_RULES);
    toy_walk(toy, at(LEAF), WORDS(OUTER, JUNK, ROOT + 2));
    assert_walk(toy, UNWIND_ROOT, LEAF, OUTER - 1, ROOT + 1);
    toy_destroy(toy);
}

static void remembered_rules_return_after_an_early_epilogue(void **state)
{
    (void)state;
    enum { REMEMBER = 0x0a, RESTORE = 0x0b };
    struct toy *toy = toy_create(TOY_INDEXED);
    toy_describe(toy, LEAF, 0x40,
                 BYTES(CFA_OFFSET(24), ADVANCE(8), REMEMBER, CFA_OFFSET(8), ADVANCE(2), RESTORE));
    toy_walk(toy, at(LEAF + 8), WORDS(ROOT + 2, JUNK, ROOT + 4));
    assert_walk(toy, UNWIND_ROOT, LEAF + 8, ROOT + 1);
    toy_walk(toy, at(LEAF + 10), WORDS(ROOT + 2, JUNK, ROOT + 4));
    assert_walk(toy, UNWIND_ROOT, LEAF + 10, ROOT + 3);
    toy_destroy(toy);
}

static void a_callers_frame_pointer_is_taken_from_where_the_callee_saved_it(void **state)
{
    (void)state;
    struct toy *toy = toy_create(TOY_INDEXED);
    toy_describe(toy, LEAF, 0x40, BYTES(CFA_OFFSET(16), SAVED(REGISTER_FP, 2)));
    toy_describe(toy, MIDDLE, 0x40, BYTES(WITH_FRAME_POINTER));
    toy_walk(toy, at_with(LEAF, REGISTER_FP, JUNK),
             WORDS(STACK + 24, MIDDLE + 8, JUNK, 0, ROOT + 2));
    assert_walk(toy, UNWIND_ROOT, LEAF, MIDDLE + 7, ROOT + 1);
    toy_destroy(toy);
}

static void a_register_that_an_epilogue_has_popped_keeps_its_value(void **state)
{
    (void)state;
    struct toy *toy = toy_create(TOY_INDEXED);
    toy_describe(toy, LEAF, 0x40, BYTES(WITH_FRAME_POINTER, ADVANCE(8), CFA_IS(REGISTER_SP, 8)));
    toy_describe(toy, MIDDLE, 0x40, BYTES(WITH_FRAME_POINTER));
    toy_walk(toy, at_with(LEAF + 12, REGISTER_FP, STACK + 16),
             WORDS(MIDDLE + 8, JUNK, 0, ROOT + 2));
    assert_walk(toy, UNWIND_ROOT, LEAF + 12, MIDDLE + 7, ROOT + 1);
    toy_destroy(toy);
}

/* As in the dynamic loader's resolver. */
static void a_frame_may_hang_from_a_register_that_was_saved_frames_below(void **state)
{
    (void)state;
    struct toy *toy = toy_create(TOY_INDEXED);
    toy_describe(toy, LEAF, 0x40, BYTES(CFA_OFFSET(16), SAVED(REGISTER_BX, 2)));
    toy_describe(toy, MIDDLE, 0x40, NO_RULES);
    toy_describe(toy, OUTER, 0x40, BYTES(CFA_IS(REGISTER_BX, 16)));
    toy_walk(toy, at_with(LEAF, REGISTER_BX, JUNK),
             WORDS(STACK + 32, MIDDLE + 2, OUTER + 2, JUNK, JUNK, ROOT + 2));
    assert_walk(toy, UNWIND_ROOT, LEAF, MIDDLE + 1, OUTER + 1, ROOT + 1);
    toy_destroy(toy);
}

static void a_plt_stub_has_one_more_word_after_its_push(void **state)
{
    (void)state;
    struct toy *toy = toy_create(TOY_INDEXED);
    /* sp + 8 + (((ip & 15) >= 11) << 3) */
    toy_describe(toy, LEAF, 0x40,
                 BYTES(0x0f, 11, BREG(REGISTER_SP, 8), BREG(REGISTER_IP, 0), 0x3f, 0x1a, 0x3b, 0x2a,
                       0x33, 0x24, 0x22));
    toy_walk(toy, at(LEAF + 0x16), WORDS(ROOT + 2, ROOT + 4));
    assert_walk(toy, UNWIND_ROOT, LEAF + 0x16, ROOT + 1);
    toy_walk(toy, at(LEAF + 0x1b), WORDS(ROOT + 2, ROOT + 4));
    assert_walk(toy, UNWIND_ROOT, LEAF + 0x1b, ROOT + 3);
    toy_destroy(toy);
}

static void a_realigned_frame_keeps_its_address_in_memory(void **state)
{
    (void)state;
    struct toy *toy = toy_create(TOY_INDEXED);
    toy_describe(toy, LEAF, 0x40, BYTES(0x0f, 3, BREG(REGISTER_FP, -8), 0x06));
    toy_walk(toy, at_with(LEAF, REGISTER_FP, STACK + 8), WORDS(STACK + 32, JUNK, JUNK, ROOT + 2));
    assert_walk(toy, UNWIND_ROOT, LEAF, ROOT + 1);
    toy_destroy(toy);
}

static void the_frame_beyond_a_signal_is_at_its_very_address(void **state)
{
    (void)state;
    struct toy *toy = toy_create(TOY_INDEXED);
    toy_describe(toy, LEAF, 0x40, NO_RULES);
    toy_put(toy, MIDDLE - 8, BYTES(0x90, 0x90, 0x90, 0x90, 0x90, 0x90, 0x90, 0x90));
    toy_describe_as(
        toy, true, MIDDLE - 1, 0x10,
        BYTES(0x0f, 3, BREG(REGISTER_SP, 0), 0x06, 0x10, REGISTER_IP, 2, BREG(REGISTER_SP, 8)));
    toy_describe(toy, OUTER, 0x40, NO_RULES);
    toy_walk(toy, at(LEAF), WORDS(MIDDLE, STACK + 32, OUTER, JUNK, ROOT + 2));
    assert_walk(toy, UNWIND_ROOT, LEAF, MIDDLE, OUTER, ROOT + 1);
    toy_destroy(toy);
}

/* As in vfork. */
static void a_return_address_may_be_in_a_register(void **state)
{
    (void)state;
    struct toy *toy = toy_create(TOY_INDEXED);
    toy_describe(toy, LEAF, 0x40, BYTES(CFA_OFFSET(0), 0x09, REGISTER_IP, REGISTER_DI));
    toy_walk(toy, at_with(LEAF, REGISTER_DI, ROOT + 2), WORDS(JUNK));
    assert_walk(toy, UNWIND_ROOT, LEAF, ROOT + 1);
    toy_destroy(toy);
}

static void a_coroutine_begins_at_a_planted_function(void **state)
{
    (void)state;
    struct toy *toy = toy_create(TOY_INDEXED);
    toy_describe(toy, LEAF, 0x40, NO_RULES);
    toy_put(toy, MIDDLE - 8, BYTES(0x90, 0x90, 0x90, 0x90, 0x90, 0x90, 0x90, 0x90));
    toy_describe(toy, MIDDLE, 0x40, NO_RULES);
    toy_walk(toy, at(LEAF), WORDS(MIDDLE, OUTER + 2));
    assert_walk(toy, UNWIND_ROOT, LEAF, MIDDLE);
    toy_destroy(toy);
}

static void a_walk_that_cannot_go_on_says_why_and_invents_nothing(void **state)
{
    (void)state;
    struct toy *toy = toy_create(TOY_INDEXED);
    toy_describe(toy, LEAF, 0x40, NO_RULES);
    toy_describe(toy, MIDDLE, 0x40, BYTES(CFA_IS(REGISTER_FP, 16)));
    toy_describe(toy, OUTER, 0x40, BYTES(0x3f));

    toy_walk(toy, at(LEAF), WORDS(LEAF + 2));
    assert_walk(toy, UNWIND_OUTSIDE_COPY, LEAF, LEAF + 1);
    toy_walk(toy, at(LEAF), WORDS(JUNK, ROOT + 2));
    assert_walk(toy, UNWIND_UNMAPPED, LEAF);
    toy_walk(toy, at(JUNK), WORDS(ROOT + 2));
    assert_walk(toy, UNWIND_UNMAPPED, JUNK);
    toy_walk(toy, at(LEAF), WORDS(LEAF + 9, ROOT + 2));
    assert_walk(toy, UNWIND_NOT_A_CALLER, LEAF);
    toy_walk(toy, at(MIDDLE + 2), WORDS(0, ROOT + 2));
    assert_walk(toy, UNWIND_NO_REGISTER, MIDDLE + 2);
    toy_walk(toy, at_with(MIDDLE, REGISTER_FP, STACK), WORDS(STACK, MIDDLE + 2));
    assert_walk(toy, UNWIND_STACK_DESCENDED, MIDDLE, MIDDLE + 1);
    toy_walk(toy, at(OUTER), WORDS(ROOT + 2));
    assert_walk(toy, UNWIND_NO_RULE, OUTER);
    toy_destroy(toy);
}

static void a_stack_deeper_than_the_room_keeps_its_innermost_frames(void **state)
{
    (void)state;
    struct toy *toy = toy_create(TOY_INDEXED);
    toy_describe(toy, LEAF, 0x40, NO_RULES);
    uint64_t words[32];
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = LEAF + 2;
    toy_walk(toy, at(LEAF + 8), words, COUNT_OF(words));
    assert_int_equal(toy->result.end, UNWIND_TOO_DEEP);
    assert_int_equal(toy->result.depth, COUNT_OF(toy->frames));
    assert_int_equal(toy->frames[0].address, LEAF + 8);
    toy_destroy(toy);
}

static void no_damage_to_the_tables_yields_an_address_that_was_not_on_the_stack(void **state)
{
    (void)state;
    for (enum toy_tables tables = TOY_INDEXED; tables <= TOY_DEBUG_FRAME; tables++) {
        struct toy *toy = toy_create(tables);
        toy_describe(toy, LEAF, 0x40, BYTES(0x0f, 2, BREG(REGISTER_SP, 8)));
        toy_describe(toy, MIDDLE, 0x40, BYTES(WITH_FRAME_POINTER));
        toy_finish(toy);
        for (size_t i = 0; i < 8 * (toy->frames_end - FRAMES + 36); i++) {
            size_t place = i / 8 < 36 ? HEADER + i / 8 : FRAMES + i / 8 - 36;
            toy->memory[place] ^= 1 << i % 8;
            module_forget(&toy->module);
            toy->module.serial++;
            toy_walk(toy, at_with(LEAF, REGISTER_FP, STACK + 8), WORDS(MIDDLE + 8, 0, ROOT + 2));
            for (size_t frame = 1; frame < toy->result.depth; frame++)
                assert_true(toy->frames[frame].address == MIDDLE + 7 ||
                            toy->frames[frame].address == ROOT + 1);
            toy->memory[place] ^= 1 << i % 8;
        }
        toy_destroy(toy);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_table_gives_the_same_callers),
        cmocka_unit_test(a_rule_holds_from_its_own_address_on),
        cmocka_unit_test(remembered_steps_keep_to_their_own_rows_in_any_order),
        cmocka_unit_test(a_frame_pointer_that_is_saved_in_the_red_zone_is_not_taken_for_popped),
        cmocka_unit_test(a_call_that_ends_its_function_is_looked_up_in_that_function),
        cmocka_unit_test(remembered_rules_return_after_an_early_epilogue),
        cmocka_unit_test(a_callers_frame_pointer_is_taken_from_where_the_callee_saved_it),
        cmocka_unit_test(a_register_that_an_epilogue_has_popped_keeps_its_value),
        cmocka_unit_test(a_frame_may_hang_from_a_register_that_was_saved_frames_below),
        cmocka_unit_test(a_plt_stub_has_one_more_word_after_its_push),
        cmocka_unit_test(a_realigned_frame_keeps_its_address_in_memory),
        cmocka_unit_test(the_frame_beyond_a_signal_is_at_its_very_address),
        cmocka_unit_test(a_return_address_may_be_in_a_register),
        cmocka_unit_test(a_coroutine_begins_at_a_planted_function),
        cmocka_unit_test(a_walk_that_cannot_go_on_says_why_and_invents_nothing),
        cmocka_unit_test(a_stack_deeper_than_the_room_keeps_its_innermost_frames),
        cmocka_unit_test(no_damage_to_the_tables_yields_an_address_that_was_not_on_the_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
