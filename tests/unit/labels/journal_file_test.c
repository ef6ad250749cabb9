#include "label_bench.h"

#include "base/file.h"
#include "experiment/labels/journal_record.h"

static struct buffer read_file(const struct bench *bench, const char *name)
{
    struct buffer bytes = {0};
    assert_true(file_read(bench->experiment.folder_fd, name, SIZE_MAX / 2, &bytes));
    return bytes;
}

static void write_file(const struct bench *bench, const char *name, int flags, const char *bytes,
                       size_t length)
{
    int fd = openat(bench->experiment.folder_fd, name, O_WRONLY | O_CREAT | flags, 0666);
    assert_true(fd >= 0 && file_write_all(fd, bytes, length));
    close(fd);
}

static void append_record(const struct bench *bench, const char *steps)
{
    struct buffer record = {0};
    buffer_add_text(&record, steps);
    journal_record_finish(&record);
    write_file(bench, EXPERIMENT_LABELS, O_APPEND, record.items, record.count);
    buffer_free(&record);
}

static void restart_reader(struct bench *bench)
{
    label_reader_destroy(bench->reader);
    bench->reader = label_reader_create(&bench->experiment);
}

/* Experiments in the field hold such lines: this text must never change. */
static void a_stored_journal_keeps_its_meaning(void **state)
{
    static const char journal[] =
        "label load\tcomment caf\\xc3\\xa9\\x09\\x5c\tstart 1000000000\td82f9e598aab5147\n"
        "label LOAD\tstop 2000000000\tstart 5000000000 a key\tb531c53c2b6c4141\n"
        "label load\tstop 6000000000 a k\t!\n"
        "label load\tinterval 3000000000 4000000000 7 8\tc25b77cfae8b7940\n"
        "remove 184\t35f77521ba1f47b9\n"
        "label load\trestore 184\tadjust 184 3000000000 9000000000\t27234ba59eab43da\n"
        "label load\trename steady\t311fee36289f0a0f\n"
        "label gone\tdelete\t721f27ece42df6b1\n";
    struct bench *bench = *state;
    write_file(bench, EXPERIMENT_LABELS, O_TRUNC, journal, strlen(journal));
    assert_string_equal(described(bench), "steady 1-2 3-9 5- #caf\u00e9\t\\");
    assert_int_equal(labels_of(bench)->items[0].intervals.items[1].tid, 8);
    assert_int_equal(label_reader_damaged(bench->reader), 0);
}

static void a_record_torn_at_any_byte_does_no_harm(void **state)
{
    struct bench *bench = *state;
    mark(bench->script, "load start=1");
    struct buffer before = read_file(bench, EXPERIMENT_LABELS);
    mark(bench->script, "load stop=2 #torn");
    struct buffer whole = read_file(bench, EXPERIMENT_LABELS);
    for (size_t length = before.count; length < whole.count; length++) {
        write_file(bench, EXPERIMENT_LABELS, O_TRUNC, whole.items, length);
        assert_string_equal(described(bench), "load 1-");
        assert_int_equal(mark(bench->script, "load stop=3"), 0);
        assert_string_equal(described(bench), "load 1-3");
        assert_int_equal(label_reader_damaged(bench->reader), 0);
    }
    buffer_free(&before);
    buffer_free(&whole);
}

static void damage_to_any_byte_loses_only_its_record(void **state)
{
    struct bench *bench = *state;
    mark(bench->script, "a start=1 stop=2");
    mark(bench->script, "b start=3 stop=4");
    struct buffer bytes = read_file(bench, EXPERIMENT_LABELS);
    for (size_t at = 0; bytes.items[at] != '\n'; at++) {
        bytes.items[at] ^= 1;
        write_file(bench, EXPERIMENT_LABELS, O_TRUNC, bytes.items, bytes.count);
        bytes.items[at] ^= 1;
        restart_reader(bench);
        assert_string_equal(described(bench), "b 3-4");
        assert_int_equal(label_reader_damaged(bench->reader), 1);
    }
    buffer_free(&bytes);
}

