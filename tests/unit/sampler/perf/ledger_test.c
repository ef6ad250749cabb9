/* The ledger is run against a writer that prints what it is given. Times are in microseconds, and
 * the period is 1000. */
#include "unit/testing.h"

#include <inttypes.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "sampler/perf/ledger.h"

static struct buffer written;
static struct lineage lineage;
static struct ledger ledger;
static struct ledger_thread *thread;

void stream_writer_sample(struct stream_writer *writer, const struct sample_record *sample)
{
    (void)writer;
    buffer_format(&written, "%" PRId64 ":%s*%" PRId64 " ", sample->time_ns / NS_PER_US,
                  sample->stack.root == ROOT_KERNEL ? "kernel" : "unsampled",
                  sample->cpu_ns / NS_PER_US);
}

void stream_writer_state(struct stream_writer *writer, int64_t time_ns, struct thread_id id,
                         enum thread_state state)
{
    static const char *const names[] = {"absent", "running", "preempted", "blocked"};
    (void)writer, (void)id;
    buffer_format(&written, "%" PRId64 ":%s ", time_ns / NS_PER_US, names[state]);
}

void stream_writer_thread_name(struct stream_writer *writer, struct thread_id id, const char *name)
{
    (void)writer, (void)id, (void)name;
}

void stream_writer_thread_exit(struct stream_writer *writer, int64_t time_ns, struct thread_id id)
{
    (void)writer, (void)id;
    buffer_format(&written, "%" PRId64 ":exit ", time_ns / NS_PER_US);
}

static int open_ledger(void **state)
{
    (void)state;
    lineage = (struct lineage){.period_ns = NS_PER_MS};
    ledger = (struct ledger){.states = true};
    thread = ledger_add(&ledger, (struct thread_id){7, 7}, &lineage);
    return 0;
}

static int close_ledger(void **state)
{
    (void)state;
    ledger_free(&ledger);
    buffer_free(&written);
    return 0;
}

static void run(unsigned cpu, int64_t time_us)
{
    ledger_switch(&ledger, thread, THREAD_RUNNING, cpu, time_us * NS_PER_US);
}

static void block(int64_t time_us)
{
    ledger_switch(&ledger, thread, THREAD_BLOCKED, 0, time_us * NS_PER_US);
}

/* On CPU 0. A `count_us` of -1 is a kernel that gives no readings. */
static void tick(uint64_t event_id, int64_t time_us, int64_t count_us)
{
    struct clock_reading reading = {0, event_id, time_us * NS_PER_US, count_us * NS_PER_US};
    if (ledger_tick(&ledger, thread, &reading))
        buffer_format(&written, "%" PRId64 ":sample ", time_us);
}

static void expect(const char *text)
{
    assert_string_equal(buffer_text(&written), text);
}

TEST(silent_ticks_are_the_kernels_at_the_time_they_fell)
{
    run(0, 0);
    tick(1, 1005, -1);
    tick(1, 4005, -1);
    expect("0:running 1005:sample 2005:kernel*1000 3005:kernel*1000 4005:sample ");
}

TEST(a_clock_stands_still_while_its_thread_waits)
{
    run(0, 0);
    block(600);
    run(0, 50000);
    block(50700);
    expect("0:running 600:blocked 50000:running 50400:kernel*1000 50700:blocked ");
}

TEST(a_tick_that_falls_due_at_a_switch_is_not_dated_back_across_the_wait)
{
    run(0, 0);
    block(1010);
    run(0, 50000);
    block(50500);
    expect("0:running 1010:blocked 50000:running 50000:kernel*1000 50500:blocked ");
}

TEST(a_late_sample_is_no_silent_tick)
{
    run(0, 0);
    tick(1, 1600, 1600);
    tick(1, 2000, 2000);
    expect("0:running 1600:sample 2000:sample ");
}

TEST(what_is_left_on_each_cpus_clock_is_unsampled)
{
    run(0, 0);
    block(700);
    run(1, 1000);
    ledger_close(&ledger, 1600 * NS_PER_US);
    expect("0:running 700:blocked 1000:running 1600:absent "
           "1600:unsampled*700 1600:unsampled*600 1600:exit ");
}

