#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "toy_program.h"
#include "unwind/instruction.h"

enum { BARE = CODE, MIDDLE = CODE + 0x100, OUTER = CODE + 0x200, JUNK = 0x5a5a };

#define PUSH_BP 0x55
#define PUSH_BX 0x53
#define POP_BP 0x5d
#define POP_BX 0x5b
#define MOV_BP_SP 0x48, 0x89, 0xe5
#define SUB_SP(bytes) 0x48, 0x83, 0xec, (bytes)
#define ADD_SP(bytes) 0x48, 0x83, 0xc4, (bytes)
#define SUB_SP_AX 0x48, 0x29, 0xc4
#define CALL_AX 0xff, 0xd0
#define JUMP_IF(distance) 0x75, (uint8_t)(distance)
#define LOOP_FOR_EVER 0xeb, 0xfe
#define NOP 0x90
#define LEAVE 0xc9
#define RET 0xc3
#define WITH_FRAME_POINTER \
    ADVANCE(1), CFA_OFFSET(16), SAVED(REGISTER_FP, 2), ADVANCE(3), CFA_IS(REGISTER_FP, 16)

static void instructions_have_their_lengths_and_effects(void **state)
{
    (void)state;
    const struct {
        const uint8_t *bytes;
        size_t length;
        enum effect effect;
        int64_t value;
    } cases[] = {
        {BYTES(0xf3, 0x0f, 0x1e, 0xfa), EFFECT_NONE},                      /* endbr64 */
        {BYTES(0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0), EFFECT_NONE}, /* nopw */
        {BYTES(0x48, 0xb8, 1, 2, 3, 4, 5, 6, 7, 8), EFFECT_NONE},          /* movabs */
        {BYTES(0x66, 0xf7, 0x00, 1, 2), EFFECT_NONE},                      /* testw */
        {BYTES(0xc5, 0xf8, 0x77), EFFECT_NONE},                            /* vzeroupper */
        {BYTES(0xc4, 0xe3, 0x7d, 0x18, 0xc1, 1), EFFECT_NONE},             /* vinsertf128 */
        {BYTES(0x62, 0xe1, 0xfe, 0x28, 0x6f, 0x46, 1), EFFECT_NONE},       /* vmovdqu64 */
        {BYTES(0x49, 0x83, 0xc4, 8), EFFECT_NONE},                         /* add to r12 */
        {BYTES(0x48, 0x81, 0xec, 0, 1, 0, 0), EFFECT_ADD_TO_SP, -256},
        {BYTES(0x48, 0x8d, 0x64, 0x24, 0x10), EFFECT_ADD_TO_SP, 16},
        {BYTES(0x48, 0x8d, 0x65, 0xd8), EFFECT_SP_FROM_FP, -40},
        {BYTES(0x48, 0x8b, 0x6c, 0x24, 8), EFFECT_LOAD_FP, 8},
        {BYTES(0x48, 0x83, 0xe4, 0xe0), EFFECT_CHANGE_SP},
        {BYTES(0x31, 0xed), EFFECT_CHANGE_FP},
        {BYTES(0x0f, 0x84, 0xf0, 0xff, 0xff, 0xff), EFFECT_BRANCH, -16},
        {BYTES(0x41, 0xff, 0x54, 0x24, 8), EFFECT_CALL_INDIRECT},
        {BYTES(0xf2, 0xff, 0x25, 1, 2, 3, 4), EFFECT_JUMP_TO_SLOT},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct instruction got;
        assert_true(instruction_decode(cursor_over(cases[i].bytes, cases[i].length), false, &got));
        assert_int_equal(got.length, cases[i].length);
        assert_int_equal(got.effect, cases[i].effect);
        assert_int_equal(got.value, cases[i].value);
        assert_false(
            instruction_decode(cursor_over(cases[i].bytes, cases[i].length - 1), false, &got));
    }
}

static void undescribed_code_is_followed_from_each_of_its_instructions(void **state)
{
    (void)state;
    struct toy *toy = toy_create(TOY_INDEXED);
    toy_put(toy, BARE, BYTES(PUSH_BX, SUB_SP(8), NOP, JUMP_IF(-3), ADD_SP(8), POP_BX, RET));
    static const unsigned offsets[] = {0, 1, 5, 6, 8, 12, 13};
    static const unsigned words_pushed[] = {0, 1, 2, 2, 2, 1, 0};
    for (size_t i = 0; i < COUNT_OF(offsets); i++) {
        toy_walk(toy, at(BARE + offsets[i]), WORDS(ROOT + 2, ROOT + 4, ROOT + 6));
        assert_walk(toy, UNWIND_ROOT, BARE + offsets[i], ROOT + 1 + 2 * words_pushed[i]);
    }
    toy_destroy(toy);
}

