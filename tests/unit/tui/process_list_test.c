#include "unit/testing.h"

#include "tui/live/process_list.h"

TEST(a_name_may_hold_brackets_and_spaces)
{
    struct process_stat stat;
    assert_true(process_stat_parse(
        "7 (a) R 1 (b) S 1 7 7 0 -1 4194304 9 0 0 0 30 12 0 0 20 0 3 0 555 1", &stat));
    assert_string_equal(stat.name, "a) R 1 (b");
    assert_int_equal(stat.cpu_ticks, 42);
    assert_int_equal(stat.threads, 3);
    assert_int_equal(stat.start_ticks, 555);
    assert_true(stat.attachable);
}

TEST(zombies_and_kernel_threads_cannot_be_attached_to)
{
    static const char *const texts[] = {
        "7 (gone) Z 1 7 7 0 -1 4194304 9 0 0 0 30 12 0 0 20 0 1 0 555 1",
        "2 (kthreadd) S 0 0 0 0 -1 2129984 0 0 0 0 0 0 0 0 20 0 1 0 5 0",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct process_stat stat;
        assert_true(process_stat_parse(texts[i], &stat));
        assert_false(stat.attachable);
    }
}

TEST(text_that_is_cut_short_is_refused)
{
    static const char *const texts[] = {"", "7 (a", "7 )a(", "7 (a)", "7 (a) S 1 7 7"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_false(process_stat_parse(texts[i], &(struct process_stat){0}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_may_hold_brackets_and_spaces),
        cmocka_unit_test(zombies_and_kernel_threads_cannot_be_attached_to),
        cmocka_unit_test(text_that_is_cut_short_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
