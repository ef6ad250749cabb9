#include "unit/testing.h"

#include <stddef.h>

#include "target/runtimes/python/frame_chain.h"

enum { NEWER, OLDER, MAIN, THREADS };
enum { STACK_BYTES = 1 << 20, MAIN_SP = 1 << 30 };

/* An interpreter's memory, at address 0. Each thread has one frame, whose code is `code_of` it. */
struct interpreter {
    uint64_t first_interpreter, next_interpreter, first_state;
    struct state {
        uint64_t next, pthread, frame;
        uint64_t caller, code; /* the frame */
    } states[THREADS];
};

static const struct python_layout layout = {
    .minor = 10,
    .at = {[INTERPRETER_THREADS] = 8, [THREAD_PTHREAD] = 8, [THREAD_FRAME] = 16, [FRAME_CODE] = 8}};

static uint64_t code_of(int thread)
{
    return 64 * ((uint64_t)thread + 1);
}

static uint64_t state_of(int thread)
{
    return offsetof(struct interpreter, states) + (size_t)thread * sizeof(struct state);
}

/* Returns the code that `thread` is found to run, or 0. The `frameless` one is between calls. */
static uint64_t code_run_by(int thread, int frameless, struct python_thread *remembered)
{
    struct interpreter interpreter = {offsetof(struct interpreter, next_interpreter), 0,
                                      state_of(NEWER)};
    for (int at = 0; at < THREADS; at++)
        interpreter.states[at] = (struct state){
            at == MAIN ? 0 : state_of(at + 1), ((uint64_t)at + 1) * STACK_BYTES,
            at == frameless ? 0 : state_of(at) + offsetof(struct state, caller), 0, code_of(at)};
    struct thread_memory memory = {thread == MAIN ? MAIN_SP
                                                  : interpreter.states[thread].pthread - 4096};
    array_push(&memory.pages, (struct memory_page){0});
    buffer_add(&memory.bytes, &interpreter, sizeof interpreter);
    array_resize(&memory.bytes, MEMORY_PAGE_BYTES);
    struct python_chain chain = {0};
    assert_true(python_chain_read(&layout, &memory, remembered, &chain));
    uint64_t code = chain.count ? chain.items[0].code : 0;
    array_free(&chain);
    thread_memory_free(&memory);
    return code;
}

TEST(each_thread_gets_its_own_frames)
{
    for (int thread = 0; thread < THREADS; thread++)
        assert_int_equal(code_run_by(thread, (thread + 1) % THREADS, &(struct python_thread){0}),
                         code_of(thread));
}

TEST(a_thread_with_no_frame_gets_no_other_threads_then_or_later)
{
    for (int thread = 0; thread < THREADS; thread++) {
        struct python_thread remembered = {0};
        assert_int_equal(code_run_by(thread, thread, &remembered), 0);
        assert_int_equal(code_run_by(thread, THREADS, &remembered), code_of(thread));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_thread_gets_its_own_frames),
        cmocka_unit_test(a_thread_with_no_frame_gets_no_other_threads_then_or_later),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