static void unknown_and_impossible_steps_are_passed_over(void **state)
{
    struct bench *bench = *state;
    append_record(bench, "colour load red");
    append_record(bench, "label load\tcolour red\tinterval 1000000000 2000000000 0 0 more");
    append_record(bench, "start 5\tlabel bad name\tstart 6\tdelete");
    append_record(bench, "label load\tinterval 9 8 0 0\tstart -1\tstart 99999999999999999999\t"
                         "comment \\x00\tcomment \\x4\tremove 3\tadjust 4 1 2\trestore 5");
    assert_string_equal(described(bench), "load 1-2");
    assert_int_equal(label_reader_damaged(bench->reader), 0);
}

static void records_after_a_hole_are_read(void **state)
{
    struct bench *bench = *state;
    mark(bench->script, "a start=1 stop=2");
    int fd = openat(bench->experiment.folder_fd, EXPERIMENT_LABELS, O_WRONLY);
    assert_int_equal(ftruncate(fd, 3 << 20), 0);
    close(fd);
    mark(bench->script, "a start=3 stop=4 start=5 stop=6");
    assert_true(label_editor_delete_interval(bench->user, id_of(bench, "a", 2), &bench->error));
    assert_string_equal(described(bench), "a 1-2 5-6");
}

static void warnings_stay_right_whatever_happens_to_the_index(void **state)
{
    struct bench *bench = *state;
    mark(bench->script, "load start=1");
    struct buffer outdated = read_file(bench, "labels.index");
    mark(bench->script, "load stop=2");
    write_file(bench, "labels.index", O_TRUNC, outdated.items, outdated.count);
    assert_int_equal(mark(bench->script, "load start=3"), 0);

    for (size_t kept = 0; kept < outdated.count; kept += 16) {
        struct buffer index = read_file(bench, "labels.index");
        array_resize(&index, outdated.count * 2);
        memset(index.items + kept, kept % 32 ? 0xff : 0, index.count - kept);
        write_file(bench, "labels.index", O_TRUNC, index.items, kept % 48 ? index.count : kept);
        buffer_free(&index);
        assert_int_equal(mark(bench->script, "load start=4"), 1);
    }
    assert_string_equal(described(bench), "load 1-2 3-");
    buffer_free(&outdated);
}

static void the_index_follows_thousands_of_keys(void **state)
{
    enum { KEYS = 2000 };
    struct bench *bench = *state;
    const char *const rounds[] = {"start=1", "start=2", "stop=3", "stop=4"};
    for (size_t round = 0; round < COUNT_OF(rounds); round++) {
        for (int key = 0; key < KEYS; key++) {
            char line[64];
            snprintf(line, sizeof line, "req %s key=%d", rounds[round], key);
            assert_int_equal(mark(bench->script, line), round % 2);
        }
    }
    assert_int_equal(labels_of(bench)->items[0].intervals.count, KEYS);
}

static long long bytes_read_so_far(void)
{
    struct buffer text = {0};
    bool known = file_read(AT_FDCWD, "/proc/self/io", 4096, &text);
    long long count = known ? strtoll(buffer_text(&text) + strlen("rchar:"), NULL, 10) : -1;
    buffer_free(&text);
    return count;
}

static void marking_and_following_do_not_read_the_journal_again(void **state)
{
    enum { COUNT = 20000 };
    struct bench *bench = *state;
    if (bytes_read_so_far() < 0)
        skip();
    struct label_addition *additions = memory_zeroed(COUNT, sizeof *additions);
    for (int i = 0; i < COUNT; i++)
        additions[i] = (struct label_addition){"req", NULL, seconds(i), seconds(i + 1)};
    assert_true(label_editor_add(bench->script, additions, COUNT, &bench->error));
    free(additions);
    labels_of(bench);

    long long before = bytes_read_so_far();
    assert_int_equal(mark(bench->script, "req stop=1 start=2"), 1);
    assert_int_equal(labels_of(bench)->items[0].intervals.count, COUNT + 1);
    assert_in_range(bytes_read_so_far() - before, 1, COUNT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BENCH_TEST(a_stored_journal_keeps_its_meaning),
        BENCH_TEST(a_record_torn_at_any_byte_does_no_harm),
        BENCH_TEST(damage_to_any_byte_loses_only_its_record),
        BENCH_TEST(unknown_and_impossible_steps_are_passed_over),
        BENCH_TEST(records_after_a_hole_are_read),
        BENCH_TEST(warnings_stay_right_whatever_happens_to_the_index),
        BENCH_TEST(the_index_follows_thousands_of_keys),
        BENCH_TEST(marking_and_following_do_not_read_the_journal_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
