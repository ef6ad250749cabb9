#include "unit/testing.h"

#include "base/clock.h"
#include "sampler/perf/duty_cycle.h"

#define STEP_NS (50 * NS_PER_US)
#define COST_NS 2000

/* One thread that always runs, in two phases that take turns. */
struct scene {
    int64_t switch_interval_ns;
    int64_t phase_ns;
    int64_t late_ns; /* the owner is, for each turn */
    int64_t turn_cost_ns;
    int64_t dear_turns_ns; /* if not 0, turns are free after so long */
    int64_t searching_ns;  /* for so long from the start, every tick is wanted */
};

struct outcome {
    double clocked_share;
    double weighed_share[2]; /* of each phase, in the true total */
};

static struct outcome play(struct scene scene)
{
    const int64_t length_ns = 60 * NS_PER_SECOND;
    struct duty_cycle cycle = duty_cycle_begin(COST_NS, 0);
    struct run_totals totals = {0};
    struct outcome outcome = {0};
    for (int64_t now_ns = 0; now_ns < length_ns; now_ns += STEP_NS) {
        cycle.wants_every_tick = now_ns < scene.searching_ns;
        if ((cycle.ratio == 1 || now_ns >= cycle.due_ns + scene.late_ns) &&
            duty_cycle_step(&cycle, totals, now_ns))
            duty_cycle_note_turn(&cycle, scene.dear_turns_ns && now_ns > scene.dear_turns_ns
                                             ? 0
                                             : scene.turn_cost_ns);
        totals.ran_ns += STEP_NS;
        totals.switches = (uint64_t)(totals.ran_ns / scene.switch_interval_ns);
        if (cycle.resting || now_ns >= cycle.due_ns)
            continue;
        totals.clocked_ns += STEP_NS;
        outcome.weighed_share[now_ns / scene.phase_ns % 2] +=
            cycle.weight * (double)STEP_NS / (double)length_ns;
    }
    outcome.clocked_share = (double)totals.clocked_ns / (double)length_ns;
    return outcome;
}

TEST(clocks_that_cost_little_always_run)
{
    struct outcome outcome = play((struct scene){10 * COST_NS, NS_PER_MS});
    assert_float_equal(outcome.clocked_share, 1, 1e-6);
    assert_float_equal(outcome.weighed_share[0], 0.5, 1e-6);
}

TEST(dear_clocks_mostly_rest_and_no_rhythm_skews_the_shares)
{
    for (int64_t phase_ns = NS_PER_MS; phase_ns <= 64 * NS_PER_MS; phase_ns *= 2) {
        struct outcome outcome = play((struct scene){2 * COST_NS, phase_ns});
        assert_float_equal(outcome.clocked_share, 0.125, 0.01);
        assert_float_equal(outcome.weighed_share[0], 0.5, 0.03);
        assert_float_equal(outcome.weighed_share[1], 0.5, 0.03);
    }
}

TEST(late_turns_leave_the_total_right)
{
    struct outcome outcome = play((struct scene){2 * COST_NS, NS_PER_MS, 12 * NS_PER_MS});
    assert_float_equal(outcome.weighed_share[0] + outcome.weighed_share[1], 1, 0.03);
}

TEST(the_clocks_run_on_where_turning_them_is_dearer)
{
    struct scene crowded = {2 * COST_NS, NS_PER_MS, .turn_cost_ns = 10 * NS_PER_MS};
    assert_true(play(crowded).clocked_share > 0.98);
    /* The first turns are forgotten after some 17 s, and the other 43 have windows. */
    crowded.dear_turns_ns = NS_PER_SECOND;
    assert_float_equal(play(crowded).clocked_share, (17 + 43 / 8.0) / 60, 0.08);
}

/* Here the clocks cost half of the time that they run. */
TEST(a_search_gets_every_tick_at_first_but_cannot_hold_the_clocks_on)
{
    struct scene scene = {2 * COST_NS, NS_PER_MS};
    double usual_share = play(scene).clocked_share;
    scene.searching_ns = 600 * NS_PER_MS;
    assert_float_equal((play(scene).clocked_share - usual_share) * 60, 0.45, 0.15);
    scene.searching_ns = INT64_MAX;
    assert_true((play(scene).clocked_share - usual_share) / 2 < 0.015);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(clocks_that_cost_little_always_run),
        cmocka_unit_test(dear_clocks_mostly_rest_and_no_rhythm_skews_the_shares),
        cmocka_unit_test(late_turns_leave_the_total_right),
        cmocka_unit_test(the_clocks_run_on_where_turning_them_is_dearer),
        cmocka_unit_test(a_search_gets_every_tick_at_first_but_cannot_hold_the_clocks_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