static void undescribed_code_gives_back_the_frame_pointer_that_it_borrowed(void **state)
{
    (void)state;
    struct toy *toy = toy_create(TOY_INDEXED);
    toy_put(toy, BARE, BYTES(PUSH_BP, NOP, POP_BP, RET));
    toy_describe(toy, MIDDLE, 0x40, BYTES(WITH_FRAME_POINTER));
    toy_walk(toy, at_with(BARE + 1, REGISTER_FP, JUNK), WORDS(STACK + 16, MIDDLE + 8, 0, ROOT + 2));
    assert_walk(toy, UNWIND_ROOT, BARE + 1, MIDDLE + 7, ROOT + 1);
    toy_destroy(toy);
}

static void a_call_that_never_returns_is_not_followed_into_the_next_function(void **state)
{
    (void)state;
    struct toy *toy = toy_create(TOY_INDEXED);
    toy_put(toy, BARE, BYTES(SUB_SP(8), CALL_AX, /* the next function: */ NOP, RET));
    toy_walk(toy, at(BARE + 4), WORDS(ROOT + 2 /* stale */, ROOT + 4));
    assert_walk(toy, UNWIND_NO_RULE, BARE + 4);
    toy_destroy(toy);
}

static void code_that_never_returns_is_left_by_its_frame_pointer(void **state)
{
    (void)state;
    struct toy *toy = toy_create(TOY_INDEXED);
    toy_put(toy, BARE, BYTES(PUSH_BP, MOV_BP_SP, PUSH_BX, LOOP_FOR_EVER));
    toy_walk(toy, at_with(BARE + 5, REGISTER_FP, STACK + 8), WORDS(JUNK, 0, ROOT + 2));
    assert_walk(toy, UNWIND_ROOT, BARE + 5, ROOT + 1);
    toy_walk(toy, at_with(BARE + 5, REGISTER_FP, STACK + 8), WORDS(JUNK, 0, ROOT + 9));
    assert_walk(toy, UNWIND_NO_RULE, BARE + 5);
    toy_destroy(toy);
}

static void a_frame_pointer_that_would_skip_the_caller_is_not_followed(void **state)
{
    (void)state;
    struct toy *toy = toy_create(TOY_INDEXED);
    toy_put(toy, BARE, BYTES(LOOP_FOR_EVER));
    toy_describe(toy, MIDDLE, 0x40, BYTES(WITH_FRAME_POINTER));
    toy_describe(toy, OUTER, 0x40, NO_RULES);
    toy_put(toy, OUTER, BYTES(0xe8, 0xfb, 0xfe, 0xff, 0xff)); /* call MIDDLE */
    toy_walk(toy, at_with(BARE, REGISTER_FP, STACK + 8), WORDS(MIDDLE + 8, 0, OUTER + 5, ROOT + 2));
    assert_walk(toy, UNWIND_NO_RULE, BARE);
    toy_destroy(toy);
}

static void a_caller_without_a_frame_pointer_is_never_skipped_in_silence(void **state)
{
    (void)state;
    for (uint32_t serial = 0; serial <= 1; serial++) {
        struct toy *toy = toy_create(TOY_INDEXED);
        toy->module.serial = serial; /* generated code, then a file's */
        toy_put(toy, BARE, BYTES(LOOP_FOR_EVER));
        toy_walk(toy, at_with(BARE, REGISTER_FP, STACK + 16), WORDS(MIDDLE + 8, JUNK, 0, ROOT + 2));
        assert_walk(toy, UNWIND_NO_RULE, BARE);
        toy_destroy(toy);
    }
}

static void a_stale_return_address_does_not_stop_code_that_takes_down_its_frame(void **state)
{
    (void)state;
    struct toy *toy = toy_create(TOY_INDEXED);
    toy_put(toy, BARE, BYTES(NOP, LEAVE, LOOP_FOR_EVER));
    toy_walk(toy, at_with(BARE, REGISTER_FP, STACK + 8),
             WORDS(MIDDLE + 8 /* stale */, 0, ROOT + 2));
    assert_walk(toy, UNWIND_ROOT, BARE, ROOT + 1);
    toy_destroy(toy);
}

