#include "unit/testing.h"

#include <math.h>

#include "analysis/statistics.h"

static void assert_near(double value, double expected)
{
    if (!(fabs(value - expected) < 0.005))
        fail_msg("%f is not %f", value, expected);
}

TEST(critical_values_match_the_tables)
{
    assert_near(statistics_critical_score(0), 1.960);
    assert_near(statistics_critical_score(5), 2.576);
    assert_near(statistics_critical_score(50), 3.291);
    assert_near(statistics_t95(1), 12.706);
    assert_near(statistics_t95(4), 2.776);
    assert_near(statistics_t95(6), 2.447);
    assert_near(statistics_t95(29), 2.045);
    assert_near(statistics_t95(INFINITY), 1.960);
}

TEST(variance_counts_the_zeros_that_were_not_added)
{
    struct moments moments = {0};
    moments_add(&moments, 4);
    assert_near(moments_variance(moments, 1), 0);
    assert_near(moments_variance(moments, 4), 4);
}

TEST(rates_are_compared_by_exposure)
{
    assert_near(statistics_rate_score(10, 1, 100, 10), 0);
    assert_near(statistics_rate_score(8, 1, 0, 1), sqrt(16 * log(2)));
    assert_near(statistics_rate_score(10000, 1, 10200, 1), -200 / sqrt(20200));
    assert_near(statistics_rate_score(0, 1, 0, 1), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(critical_values_match_the_tables),
        cmocka_unit_test(variance_counts_the_zeros_that_were_not_added),
        cmocka_unit_test(rates_are_compared_by_exposure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
