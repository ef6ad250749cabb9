#include "unit/testing.h"

#include <stdlib.h>

#include "sampler/perf/delay_limit.h"

struct admitted {
    double prompt, late; /* shares of each kind */
};

/* Prompt delays lie within a third of `usual_us`, and late ones anywhere in the 4 ms after. */
static struct admitted play(struct delay_limit *limit, double usual_us, int late_percent)
{
    enum { DELAYS = 20000 };
    unsigned short random_state[3] = {1};
    double admitted[2] = {0}, count[2] = {0};
    for (int i = 0; i < DELAYS; i++) {
        bool late = nrand48(random_state) % 100 < late_percent;
        double delay_us = usual_us * (2 + 2 * erand48(random_state)) / 3;
        delay_us += late * 4000 * erand48(random_state);
        admitted[late] += delay_limit_admits(limit, (int64_t)(delay_us * NS_PER_US));
        count[late]++;
    }
    return (struct admitted){admitted[0] / count[0], admitted[1] / count[1]};
}

TEST(prompt_preemptions_count_on_fast_and_slow_machines_and_late_ones_do_not)
{
    for (int usual_us = 12; usual_us < 100; usual_us *= 2)
        for (int late_percent = 10; late_percent < 100; late_percent += 40) {
            struct admitted admitted = play(&(struct delay_limit){0}, usual_us, late_percent);
            assert_true(admitted.prompt > 0.97);
            assert_true(admitted.late < 0.025);
        }
}

TEST(the_limit_comes_down_again_with_the_load)
{
    struct delay_limit limit = {0};
    play(&limit, 100, 10);
    assert_true(delay_limit_admits(&limit, 110 * NS_PER_US));
    play(&limit, 20, 10);
    assert_false(delay_limit_admits(&limit, 60 * NS_PER_US));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(prompt_preemptions_count_on_fast_and_slow_machines_and_late_ones_do_not),
        cmocka_unit_test(the_limit_comes_down_again_with_the_load),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
