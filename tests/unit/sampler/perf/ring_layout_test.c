#include "unit/testing.h"

#include "base/array.h"
#include "base/clock.h"
#include "sampler/perf/ring_layout.h"

#define KIB ((size_t)1024)
#define MIB (KIB * KIB)
#define USUAL_LIMIT (8 * MIB)
#define OLD_LIMIT (64 * KIB)
#define NO_LIMIT SIZE_MAX

static const size_t cpu_counts[] = {16, 128, 256};

struct machine {
    struct ring_needs needs;
    struct ring_limits limits;
};

/* At the default rate, with the kernel's default share and 2 GiB for each CPU. */
static struct machine machine_with(size_t cpus, size_t usable_cpus, size_t limit_bytes)
{
    return (struct machine){{cpus, usable_cpus, 0, 4 * KIB, NS_PER_SECOND / 999},
                            {limit_bytes, 516 * KIB, cpus * 2048 * MIB}};
}

static struct ring_layout layout_on(struct machine machine)
{
    size_t allowance_bytes = ring_layout_allowance(&machine.needs, &machine.limits);
    struct ring_layout layout = ring_layout_fit(&machine.needs, allowance_bytes);
    assert_true(ring_layout_total(&machine.needs, &layout) <= allowance_bytes);
    return layout;
}

static void assert_holds(struct ring_sizes sizes, size_t window_kib, size_t samples)
{
    size_t window_bytes = ring_layout_window(sizes.sample_bytes, NS_PER_SECOND / 999);
    assert_int_equal(window_bytes / KIB, window_kib);
    assert_true(sizes.sample_bytes / window_bytes >= samples);
    assert_true(sizes.task_bytes >= 16 * KIB);
}

TEST(a_small_machine_has_the_whole_window)
{
    assert_holds(layout_on(machine_with(2, 2, USUAL_LIMIT)).usable, 63, 64);
    assert_holds(layout_on(machine_with(4, 4, USUAL_LIMIT)).usable, 63, 32);
    assert_int_equal(ring_layout_window(4 * MIB, NS_PER_SECOND / 10000) / KIB, 31);
}

TEST(a_program_on_every_cpu_has_half_the_window_or_all_of_it_without_a_limit)
{
    for (size_t at = 0; at < COUNT_OF(cpu_counts); at++) {
        size_t cpus = cpu_counts[at];
        assert_holds(layout_on(machine_with(cpus, cpus, USUAL_LIMIT)).usable, 31, 16);
        assert_holds(layout_on(machine_with(cpus, cpus, NO_LIMIT)).usable, 63, 32);
    }
}

TEST(a_pinned_program_has_the_whole_window_and_rings_wherever_it_may_move)
{
    for (size_t at = 0; at < COUNT_OF(cpu_counts); at++) {
        struct ring_layout layout = layout_on(machine_with(cpu_counts[at], 1, USUAL_LIMIT));
        assert_holds(layout.usable, 63, 64);
        assert_holds(layout.spare, cpu_counts[at] <= 128 ? 31 : 15, 16);
        assert_holds(layout_on(machine_with(cpu_counts[at], 1, OLD_LIMIT)).usable, 63, 64);
    }
}

TEST(root_has_exact_waits_and_the_whole_window)
{
    for (size_t at = 0; at < COUNT_OF(cpu_counts); at++) {
        struct machine machine = machine_with(cpu_counts[at], cpu_counts[at], NO_LIMIT);
        machine.needs.exact_waits = true;
        struct ring_layout layout = layout_on(machine);
        assert_holds(layout.usable, 63, 32);
        assert_true(layout.usable.wait_bytes >= MIB);
        assert_true(ring_layout_total(&machine.needs, &layout) <=
                    machine.limits.machine_bytes / 500);
    }
}

TEST(exact_waits_are_given_up_before_the_samples_ring_gets_small)
{
    struct ring_needs needs = {2, 2, 0, 4 * KIB, NS_PER_MS, true};
    assert_int_not_equal(ring_layout_fit(&needs, 2000 * KIB).usable.wait_bytes, 0);
    struct ring_sizes tight = ring_layout_fit(&needs, 1200 * KIB).usable;
    assert_int_equal(tight.wait_bytes, 0);
    assert_int_equal(tight.sample_bytes, 512 * KIB);
}