static void a_return_address_is_stale_if_its_frame_would_not_reach_the_frame_pointer(void **state)
{
    (void)state;
    struct toy *toy = toy_create(TOY_INDEXED);
    toy_put(toy, BARE, BYTES(LOOP_FOR_EVER));
    toy_put(toy, MIDDLE, BYTES(PUSH_BP, MOV_BP_SP, PUSH_BX, CALL_AX, LEAVE, RET));
    toy_describe(toy, MIDDLE, 9, BYTES(WITH_FRAME_POINTER));
    struct registers registers = at_with(BARE, REGISTER_FP, STACK + 16);
    toy_walk(toy, registers, WORDS(JUNK, MIDDLE + 7, 0, ROOT + 2));
    assert_walk(toy, UNWIND_ROOT, BARE, ROOT + 1);
    toy_walk(toy, registers, WORDS(MIDDLE + 7, JUNK, 0, ROOT + 2));
    assert_walk(toy, UNWIND_NO_RULE, BARE);
    toy_destroy(toy);
}

static void generated_code_is_searched_past_its_calls_for_the_end_of_its_frame(void **state)
{
    (void)state;
    for (int has_frame = 0; has_frame <= 1; has_frame++) {
        struct toy *toy = toy_create(TOY_INDEXED);
        toy->module.serial = 0;
        toy_put(toy, BARE, BYTES(CALL_AX, CALL_AX, has_frame ? LEAVE : POP_BX, RET));
        toy_walk(toy, at_with(BARE, REGISTER_FP, STACK + 16),
                 WORDS(JUNK, MIDDLE + 8, 0, OUTER + 2));
        assert_int_equal(toy->result.depth, has_frame ? 2 : 1);
        assert_true(!has_frame || toy->frames[1].address == OUTER + 1);
        toy_destroy(toy);
    }
}

static void generated_code_needs_no_frame_pointer_if_its_epilogue_can_be_trusted(void **state)
{
    (void)state;
    for (int saves_fp = 0; saves_fp <= 1; saves_fp++) {
        struct toy *toy = toy_create(TOY_INDEXED);
        toy->module.serial = 0;
        toy_put(toy, BARE, BYTES(CALL_AX, ADD_SP(8), saves_fp ? POP_BP : POP_BX, RET));
        toy_walk(toy, at(BARE), WORDS(MIDDLE + 8 /* stale */, JUNK, OUTER + 2));
        assert_int_equal(toy->result.depth, saves_fp ? 2 : 1);
        assert_true(!saves_fp || toy->frames[1].address == OUTER + 1);
        toy_destroy(toy);
    }
}

static void the_stack_pointer_is_not_trusted_beyond_an_undescribed_realigned_frame(void **state)
{
    (void)state;
    struct toy *toy = toy_create(TOY_INDEXED);
    toy_put(toy, BARE, BYTES(NOP, LEAVE, 0x49, 0x8d, 0x62, 0xf8 /* lea -8(%r10), %rsp */, RET));
    toy_describe(toy, MIDDLE, 0x40, NO_RULES);
    toy_walk(toy, at_with(BARE, REGISTER_FP, STACK),
             WORDS(0, MIDDLE + 2, ROOT + 2 /* stale */, MIDDLE + 2, ROOT + 4));
    assert_walk(toy, UNWIND_NO_REGISTER, BARE, MIDDLE + 1);
    toy_destroy(toy);
}

static void generated_code_is_right_in_its_prologue_body_and_epilogue(void **state)
{
    (void)state;
    struct toy *toy = toy_create(TOY_INDEXED);
    toy->module.serial = 0;
    toy_put(toy, BARE, BYTES(PUSH_BP, MOV_BP_SP, PUSH_BX, CALL_AX, LEAVE, RET));
    const struct {
        unsigned offset;
        uint64_t fp;
        unsigned return_word;
    } cases[] = {{0, JUNK, 0}, {1, JUNK, 1}, {5, STACK + 8, 2}, {7, STACK + 8, 2}, {8, JUNK, 0}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint64_t words[] = {JUNK, JUNK, JUNK};
        for (unsigned word = cases[i].return_word; word < COUNT_OF(words); word++)
            words[word] = OUTER + 2 + 2 * word;
        toy_walk(toy, at_with(BARE + cases[i].offset, REGISTER_FP, cases[i].fp), words,
                 COUNT_OF(words));
        assert_true(toy->result.depth >= 2);
        assert_int_equal(toy->frames[1].address, OUTER + 1 + 2 * cases[i].return_word);
    }
    toy_destroy(toy);
}

