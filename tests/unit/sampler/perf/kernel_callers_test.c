/* A simulated thread is ticked and probed, and a writer adds up what each caller is given. A
 * caller is a letter, and `?` is kernel time at a site that no probe covers. */
#include "unit/testing.h"

#include <string.h>

#include "base/clock.h"
#include "sampler/perf/kernel_callers.h"

static struct kernel_callers callers;
static unsigned short random_state[3];
static int64_t now_ns;
static int given[128], spent[128];

uint32_t stream_writer_object(struct stream_writer *writer, const struct object_record *object)
{
    (void)writer, (void)object;
    return 0;
}

void stream_writer_sample(struct stream_writer *writer, const struct sample_record *sample)
{
    (void)writer;
    assert_int_equal(sample->stack.estimated, sample->stack.depth > 0);
    given[sample->stack.depth ? sample->stack.frames[1].address : '?']++;
}

static int begin(void **state)
{
    (void)state;
    callers = (struct kernel_callers){.period_ns = NS_PER_MS};
    memset(given, 0, sizeof given);
    memset(spent, 0, sizeof spent);
    memset(random_state, 1, sizeof random_state);
    return 0;
}

/* Each instant is at a random place in `mix`, where `.` is the thread's own code. Each caller is
 * probed every `spacing` ticks, but `d` ten times less often. */
static void run(const char *mix, int ticks, int spacing)
{
    for (int tick = 0; tick < ticks; tick++) {
        now_ns += NS_PER_MS;
        size_t ticked = (size_t)mix[(size_t)nrand48(random_state) % strlen(mix)];
        spent[ticked]++;
        if (ticked == '.')
            kernel_callers_sample(&callers, NULL, now_ns);
        else
            kernel_callers_silent_tick(&callers, &(struct sample_record){now_ns});
        int probed = (unsigned char)mix[(size_t)nrand48(random_state) % strlen(mix)];
        int own_spacing = probed == 'd' ? 10 * spacing : spacing;
        if (probed == 'a' + tick % own_spacing) {
            struct stack_record stack = {&(struct frame_record){0, (uint64_t)probed}, 1};
            kernel_callers_catch(
                &callers, &(struct kernel_catch){kernel_callers_identify(&callers, &stack, now_ns),
                                                 own_spacing * NS_PER_MS, now_ns + 1, now_ns + 2});
        }
        kernel_callers_release(&callers, now_ns, true);
    }
}

TEST(callers_get_their_own_shares_and_little_is_left)
{
    run("aaaabbc...", 100000, 8);
    kernel_callers_finish(&callers);
    for (size_t caller = 'a'; caller <= 'c'; caller++)
        assert_in_range(given[caller], spent[caller] - 2000, spent[caller] + 2000);
    assert_in_range(given['?'], 0, 3000);
    assert_int_equal(given['a'] + given['b'] + given['c'] + given['?'], 100000 - spent['.']);
}

TEST(a_caller_with_few_catches_of_great_weight_loses_nothing_to_the_others)
{
    run("aaabbddd..", 400000, 8);
    kernel_callers_finish(&callers);
    assert_in_range(given['a'], spent['a'] - 10000, spent['a'] + 2000);
    assert_in_range(given['d'], spent['d'] - 8000, spent['d'] + 6000);
}

TEST(time_that_no_probe_covers_is_not_given_to_the_others)
{
    run("aaaa???...", 100000, 8);
    kernel_callers_finish(&callers);
    assert_in_range(given['a'], spent['a'] - 3000, spent['a'] + 3000);
}

TEST(a_caller_gets_nearly_nothing_once_it_has_stopped)
{
    run("aaaaaaa...", 5000, 4);
    run("???????...", 5000, 4);
    kernel_callers_finish(&callers);
    assert_in_range(given['a'], 0, spent['a'] + 20);
}

TEST(a_caller_gets_nothing_of_what_follows_a_long_pause)
{
    run("aaaaaaa...", 5000, 4);
    kernel_callers_release(&callers, INT64_MAX, false);
    int before = given['a'];
    now_ns += NS_PER_SECOND;
    run("?", 50, 4);
    kernel_callers_finish(&callers);
    assert_int_equal(given['a'], before);
}

