#include "unit/testing.h"

#include <fcntl.h>
#include <string.h>

#include "base/clock.h"
#include "base/folder.h"
#include "query/selection.h"
#include "tools/synthesizer.h"
#include "tools/synthetic_profile.h"

static const char requests[] =
    "thread 100 main\n"
    "begin \"parse request\"\n run 10ms main;parse;libc.so.6!memcpy\n end \"parse request\"\n"
    "begin \"parse request\"\n run 30ms main;parse\n end \"parse request\"\n"
    "begin time\n run 2ms main;a\n pause time\n run 5ms main;idle\n"
    "begin time\n run 3ms main;b\n pause time\n record time\n"
    "delta bytes 5\n"
    "thread 101 other\n run 50ms \"main;f(int*)\"\n";

static struct selection *select_or_fail(const struct profile *profile, const char *filter)
{
    struct error error;
    struct selection *selection = selection_create(profile, filter, &error);
    if (!selection)
        fail_msg("%s: %s", filter, error.message);
    return selection;
}

TEST(each_form_keeps_its_samples)
{
    static const struct {
        const char *filter;
        uint64_t samples, intervals;
    } cases[] = {
        {" ", 100, 0},
        {"\"parse request\"", 40, 2},
        {"!'parse request'", 60, 0},
        {"\"parse request\"[2]", 30, 1},
        {"\"parse request\"[3]", 0, 0},
        {"\"parse request\"[>10ms]", 30, 1},
        {"\"parse request\"[>=10ms]", 40, 2},
        {"\"parse request\"[slowest 0.1%]", 30, 1},
        {"\"parse request\"[slowest 50.1%]", 40, 2},
        {"\"parse request\"[fastest 1] && time in 0.02..", 0, 0},
        {"\"time\"", 5, 1},
        {"timer:time[<6ms]", 5, 1},
        {"time in ..0:00.010", 20, 0},
        {"object ~ libc", 10, 0},
        {"stack ~ parse && !leaf ~ parse", 10, 0},
        {"leaf ~ \"^f\\(int\\*\\)$\"", 50, 0},
        {"tid == 101 || tid == 100 && leaf ~ \"^a\"", 52, 0},
        {"rank == 0", 0, 0},
    };
    struct profile *profile = synthetic_profile_open(requests);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct selection *selection = select_or_fail(profile, cases[i].filter);
        if (selection->cpu.count != cases[i].samples ||
            selection_interval_count(selection) != cases[i].intervals)
            fail_msg("%s kept %d samples in %zu intervals", cases[i].filter,
                     (int)selection->cpu.count, selection_interval_count(selection));
        selection_destroy(selection);
    }
    synthetic_profile_close(profile);
}

TEST(errors_name_the_cause_and_the_column)
{
    static const struct {
        const char *filter;
        enum error_kind kind;
        const char *message;
    } cases[] = {
        {"a &&", ERROR_MALFORMED, "column 5: the filter ends too soon"},
        {"a b", ERROR_MALFORMED, "one word goes in quotes\na b\n  ^"},
        {"a && (b", ERROR_MALFORMED, "column 6: this ( is never closed"},
        {"a)", ERROR_MALFORMED, "column 2: this ) closes nothing"},
        {"\"a", ERROR_MALFORMED, "column 1: this quote is never closed"},
        {"a[0]", ERROR_MALFORMED, "count from 1"},
        {"a[5..2]", ERROR_MALFORMED, "reversed"},
        {"a[slowest 101%]", ERROR_MALFORMED, "up to 100"},
        {"time in 1:75..", ERROR_MALFORMED, "column 9: time \"1:75\""},
        {"time in 5..2", ERROR_MALFORMED, "reversed"},
        {"pid = 7", ERROR_MALFORMED, "column 5: one of =="},
        {"stak ~ x", ERROR_MALFORMED, "did you mean \"stack\"?"},
        {"leaf ~ \"(\"", ERROR_MALFORMED, "column 8: malformed regular expression"},
        {"leaf ~ \"((a{99}){99}){99}\"", ERROR_MALFORMED, "too large"},
        {"leaf ~ \"(a*)\\1\"", ERROR_MALFORMED, "back-references"},
        {"\"parse reqest\"", ERROR_FAILED, "did you mean \"parse request\"?"},
        {"bytes", ERROR_FAILED, "is a delta"},
    };
    struct profile *profile = synthetic_profile_open(requests);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error error = {0};
        assert_null(selection_create(profile, cases[i].filter, &error));
        if (error.kind != cases[i].kind || !strstr(error.message, cases[i].message))
            fail_msg("%s: %d, %s", cases[i].filter, error.kind, error.message);
    }
    synthetic_profile_close(profile);
}

TEST(nesting_is_refused_just_past_its_limit)
{
    char text[FILTER_MAX_NESTING + 3] = "";
    memset(text, '!', FILTER_MAX_NESTING + 1);
    text[FILTER_MAX_NESTING + 1] = 'a';
    struct error error;
    assert_null(filter_parse(text, &error));
    struct filter *filter = filter_parse(text + 1, &error);
    assert_non_null(filter);
    filter_destroy(filter);
}