/* The kernel takes from the shared amount first, so the last rank may find none of it. */
TEST(a_rank_on_each_cpu_has_the_whole_window_and_leaves_the_last_as_much)
{
    static const struct {
        size_t limit_bytes, window_kib, samples;
    } cases[] = {{NO_LIMIT, 63, 32}, {USUAL_LIMIT, 63, 32}, {OLD_LIMIT, 15, 16}};
    for (size_t at = 0; at < COUNT_OF(cpu_counts) * COUNT_OF(cases); at++) {
        size_t cpus = cpu_counts[at / COUNT_OF(cases)], kind = at % COUNT_OF(cases);
        struct machine machine = machine_with(cpus, 1, cases[kind].limit_bytes);
        machine.limits.neighbours = (unsigned)cpus - 1;
        struct ring_layout layout = layout_on(machine);
        assert_holds(layout.usable, cases[kind].window_kib, cases[kind].samples);
        size_t total_bytes = ring_layout_total(&machine.needs, &layout);
        assert_true(total_bytes <= MAX(cases[kind].limit_bytes, 516 * KIB));
        assert_true(total_bytes * cpus <= machine.limits.machine_bytes / 100);
    }
}

TEST(five_hundred_threads_on_128_cpus_all_have_rings_of_their_own)
{
    struct machine machine = machine_with(128, 128, USUAL_LIMIT);
    machine.needs.threads = 500;
    struct ring_layout layout = layout_on(machine);
    assert_int_equal(layout.threads, 500);
    assert_holds(layout.thread, 7, 4);
    assert_holds(layout.usable, 15, 16);
    machine.limits.own_bytes = NO_LIMIT;
    machine.needs.exact_waits = true;
    layout = layout_on(machine);
    assert_holds(layout.thread, 31, 16);
    assert_true(layout.thread.wait_bytes && layout.usable.wait_bytes);
}

TEST(the_limit_that_is_advised_is_higher_and_is_enough)
{
    for (size_t at = 0; at < COUNT_OF(cpu_counts); at++) {
        struct machine machine = machine_with(cpu_counts[at], cpu_counts[at], OLD_LIMIT);
        struct ring_layout layout = layout_on(machine);
        assert_true(ring_layout_is_cramped(&machine.needs, &layout));
        machine.limits.own_bytes = ring_layout_advised_limit(&machine.needs, &machine.limits);
        layout = layout_on(machine);
        assert_false(ring_layout_is_cramped(&machine.needs, &layout));
    }
}

TEST(no_limit_is_advised_where_none_would_help)
{
    struct machine unpinned_rank = machine_with(256, 256, NO_LIMIT);
    unpinned_rank.limits.neighbours = 255;
    struct ring_layout layout = layout_on(unpinned_rank);
    assert_true(ring_layout_is_cramped(&unpinned_rank.needs, &layout));
    assert_int_equal(ring_layout_advised_limit(&unpinned_rank.needs, &unpinned_rank.limits), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_small_machine_has_the_whole_window),
        cmocka_unit_test(a_program_on_every_cpu_has_half_the_window_or_all_of_it_without_a_limit),
        cmocka_unit_test(a_pinned_program_has_the_whole_window_and_rings_wherever_it_may_move),
        cmocka_unit_test(root_has_exact_waits_and_the_whole_window),
        cmocka_unit_test(exact_waits_are_given_up_before_the_samples_ring_gets_small),
        cmocka_unit_test(a_rank_on_each_cpu_has_the_whole_window_and_leaves_the_last_as_much),
        cmocka_unit_test(five_hundred_threads_on_128_cpus_all_have_rings_of_their_own),
        cmocka_unit_test(the_limit_that_is_advised_is_higher_and_is_enough),
        cmocka_unit_test(no_limit_is_advised_where_none_would_help),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
