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
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
