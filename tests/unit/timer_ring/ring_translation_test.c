/* How a ring's times and thread ids become the recording's. */
#include "unit/testing.h"

#include "recorder/timers/recording_windows.h"
#include "recorder/timers/tid_map.h"
#include "timer_ring/tsc_scale.h"

TEST(ticks_follow_a_clock_that_changes_its_rate)
{
    struct tsc_scale scale = {0};
    tsc_scale_add(&scale, 1000, 50000);
    tsc_scale_add(&scale, 3000, 51000);
    tsc_scale_add(&scale, 7000, 52000);
    const int64_t cases[][2] = {{2000, 50500}, {5000, 51500}, {3000, 51000},     {1002, 50001},
                                {0, 50000},    {7000, 52000}, {INT64_MAX, 52000}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(tsc_scale_convert(&scale, (uint64_t)cases[i][0]), cases[i][1]);
    tsc_scale_free(&scale);
}

TEST(a_long_recording_keeps_few_anchors_and_its_oldest_times)
{
    struct tsc_scale scale = {0};
    for (int64_t i = 0; i < 500000; i++)
        tsc_scale_add(&scale, (uint64_t)i * 3000, i * 1000);
    assert_true(scale.anchors.count < 40000);
    for (int64_t time_ns = 7; time_ns < 499000000; time_ns += 999983)
        assert_int_equal(tsc_scale_convert(&scale, (uint64_t)time_ns * 3), time_ns);
    tsc_scale_free(&scale);
}

TEST(switches_count_by_their_times_and_not_their_order)
{
    struct recording_windows windows = {0};
    recording_windows_switch(&windows, false, 300);
    recording_windows_switch(&windows, false, 100);
    recording_windows_switch(&windows, true, 200);
    const int64_t cases[][2] = {{99, true}, {100, false}, {200, true}, {299, true}, {900, false}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(recording_windows_hold(&windows, cases[i][0]), cases[i][1]);
    assert_true(recording_windows_reach(&windows, 150));
    assert_false(recording_windows_reach(&windows, 300));
    array_free(&windows);
}

static void live(struct task_history *history, int32_t tid, int64_t start_ns, int64_t exit_ns)
{
    task_history_start(history, (struct thread_id){500, tid}, start_ns);
    task_history_exit(history, (struct thread_id){500, tid}, exit_ns);
}

TEST(ended_threads_are_known_by_lifetime_and_order_of_birth)
{
    struct task_history history = {0};
    live(&history, 500, 0, 1000);
    live(&history, 510, 10, 50);
    live(&history, 511, 11, 50);
    live(&history, 530, 60, 70);
    live(&history, 540, 80, 90);
    live(&history, 541, 80, 90);
    const struct {
        int32_t inner;
        int64_t time_ns;
        int32_t outer;
        bool certain;
    } cases[] = {
        {3, 20, 511, true},   /* the second born of two that were alive */
        {2, 20, 510, true},   /* the other */
        {9, 65, 530, true},   /* the only one, although strangers took ids meanwhile */
        {20, 85, 541, false}, /* one of two, out of step */
        {30, 95, 500, false}, /* none */
    };
    struct tid_map map = tid_map_for(500, 1);
    assert_int_equal(tid_map_find(&map, 1), 500);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(tid_map_find(&map, cases[i].inner), 0);
        assert_int_equal(tid_map_learn_ended(&map, &history, cases[i].inner, cases[i].time_ns),
                         cases[i].certain);
        assert_int_equal(tid_map_find(&map, cases[i].inner), cases[i].outer);
    }
    task_history_forget(&history, 75);
    assert_null(task_history_find(&history, 530));
    assert_int_equal(task_history_find(&history, 541)->start_ns, 80);
    tid_map_free(&map);
    task_history_free(&history);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ticks_follow_a_clock_that_changes_its_rate),
        cmocka_unit_test(a_long_recording_keeps_few_anchors_and_its_oldest_times),
        cmocka_unit_test(switches_count_by_their_times_and_not_their_order),
        cmocka_unit_test(ended_threads_are_known_by_lifetime_and_order_of_birth),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
