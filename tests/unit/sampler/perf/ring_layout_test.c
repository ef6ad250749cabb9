#include "unit/testing.h"

#include "base/clock.h"
#include "base/memory.h"
#include "sampler/perf/ring_layout.h"

#define KIB ((size_t)1024)

TEST(the_rings_and_the_window_fit_what_is_granted)
{
    static const struct {
        size_t cpus, allowance_kib;
        int64_t hz;
        size_t sample_kib, window_kib;
    } cases[] = {
        {2, 8192 + 2 * 516, 999, 4096, 63},  {2, 8192 + 2 * 516, 10000, 4096, 31},
        {2, 64 + 2 * 516, 999, 256, 15},     {2, 64 + 2 * 516 / 4, 999, 128, 7},
        {64, 8192 + 64 * 516, 999, 512, 31}, {2, 64, 999, 16, 3},
    };
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        struct ring_needs needs = {cases[at].cpus, 4 * KIB, NS_PER_SECOND / cases[at].hz, false};
        struct ring_layout layout = ring_layout_fit(&needs, cases[at].allowance_kib * KIB);
        assert_int_equal(layout.sample_bytes / KIB, cases[at].sample_kib);
        assert_int_equal(ring_layout_window(layout.sample_bytes, needs.period_ns) / KIB,
                         cases[at].window_kib);
        assert_true(ring_layout_total(&needs, &layout) <= cases[at].allowance_kib * KIB);
    }
}

TEST(exact_waits_are_given_up_before_the_samples_ring_gets_small)
{
    struct ring_needs needs = {2, 4 * KIB, NS_PER_MS, true};
    assert_int_not_equal(ring_layout_fit(&needs, 9000 * KIB).wait_bytes, 0);
    struct ring_layout tight = ring_layout_fit(&needs, 2000 * KIB);
    assert_int_equal(tight.wait_bytes, 0);
    assert_int_equal(tight.sample_bytes, 512 * KIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_rings_and_the_window_fit_what_is_granted),
        cmocka_unit_test(exact_waits_are_given_up_before_the_samples_ring_gets_small),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