static void an_undescribed_signal_trampoline_is_known_by_its_code(void **state)
{
    (void)state;
    struct toy *toy = toy_create(TOY_INDEXED);
    toy_describe(toy, MIDDLE, 0x40, NO_RULES);
    toy_put(toy, BARE + 8, BYTES(NOP, NOP, NOP, NOP, NOP, NOP, NOP, NOP));
    toy_put(toy, BARE + 16, BYTES(0x48, 0xc7, 0xc0, 15, 0, 0, 0, 0x0f, 0x05));
    uint64_t words[25] = {BARE + 16, [21] = STACK + 8 * 24, MIDDLE + 4, [24] = ROOT + 2};
    toy_walk(toy, at(MIDDLE), words, COUNT_OF(words));
    assert_walk(toy, UNWIND_ROOT, MIDDLE, BARE + 16, MIDDLE + 4, ROOT + 1);
    toy_destroy(toy);
}

static void an_undescribed_entry_point_is_a_root(void **state)
{
    (void)state;
    struct toy *toy = toy_create(TOY_INDEXED);
    toy->module.layout.entry = BARE;
    toy_describe(toy, MIDDLE, 0x40, NO_RULES);
    toy_walk(toy, at(MIDDLE), WORDS(BARE + 4, JUNK));
    assert_walk(toy, UNWIND_ROOT, MIDDLE, BARE + 3);
    toy_destroy(toy);
}

static void a_blocked_threads_frame_pointer_comes_from_the_size_of_its_frame(void **state)
{
    (void)state;
    struct toy *toy = toy_create(TOY_INDEXED);
    toy_put(toy, MIDDLE,
            BYTES(PUSH_BP, MOV_BP_SP, SUB_SP(16), CALL_AX, PUSH_BX, CALL_AX, LEAVE, RET));
    toy_describe(toy, MIDDLE, 15, BYTES(WITH_FRAME_POINTER));
    toy_walk(toy, at(MIDDLE + 10), WORDS(JUNK, JUNK, 0, ROOT + 2, ROOT + 4));
    assert_walk(toy, UNWIND_ROOT, MIDDLE + 10, ROOT + 1);
    toy_walk(toy, at(MIDDLE + 13), WORDS(JUNK, JUNK, 0, ROOT + 2, ROOT + 4));
    assert_walk(toy, UNWIND_ROOT, MIDDLE + 13, ROOT + 3);
    toy_destroy(toy);
}

static void a_frame_that_alloca_grows_is_not_guessed_at(void **state)
{
    (void)state;
    struct toy *toy = toy_create(TOY_INDEXED);
    toy_put(toy, MIDDLE, BYTES(PUSH_BP, MOV_BP_SP, CALL_AX, SUB_SP_AX, JUMP_IF(-7), LEAVE, RET));
    toy_describe(toy, MIDDLE, 13, BYTES(WITH_FRAME_POINTER));
    toy_walk(toy, at(MIDDLE + 6), WORDS(0, ROOT + 2 /* stale */, 0, ROOT + 4));
    assert_walk(toy, UNWIND_NO_REGISTER, MIDDLE + 6);
    toy_destroy(toy);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(instructions_have_their_lengths_and_effects),
        cmocka_unit_test(undescribed_code_is_followed_from_each_of_its_instructions),
        cmocka_unit_test(undescribed_code_gives_back_the_frame_pointer_that_it_borrowed),
        cmocka_unit_test(a_call_that_never_returns_is_not_followed_into_the_next_function),
        cmocka_unit_test(code_that_never_returns_is_left_by_its_frame_pointer),
        cmocka_unit_test(a_frame_pointer_that_would_skip_the_caller_is_not_followed),
        cmocka_unit_test(a_caller_without_a_frame_pointer_is_never_skipped_in_silence),
        cmocka_unit_test(a_stale_return_address_does_not_stop_code_that_takes_down_its_frame),
        cmocka_unit_test(a_return_address_is_stale_if_its_frame_would_not_reach_the_frame_pointer),
        cmocka_unit_test(generated_code_is_searched_past_its_calls_for_the_end_of_its_frame),
        cmocka_unit_test(generated_code_needs_no_frame_pointer_if_its_epilogue_can_be_trusted),
        cmocka_unit_test(the_stack_pointer_is_not_trusted_beyond_an_undescribed_realigned_frame),
        cmocka_unit_test(generated_code_is_right_in_its_prologue_body_and_epilogue),
        cmocka_unit_test(an_undescribed_signal_trampoline_is_known_by_its_code),
        cmocka_unit_test(an_undescribed_entry_point_is_a_root),
        cmocka_unit_test(a_blocked_threads_frame_pointer_comes_from_the_size_of_its_frame),
        cmocka_unit_test(a_frame_that_alloca_grows_is_not_guessed_at),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
