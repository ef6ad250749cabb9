#include "unit/testing.h"

#include "analysis/distribution.h"
#include "base/array.h"
#include "tools/seeded_random.h"

static int compare_values(const void *left, const void *right)
{
    return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

TEST(sorts_as_qsort_does_over_any_range)
{
    enum { COUNT = 3000 };
    static int64_t values[COUNT], expected[COUNT];
    struct seeded_random random = {1};
    for (unsigned shift = 0; shift < 64; shift += 3) {
        size_t count = shift % 2 ? COUNT : seeded_random_below(&random, 600);
        for (size_t i = 0; i < count; i++)
            values[i] = expected[i] = (int64_t)seeded_random_bits(&random) >> shift;
        distribution_sort(values, count);
        qsort(expected, count, sizeof *expected, compare_values);
        assert_memory_equal(values, expected, count * sizeof *values);
    }
}

TEST(percentiles_are_nearest_ranks)
{
    const size_t cases[][3] = {
        /* count, thousandths, index */
        {1, 500, 0},    {2, 500, 0}, {3, 500, 1},  {100, 990, 98},
        {101, 990, 99}, {7, 0, 0},   {7, 1000, 6},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(distribution_rank(cases[i][0], (unsigned)cases[i][1]), cases[i][2]);
}

TEST(bins_are_of_equal_ratio_only_over_a_wide_positive_range)
{
    const struct {
        double lowest, highest, value;
        size_t bin;
    } cases[] = {
        {10, 50, 10, 0},    {10, 50, 29, 1},       {10, 50, 50, 3}, {1, 10000, 11, 1},
        {1, 10000, 999, 2}, {-100, 10000, 999, 0}, {5, 5, 5, 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct histogram_scale scale = histogram_scale_for(cases[i].lowest, cases[i].highest, 4);
        assert_int_equal(histogram_bin(&scale, cases[i].value), cases[i].bin);
        assert_true(histogram_edge(&scale, cases[i].bin) <= cases[i].value);
        assert_true(histogram_edge(&scale, cases[i].bin + 1) >= cases[i].value);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sorts_as_qsort_does_over_any_range),
        cmocka_unit_test(percentiles_are_nearest_ranks),
        cmocka_unit_test(bins_are_of_equal_ratio_only_over_a_wide_positive_range),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