TEST(a_single_clock_leaves_less_than_a_period_on_any_number_of_cpus)
{
    ledger_replace_clocks(thread, true, 0);
    for (unsigned cpu = 0; cpu < 3; cpu++) {
        run(cpu, 1000 * cpu);
        block(1000 * cpu + 400);
    }
    ledger_close(&ledger, 3000 * NS_PER_US);
    expect("0:running 400:blocked 1000:running 1400:blocked 2000:running 2200:kernel*1000 "
           "2400:blocked 3000:absent 3000:unsampled*200 3000:exit ");
}

TEST(a_tick_whose_sample_may_be_lost_is_not_called_the_kernels)
{
    ledger.doubt_until_ns = 1500 * NS_PER_US;
    run(0, 0);
    block(2500);
    expect("0:running 1000:unsampled*1000 2000:kernel*1000 2500:blocked ");
}

TEST(without_switches_the_readings_tell_of_silent_ticks)
{
    ledger.states = false;
    tick(1, 9000, 1000);
    tick(1, 20000, 3000);
    expect("9000:sample 19000:kernel*1000 20000:sample ");
}

TEST(a_thread_with_two_events_is_counted_once)
{
    run(0, 0);
    run(0, 0);
    tick(1, 1000, 1000);
    tick(2, 1300, 1000);
    tick(1, 2000, 2000);
    expect("0:running 1000:sample 2000:sample ");
}

TEST(nothing_is_written_of_a_pause)
{
    run(0, 0);
    ledger_set_paused(&ledger, true, 500 * NS_PER_US);
    tick(1, 1000, 1000);
    block(3500);
    ledger_set_paused(&ledger, false, 9000 * NS_PER_US);
    expect("0:running 500:absent 9000:blocked ");
    assert_true(thread->wants_stack);
}

/* 400 ticks explain 400 ms of 500. A 32nd of the total and a scheduler's tick are let go. */
TEST(the_time_by_which_ticks_lag_behind_the_clock_is_the_switches)
{
    run(0, 0);
    thread->reading_ns = 1;
    for (int64_t time_us = 1250; time_us <= 500000; time_us += 1250)
        tick(1, time_us, time_us);
    buffer_free(&written);
    ledger_reconcile(&ledger, thread, 500 * NS_PER_MS, 500 * NS_PER_MS, 0);
    expect("0:kernel*74000 ");
}

/* The weight of a tick is the ratio of these totals. */
TEST(a_window_counts_for_as_long_as_its_ticks_stand_for)
{
    struct duty_cycle window = {.ratio = 8, .weight = 8, .due_ns = 2500 * NS_PER_US};
    ledger_set_duty(&ledger, &window, 0);
    run(0, 0);
    for (int64_t ticks = 1; ticks <= 4; ticks++)
        tick(1, 800 * ticks, 1000 * ticks);
    expect("0:running 800:sample 1600:sample 2400:sample ");
    assert_int_equal(ledger.totals.ran_ns, 3200 * NS_PER_US);
    assert_int_equal(ledger.totals.clocked_ns, 3100 * NS_PER_US);
}

#define LEDGER_TEST(name) cmocka_unit_test_setup_teardown(name, open_ledger, close_ledger)

int main(void)
{
    const struct CMUnitTest tests[] = {
        LEDGER_TEST(silent_ticks_are_the_kernels_at_the_time_they_fell),
        LEDGER_TEST(a_clock_stands_still_while_its_thread_waits),
        LEDGER_TEST(a_tick_that_falls_due_at_a_switch_is_not_dated_back_across_the_wait),
        LEDGER_TEST(a_late_sample_is_no_silent_tick),
        LEDGER_TEST(what_is_left_on_each_cpus_clock_is_unsampled),
        LEDGER_TEST(a_single_clock_leaves_less_than_a_period_on_any_number_of_cpus),
        LEDGER_TEST(a_tick_whose_sample_may_be_lost_is_not_called_the_kernels),
        LEDGER_TEST(without_switches_the_readings_tell_of_silent_ticks),
        LEDGER_TEST(a_thread_with_two_events_is_counted_once),
        LEDGER_TEST(nothing_is_written_of_a_pause),
        LEDGER_TEST(the_time_by_which_ticks_lag_behind_the_clock_is_the_switches),
        LEDGER_TEST(a_window_counts_for_as_long_as_its_ticks_stand_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