TEST(terms_about_stacks_leave_events_alone)
{
    struct profile *profile = synthetic_profile_open(requests);
    struct selection *selection = select_or_fail(profile, "!stack ~ main && time in 1ms..");
    assert_false(selection_keeps_event(selection, 0, NS_PER_MS - 1));
    assert_true(selection_keeps_event(selection, 0, NS_PER_MS));
    selection_destroy(selection);
    synthetic_profile_close(profile);
}

TEST(quoted_names_and_patterns_read_back)
{
    struct buffer text = {0};
    filter_add_name(&text, "timer:time");
    buffer_add_text(&text, "||leaf ~ ");
    filter_add_exact_pattern(&text, "f(int*)");
    struct profile *profile = synthetic_profile_open(requests);
    struct selection *selection = select_or_fail(profile, buffer_text(&text));
    assert_int_equal(selection->cpu.count, 55);
    selection_destroy(selection);
    synthetic_profile_close(profile);
    buffer_free(&text);
}

TEST(a_time_filter_reads_only_the_segments_that_it_needs)
{
    struct profile *whole = synthetic_profile_open("stream segment=1s\nrun 20.5s main");
    struct error error;
    struct profile_options options = {.wanted = selection_scope_wants,
                                      .context =
                                          selection_scope_create("time in 5.5..6.5", &error)};
    struct profile *part = profile_open(whole->path, &options, NULL, &error);
    struct selection *selection = select_or_fail(part, "time in 5.5..6.5");
    assert_int_equal(selection->cpu.count, 1000);
    assert_int_equal(part->total_samples, 20500);
    assert_int_equal(part->samples.count, 2500); /* two for the stretch, and the last */
    assert_true(part->complete);
    selection_destroy(selection);
    profile_close(part);
    selection_scope_destroy(options.context);
    synthetic_profile_close(whole);
}

TEST(a_large_selection_sums_each_sample_that_it_keeps)
{
    struct profile *profile = synthetic_profile_open(
        "repeat 601\nrun 700ms a\nrun 1ms [kernel]\ncount 5 a\nrun 300ms b\ndone");
    struct selection *selection = select_or_fail(profile, "!leaf ~ b");
    assert_int_equal(selection->cpu.count, 601 * 705);
    assert_int_equal(selection->stacks.items[STACK_KERNEL].value, 601 * NS_PER_MS);
    assert_int_equal(selection->stacks.items[profile->samples.stack[0]].count, 601 * 705);
    selection_destroy(selection);
    synthetic_profile_close(profile);
}

TEST(a_followed_selection_equals_a_fresh_one)
{
    char folder[] = "/tmp/hotspan-live-XXXXXX";
    char *path = memory_format("%s/live.er", mkdtemp(folder));
    struct error error;
    struct synthesizer *live = synthesizer_create(path, true, &error);
    synthesizer_add(live, "thread 1 a\nbegin job\nrun 1ms main\nend job\nflush");
    struct profile *profile = profile_open(path, NULL, NULL, &error);
    const char *filter = "leaf ~ \"[0-4]$\" || thread ~ b || job[>50ms]";
    struct selection *followed = select_or_fail(profile, filter);
    uint64_t seed = 1;
    for (uint32_t round = 1; round <= 60; round++) {
        /* Now and then the second thread's samples come very late, or it changes its name. */
        uint32_t late_ms = random_below(&seed, round % 10 ? 400 : round * 400);
        synthesizer_add(live, "thread 1\nat %ums\nrun 300ms main;f%u", round * 400, round);
        synthesizer_add(live, "timer job %ums %ums", round * 400 - late_ms,
                        round * 400 - late_ms + round * 9 % 200);
        synthesizer_add(live, "thread 2 %s\nat %ums\nrun 99ms main;g%u\nflush",
                        round < 35 ? "b" : "c", round * 400 - late_ms, round);
        assert_true(profile_refresh(profile, NULL, &error) && selection_update(followed, &error));
        assert_true(profile->recording);
        assert_int_equal(profile->samples.count, 1 + 399 * round);
        for (size_t i = 1; i < profile->samples.count; i++)
            assert_true(profile->samples.time_ns[i - 1] <= profile->samples.time_ns[i]);
        struct selection *fresh = select_or_fail(profile, filter);
        assert_int_equal(followed->cpu.value, fresh->cpu.value);
        assert_memory_equal(followed->stacks.items, fresh->stacks.items,
                            fresh->stacks.count * sizeof *fresh->stacks.items);
        assert_memory_equal(followed->kept.items, fresh->kept.items,
                            fresh->kept.count * sizeof *fresh->kept.items);
        selection_destroy(fresh);
    }
    selection_destroy(followed);
    profile_close(profile);
    synthesizer_destroy(live);
    folder_remove(AT_FDCWD, folder);
    free(path);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_form_keeps_its_samples),
        cmocka_unit_test(errors_name_the_cause_and_the_column),
        cmocka_unit_test(nesting_is_refused_just_past_its_limit),
        cmocka_unit_test(terms_about_stacks_leave_events_alone),
        cmocka_unit_test(quoted_names_and_patterns_read_back),
        cmocka_unit_test(a_time_filter_reads_only_the_segments_that_it_needs),
        cmocka_unit_test(a_large_selection_sums_each_sample_that_it_keeps),
        cmocka_unit_test(a_followed_selection_equals_a_fresh_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