TEST(a_path_is_ruled_out_before_and_after_the_samples_that_show_it)
{
    struct stack_record stack = {(struct frame_record[]){{0, 1}, {0, 2}}, 2};
    for (uint32_t tick = 100; tick <= 140; tick += 2)
        path_activity_note(&callers.activity, &stack, tick, tick * NS_PER_MS);
    assert_true(path_activity_rules_out(&callers.activity, &stack, 140, 99 * NS_PER_MS));
    assert_false(path_activity_rules_out(&callers.activity, &stack, 200, 121 * NS_PER_MS));
    assert_false(path_activity_rules_out(&callers.activity, &stack, 143, 141 * NS_PER_MS));
    assert_true(path_activity_rules_out(&callers.activity, &stack, 160, 141 * NS_PER_MS));
}

static void note_often(const struct stack_record *stack, uint32_t from_tick, uint32_t to_tick)
{
    for (uint32_t tick = from_tick; tick < to_tick; tick += 2)
        path_activity_note(&callers.activity, stack, tick, tick * NS_PER_MS);
}

TEST(a_rare_call_is_ruled_out_with_the_function_that_makes_it)
{
    struct frame_record dispatcher = {0, 0x1100};
    struct stack_record usual = {(struct frame_record[]){{0, 0x9000}, {0, 0x5100}, dispatcher}, 3},
                        rare = {(struct frame_record[]){{0, 0xa000}, {0, 0x5260}, dispatcher}, 3},
                        later = {(struct frame_record[]){{0, 0x9000}, {0, 0x7100}, dispatcher}, 3};
    note_often(&usual, 0, 100);
    note_often(&later, 100, 140);
    assert_false(path_activity_rules_out(&callers.activity, &rare, 140, 90 * NS_PER_MS));
    assert_true(path_activity_rules_out(&callers.activity, &rare, 140, 101 * NS_PER_MS));
}

TEST(a_frequent_path_is_remembered_among_many_others)
{
    enum { OTHERS = 4 * PATH_SLOTS, LATER = 20 };
    struct frame_record frames[2] = {{0}};
    struct stack_record stack = {frames, 2};
    for (uint64_t path = 0; path < OTHERS + LATER; path++) {
        frames[1].address = path << 16;
        note_often(&stack, 0, path < OTHERS ? 10 : 100);
        if (path >= OTHERS)
            assert_true(path_activity_rules_out(&callers.activity, &stack, 140, 101 * NS_PER_MS));
    }
}

TEST(a_caller_gets_nothing_after_its_end_from_a_thread_that_seldom_has_a_cpu)
{
    struct stack_record stack = {(struct frame_record[]){{0, 'a'}, {0, 'm'}}, 2};
    for (int tick = 0; tick < 100; tick++) {
        now_ns += NS_PER_MS;
        if (tick % 2)
            path_activity_note(&callers.activity, &stack, (uint32_t)callers.ticks, now_ns);
        kernel_callers_sample(&callers, NULL, now_ns);
    }
    kernel_callers_catch(&callers,
                         &(struct kernel_catch){kernel_callers_identify(&callers, &stack, now_ns),
                                                20 * NS_PER_MS, now_ns, now_ns + 1});
    for (int tick = 0; tick < 60; tick++) {
        now_ns += 30 * NS_PER_MS;
        run("?.", 1, 1);
    }
    kernel_callers_finish(&callers);
    assert_int_equal(given['a'], 0);
    assert_int_equal(given['?'], spent['?']);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(callers_get_their_own_shares_and_little_is_left, begin),
        cmocka_unit_test_setup(
            a_caller_with_few_catches_of_great_weight_loses_nothing_to_the_others, begin),
        cmocka_unit_test_setup(time_that_no_probe_covers_is_not_given_to_the_others, begin),
        cmocka_unit_test_setup(a_caller_gets_nearly_nothing_once_it_has_stopped, begin),
        cmocka_unit_test_setup(a_caller_gets_nothing_of_what_follows_a_long_pause, begin),
        cmocka_unit_test_setup(a_path_is_ruled_out_before_and_after_the_samples_that_show_it,
                               begin),
        cmocka_unit_test_setup(a_rare_call_is_ruled_out_with_the_function_that_makes_it, begin),
        cmocka_unit_test_setup(a_frequent_path_is_remembered_among_many_others, begin),
        cmocka_unit_test_setup(
            a_caller_gets_nothing_after_its_end_from_a_thread_that_seldom_has_a_cpu, begin),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
