#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <stdlib.h>

#include "sampler/ptrace/pacing.h"

enum { PERIOD_NS = 5000000, TICKS = 4000 };

struct outcome {
    int64_t cpu_ns;
    int64_t weight_ns;
    int samples;
    int preempted_ticks;
};

/* A thread that is always ready, and has a CPU for one slice of three ticks in every `turns`.
 * Only every `stride`th tick takes place. */
static struct outcome simulate(int turns, int stride)
{
    struct pacing pacing = {0};
    struct thread_usage usage = {0}, read = {0};
    struct outcome outcome = {0};
    for (int tick = 0; tick < TICKS; tick++) {
        bool on_cpu = tick / 3 % turns == 0;
        if (on_cpu) {
            usage.schedule.cpu_ns += PERIOD_NS;
            usage.schedule.waiting_ns = (int64_t)(tick + 1) * PERIOD_NS - usage.schedule.cpu_ns;
        }
        if (tick % stride)
            continue;
        pacing_advance(&pacing, read, usage, false);
        read = usage;
        outcome.preempted_ticks += pacing_choose_state(&pacing, PERIOD_NS) == THREAD_PREEMPTED;
        if (on_cpu && pacing_is_due(&pacing, PERIOD_NS)) {
            outcome.weight_ns += pacing_take_sample(&pacing, PERIOD_NS, false);
            outcome.samples++;
        }
    }
    outcome.cpu_ns = read.schedule.cpu_ns;
    return outcome;
}

static void a_thread_with_a_cpu_to_itself_is_sampled_at_every_tick(void **state)
{
    (void)state;
    struct outcome outcome = simulate(1, 1);
    assert_int_equal(outcome.samples, TICKS);
    assert_int_equal(outcome.weight_ns, outcome.cpu_ns);
    assert_int_equal(outcome.preempted_ticks, 0);
}

static void a_thread_that_shares_a_cpu_is_sampled_for_its_share_alone(void **state)
{
    (void)state;
    struct outcome outcome = simulate(4, 1);
    assert_in_range(outcome.samples, TICKS / 4 - 3, TICKS / 4 + 3);
    assert_true(llabs(outcome.weight_ns - outcome.cpu_ns) <= PERIOD_NS);
    assert_in_range(outcome.preempted_ticks, TICKS * 74 / 100, TICKS * 76 / 100);
}

static void samples_weigh_more_when_the_collector_misses_ticks(void **state)
{
    (void)state;
    struct outcome outcome = simulate(1, 5);
    assert_int_equal(outcome.samples, TICKS / 5);
    /* Two periods of slack, and the last gap, of which half is still to be spread. */
    assert_true(llabs(outcome.weight_ns - outcome.cpu_ns) <= 6 * PERIOD_NS);
}

static void cpu_time_that_grows_in_steps_favours_no_part_of_a_step(void **state)
{
    (void)state;
    enum { SHORT_PERIOD_NS = 1000000, STEP = 4 };
    struct pacing pacing = {0};
    struct thread_usage read = {0};
    int64_t weights_ns[STEP] = {0};
    for (int64_t tick = 0; tick < TICKS; tick++) {
        struct thread_usage usage = {{tick / STEP * STEP * SHORT_PERIOD_NS}};
        pacing_advance(&pacing, read, usage, false);
        read = usage;
        if (pacing_is_due(&pacing, SHORT_PERIOD_NS))
            weights_ns[tick % STEP] += pacing_take_sample(&pacing, SHORT_PERIOD_NS, false);
    }
    for (int part = 0; part < STEP; part++)
        assert_int_equal(weights_ns[part], (int64_t)TICKS / STEP * SHORT_PERIOD_NS);
}

/* The samples in system calls, when one stop in four is in one and so much of the time is. */
static int count_system_calls(int true_percent)
{
    struct pacing pacing = {0};
    struct thread_usage read = {0};
    int count = 0;
    for (int tick = 0; tick < TICKS; tick++) {
        struct thread_usage usage = {{read.schedule.cpu_ns + PERIOD_NS}};
        usage.system_ns = usage.schedule.cpu_ns * true_percent / 100 / 10000000 * 10000000;
        pacing_advance(&pacing, read, usage, false);
        read = usage;
        bool in_system_call = tick % 4 == 0 && pacing_allows_system_call(&pacing);
        pacing_take_sample(&pacing, PERIOD_NS, in_system_call);
        count += in_system_call;
    }
    return count;
}

static void system_calls_get_no_more_than_the_time_in_the_kernel(void **state)
{
    (void)state;
    assert_in_range(count_system_calls(3), TICKS * 3 / 100, TICKS * 3 / 100 + 6);
    assert_int_equal(count_system_calls(25), TICKS / 4);
    assert_int_equal(count_system_calls(90), TICKS / 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thread_with_a_cpu_to_itself_is_sampled_at_every_tick),
        cmocka_unit_test(a_thread_that_shares_a_cpu_is_sampled_for_its_share_alone),
        cmocka_unit_test(samples_weigh_more_when_the_collector_misses_ticks),
        cmocka_unit_test(cpu_time_that_grows_in_steps_favours_no_part_of_a_step),
        cmocka_unit_test(system_calls_get_no_more_than_the_time_in_the_kernel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
