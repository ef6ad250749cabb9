#include "unit/testing.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/folder.h"
#include "experiment/stream_store.h"

static struct error error;

static int enter_scratch(void **state)
{
    *state = memory_string("/tmp/hotspan-experiment-XXXXXX");
    return !mkdtemp(*state) || chdir(*state) != 0;
}

static int leave_scratch(void **state)
{
    bool removed = chdir("/") == 0 && folder_remove(AT_FDCWD, *state);
    free(*state);
    return !removed;
}

static struct experiment *make(struct experiment_plan plan)
{
    struct clock_anchor zero = clock_anchor_now();
    struct experiment *experiment = experiment_create(&plan, &error);
    if (!experiment || experiment_publish(experiment, &plan, &zero, &error))
        return experiment;
    experiment_close(experiment);
    return NULL;
}

static bool can_make(struct experiment_plan plan)
{
    struct experiment *experiment = make(plan);
    bool made = experiment;
    experiment_close(experiment);
    return made;
}

static void write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    assert_true(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

TEST(the_default_name_is_one_above_the_highest)
{
    write_file("test.9.er", "");
    write_file("test.70.txt", "");
    assert_true(can_make((struct experiment_plan){0}));
    struct experiment *newest = experiment_open(NULL, &error);
    assert_string_equal(newest->path, "test.10.er");
    experiment_close(newest);
    assert_null(experiment_open("tset.10.er", &error));
    assert_non_null(strstr(error.message, "did you mean \"test.10.er\"?"));
}

TEST(force_replaces_an_experiment_and_nothing_else)
{
    assert_true(can_make((struct experiment_plan){"a.er", .job = "1"}));
    assert_false(can_make((struct experiment_plan){"a.er"}));
    assert_int_equal(error.system_code, EEXIST);
    assert_false(can_make((struct experiment_plan){"a.er", true, "1"}));
    assert_true(can_make((struct experiment_plan){"a.er/", true, "2"}));

    assert_int_equal(mkdir("folder", 0777) | symlink("a.er", "link"), 0);
    write_file("a.er/notes.txt", "mine");
    const char *const kept[] = {"folder", "link", "a.er", "a.er/notes.txt", "."};
    for (size_t i = 0; i < COUNT_OF(kept); i++) {
        assert_false(can_make((struct experiment_plan){kept[i], true}));
        assert_int_equal(access(kept[i], F_OK), 0);
    }
    struct folder_names names = {0};
    folder_list(AT_FDCWD, &names);
    assert_int_equal(names.count, 3); /* no hidden folder is left behind */
    folder_names_free(&names);
}

TEST(the_status_follows_the_collector)
{
    struct experiment *experiment = make((struct experiment_plan){"a.er"});
    struct stream_store *store = stream_store_create(experiment, "main", false, &error);
    assert_true(experiment_status(experiment).recording);
    assert_false(can_make((struct experiment_plan){"a.er", true}));
    stream_store_finish(store, 1234);
    struct experiment_status status = experiment_status(experiment);
    assert_true(!status.recording && status.ended && status.duration_ns == 1234);
    stream_store_destroy(store);

    stream_store_destroy(stream_store_create(experiment, "killed", false, &error));
    status = experiment_status(experiment);
    assert_true(!status.recording && !status.ended);
    experiment_close(experiment);
}

TEST(a_newer_version_is_refused_by_name)
{
    assert_true(can_make((struct experiment_plan){"a.er"}));
    write_file("a.er/experiment", "hotspan experiment 7\n");
    assert_null(experiment_open("a.er", &error));
    assert_non_null(strstr(error.message, "format version 7"));
}

TEST(an_archive_key_is_never_a_path)
{
    struct archive_key key =
        experiment_archive_key(&(struct object_record){.path = "/a", .build_id = "../../x"});
    assert_int_equal(strspn(key.text, "0123456789abcdef"), strlen(key.text));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(the_default_name_is_one_above_the_highest, enter_scratch,
                                        leave_scratch),
        cmocka_unit_test_setup_teardown(force_replaces_an_experiment_and_nothing_else,
                                        enter_scratch, leave_scratch),
        cmocka_unit_test_setup_teardown(the_status_follows_the_collector, enter_scratch,
                                        leave_scratch),
        cmocka_unit_test_setup_teardown(a_newer_version_is_refused_by_name, enter_scratch,
                                        leave_scratch),
        cmocka_unit_test_setup_teardown(an_archive_key_is_never_a_path, enter_scratch,
                                        leave_scratch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
