#include "unit/testing.h"

#include "base/clock.h"
#include "tools/synthetic_profile.h"

static const char *leaf_name(const struct profile *profile, uint32_t stack)
{
    return profile->functions.items[profile_stack_leaf(profile, stack)->function].name;
}

TEST(a_wait_that_outlasts_segments_stays_one_span)
{
    struct profile *profile =
        synthetic_profile_open("stream traits=states segment=10ms\n"
                               "thread 1 idle\nblock 95ms main;poll\nrun 5ms main\n"
                               "thread 2 busy\nrun 100ms main;work\n");
    const struct profile_thread *idle = &profile->threads.items[0];
    assert_string_equal(idle->name, "idle");
    assert_int_equal(idle->spans.items[0].state, THREAD_BLOCKED);
    assert_string_equal(leaf_name(profile, idle->spans.items[0].stack), "poll");
    assert_int_equal(profile_span_end_ns(profile, idle, 0), 95 * NS_PER_MS);
    assert_int_equal(profile->stacks.count, ROOT_COUNT + 3); /* main, poll and work, once each */
    synthetic_profile_close(profile);
}

TEST(ranks_merge_in_time_order_from_one_zero)
{
    struct profile *profile =
        synthetic_profile_open("stream rank=0 offset=500us\nrun 300ms main;a\nlost samples 2\n"
                               "stream rank=1\nrun 300ms main;b\nlost samples 3\n");
    assert_int_equal(profile->samples.count, 600);
    for (size_t i = 0; i < profile->samples.count; i++) {
        assert_int_equal(profile->samples.time_ns[i], i * 500 * NS_PER_US);
        assert_int_equal(profile->threads.items[profile->samples.thread[i]].rank, 1 - i % 2);
        assert_string_equal(leaf_name(profile, profile->samples.stack[i]), i % 2 ? "a" : "b");
    }
    assert_int_equal(profile->counters[COUNTER_LOST_SAMPLES], 5);
    synthetic_profile_close(profile);
}

TEST(time_without_samples_and_addresses_without_names_are_marked)
{
    struct profile *profile =
        synthetic_profile_open("run 1ms [kernel]\nrun 1ms [truncated];libc.so.6!0x10\n");
    assert_int_equal(profile->total_samples, 1);
    assert_string_equal(leaf_name(profile, profile->samples.stack[0]), "[kernel]");
    assert_string_equal(leaf_name(profile, profile->samples.stack[1]), "[unknown in libc.so.6]");
    assert_int_equal(profile->stack_marks.items[profile->samples.stack[1]], MARK_TRUNCATED);
    synthetic_profile_close(profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wait_that_outlasts_segments_stays_one_span),
        cmocka_unit_test(ranks_merge_in_time_order_from_one_zero),
        cmocka_unit_test(time_without_samples_and_addresses_without_names_are_marked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
