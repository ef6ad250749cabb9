#include "unit/testing.h"

#include "query/interval_set.h"

/* The model of a set is a word with a bit for each nanosecond. */
static uint64_t fill_at_random(struct interval_set *set, uint64_t *seed)
{
    uint64_t model = 0;
    for (uint32_t left = random_below(seed, 8); left; left--) {
        uint32_t start = random_below(seed, 50);
        uint32_t length = random_below(seed, 12);
        interval_set_add(set, start, start + length);
        model |= ((UINT64_C(1) << length) - 1) << start;
    }
    interval_set_settle(set);
    return model;
}

static void check(const struct interval_set *set, uint64_t model)
{
    for (size_t i = 0; i < set->count; i++) {
        assert_true(set->items[i].start_ns < set->items[i].stop_ns);
        assert_true(!i || set->items[i - 1].stop_ns < set->items[i].start_ns);
    }
    for (int at = 0; at < 64; at++) {
        assert_int_equal(interval_set_overlap_ns(set, at, at + 1), model >> at & 1);
        assert_int_equal(interval_set_overlap_ns(set, at, 64), __builtin_popcountll(model >> at));
    }
}

TEST(sets_agree_with_bit_masks)
{
    for (uint64_t round = 0; round < 3000; round++) {
        uint64_t seed = round;
        struct interval_set set = {0};
        uint64_t model = fill_at_random(&set, &seed);
        for (int step = 0; step < 4; step++) {
            check(&set, model);
            struct interval_set other = {0};
            uint64_t other_model = fill_at_random(&other, &seed);
            uint32_t operation = random_below(&seed, 3);
            if (operation == 0)
                interval_set_unite(&set, &other);
            else if (operation == 1)
                interval_set_intersect(&set, &other);
            else
                interval_set_complement(&set);
            model = operation == 0   ? model | other_model
                    : operation == 1 ? model & other_model
                                     : ~model;
            interval_set_free(&other);
        }
        interval_set_free(&set);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sets_agree_with_bit_masks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
