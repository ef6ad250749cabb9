#include "label_bench.h"

static size_t revert(struct bench *bench, struct label_undo *undo)
{
    assert_non_null(undo);
    assert_true(label_editor_revert(bench->user, undo, &bench->error));
    return label_editor_warnings(bench->user)->count;
}

/* Undoes the user's last edit, and gives the number of warnings. */
static size_t undo_last(struct bench *bench)
{
    struct label_undo *undo = label_editor_take_undo(bench->user);
    size_t warnings = revert(bench, undo);
    label_undo_destroy(undo);
    return warnings;
}

static void an_edit_hits_the_interval_that_the_user_saw(void **state)
{
    struct bench *bench = *state;
    mark(bench->script, "req start=10 stop=11 start=20 stop=21 start=30 stop=31");
    uint64_t second = id_of(bench, "req", 2);
    uint64_t third = id_of(bench, "req", 3);
    mark(bench->script, "req start=1 stop=2");
    assert_true(label_editor_adjust(bench->user, third, seconds(5), seconds(6), &bench->error));
    assert_true(label_editor_delete_interval(bench->user, second, &bench->error));
    assert_string_equal(described(bench), "req 1-2 5-6 10-11");
    assert_false(label_editor_delete_interval(bench->user, second, &bench->error));
    assert_non_null(strstr(bench->error.message, "deleted meanwhile"));
}

static void moving_an_open_start_keeps_a_stop_made_meanwhile(void **state)
{
    struct bench *bench = *state;
    struct label_time open = {LABEL_OPEN};
    mark(bench->script, "load start=5");
    uint64_t id = id_of(bench, "load", 1);
    assert_true(label_editor_adjust(bench->user, id, seconds(3), open, &bench->error));
    assert_string_equal(described(bench), "load 3-");
    assert_int_equal(mark(bench->script, "load stop=4"), 0);
    assert_true(label_editor_adjust(bench->user, id, seconds(2), open, &bench->error));
    assert_string_equal(described(bench), "load 2-4");
}

static void a_reversed_interval_spoils_its_whole_batch(void **state)
{
    struct bench *bench = *state;
    struct label_addition additions[] = {{"good", "note", seconds(1), seconds(2)},
                                         {"bad", NULL, seconds(4), seconds(3)}};
    assert_false(label_editor_add(bench->user, additions, 2, &bench->error));
    assert_int_equal(bench->error.kind, ERROR_MALFORMED);
    assert_string_equal(described(bench), "");
    assert_null(label_editor_take_undo(bench->user));
}

static void texts_and_resolution_go_and_return_with_their_intervals(void **state)
{
    struct bench *bench = *state;
    struct label_addition fine = {"req", NULL, seconds(0), seconds(1), .text = "GET /\tb"};
    struct label_addition coarse[] = {
        {"req", NULL, seconds(1), seconds(2), .text = "GET /a", .resolution_ns = NS_PER_SECOND},
        {"req", NULL, seconds(2), seconds(3), .text = "GET /\tb"},
        {"req", NULL, seconds(3), seconds(4)},
    };
    assert_true(label_editor_add(bench->script, &fine, 1, &bench->error));
    assert_true(label_editor_add(bench->user, coarse, COUNT_OF(coarse), &bench->error));
    struct label_undo *undo = label_editor_take_undo(bench->user);
    assert_true(label_editor_revert(bench->user, undo, &bench->error));
    assert_int_equal(label_set_find(labels_of(bench), "req")->resolution_ns, 0);
    assert_true(label_editor_revert(bench->user, undo, &bench->error));
    const struct label *label = label_set_find(labels_of(bench), "req");
    assert_int_equal(label->resolution_ns, NS_PER_SECOND);
    assert_string_equal(label->intervals.items[0].text, "GET /\tb");
    assert_string_equal(label->intervals.items[1].text, "GET /a");
    assert_ptr_equal(label->intervals.items[2].text, label->intervals.items[0].text);
    assert_null(label->intervals.items[3].text);
    label_undo_destroy(undo);
}

static void toggle_starts_then_stops(void **state)
{
    struct bench *bench = *state;
    bool started;
    assert_true(label_editor_toggle(bench->user, "spike", &started, &bench->error));
    assert_true(started);
    assert_int_equal(labels_of(bench)->items[0].intervals.items[0].stop_ns, LABEL_OPEN);
    assert_true(label_editor_toggle(bench->user, "SPIKE", &started, &bench->error));
    assert_false(started);
    assert_int_equal(labels_of(bench)->items[0].intervals.count, 1);
    assert_int_not_equal(labels_of(bench)->items[0].intervals.items[0].stop_ns, LABEL_OPEN);
}

static void undo_keeps_what_others_added_to_a_new_label(void **state)
{
    struct bench *bench = *state;
    mark(bench->user, "load start=1 stop=2 #mine");
    mark(bench->script, "load start=3 stop=4 #theirs");
    struct label_undo *undo = label_editor_take_undo(bench->user);
    assert_int_equal(revert(bench, undo), 0);
    assert_string_equal(described(bench), "load 3-4 #theirs");
    assert_int_equal(revert(bench, undo), 0);
    assert_string_equal(described(bench), "load 1-2 3-4 #mine theirs");
    label_undo_destroy(undo);
}

static void undoing_a_deletion_merges_and_redo_spares_the_newcomers(void **state)
{
    struct bench *bench = *state;
    mark(bench->script, "req start=1 stop=2 #old");
    mark(bench->script, "other #x");
    assert_true(label_editor_delete(bench->user, "req", &bench->error));
    mark(bench->script, "req start=3 stop=4");
    struct label_undo *undo = label_editor_take_undo(bench->user);
    revert(bench, undo);
    assert_string_equal(described(bench), "req 1-2 3-4 #old; other #x");
    revert(bench, undo);
    assert_string_equal(described(bench), "req 3-4; other #x");
    label_undo_destroy(undo);
}

static void undo_follows_a_label_that_another_renamed(void **state)
{
    struct bench *bench = *state;
    mark(bench->script, "old start=1 stop=2");
    assert_true(label_editor_delete_interval(bench->user, id_of(bench, "old", 1), &bench->error));
    assert_true(label_editor_rename(bench->script, "old", "new", &bench->error));
    assert_int_equal(undo_last(bench), 0);
    assert_string_equal(described(bench), "new 1-2");
}

static void undo_leaves_an_interval_that_another_moved_since(void **state)
{
    struct bench *bench = *state;
    mark(bench->script, "load start=1 stop=2");
    uint64_t id = id_of(bench, "load", 1);
    assert_true(label_editor_adjust(bench->user, id, seconds(3), seconds(4), &bench->error));
    assert_true(label_editor_adjust(bench->script, id, seconds(5), seconds(6), &bench->error));
    assert_int_equal(undo_last(bench), 1);
    assert_string_equal(described(bench), "load 5-6");
}

static void undo_does_not_reopen_beside_a_newer_start(void **state)
{
    struct bench *bench = *state;
    mark(bench->script, "load start=1");
    mark(bench->user, "load stop=2");
    mark(bench->script, "load start=3");
    assert_int_equal(undo_last(bench), 1);
    assert_int_equal(mark(bench->script, "load stop=4"), 0);
    assert_string_equal(described(bench), "load 1-2 3-4");
}

static void undo_does_not_take_a_name_that_is_in_use_again(void **state)
{
    struct bench *bench = *state;
    mark(bench->script, "a start=1 stop=2");
    assert_true(label_editor_rename(bench->user, "a", "b", &bench->error));
    mark(bench->script, "a start=3 stop=4");
    assert_int_equal(undo_last(bench), 1);
    assert_string_equal(described(bench), "b 1-2; a 3-4");
}

static void undo_finds_a_label_whose_name_another_had_for_a_while(void **state)
{
    struct bench *bench = *state;
    struct label_undo *undos[4];
    mark(bench->script, "c start=1 stop=2");
    mark(bench->script, "b start=3 stop=4");
    assert_true(label_editor_delete_interval(bench->user, id_of(bench, "c", 1), &bench->error));
    undos[3] = label_editor_take_undo(bench->user);
    assert_true(label_editor_rename(bench->user, "c", "a", &bench->error));
    undos[2] = label_editor_take_undo(bench->user);
    assert_true(label_editor_delete(bench->user, "a", &bench->error));
    undos[1] = label_editor_take_undo(bench->user);
    assert_true(label_editor_rename(bench->user, "b", "a", &bench->error));
    undos[0] = label_editor_take_undo(bench->user);
    for (size_t i = 0; i < COUNT_OF(undos); i++) {
        revert(bench, undos[i]);
        label_undo_destroy(undos[i]);
    }
    assert_string_equal(described(bench), "c 1-2; b 3-4");
}

static void undoing_a_new_comment_keeps_one_added_since(void **state)
{
    struct bench *bench = *state;
    mark(bench->script, "load #first");
    assert_true(label_editor_set_comment(bench->user, "load", "second", &bench->error));
    mark(bench->script, "load #third");
    assert_string_equal(described(bench), "load #second third");
    undo_last(bench);
    assert_string_equal(described(bench), "load #first third");
}

static void undo_does_nothing_to_a_journal_that_was_replaced(void **state)
{
    struct bench *bench = *state;
    mark(bench->user, "load start=1 stop=2");
    assert_string_equal(described(bench), "load 1-2");
    unlinkat(bench->experiment.folder_fd, "labels", 0);
    mark(bench->script, "next start=3 stop=4 #longer");
    assert_int_equal(undo_last(bench), 1);
    assert_string_equal(described(bench), "next 3-4 #longer");
}

static void the_generation_changes_only_with_the_journal(void **state)
{
    struct bench *bench = *state;
    uint64_t empty = labels_of(bench)->generation;
    mark(bench->script, "load start=1");
    uint64_t started = labels_of(bench)->generation;
    assert_int_not_equal(started, empty);
    assert_int_equal(labels_of(bench)->generation, started);
    mark(bench->script, "load stop=2");
    assert_int_not_equal(labels_of(bench)->generation, started);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BENCH_TEST(an_edit_hits_the_interval_that_the_user_saw),
        BENCH_TEST(moving_an_open_start_keeps_a_stop_made_meanwhile),
        BENCH_TEST(a_reversed_interval_spoils_its_whole_batch),
        BENCH_TEST(texts_and_resolution_go_and_return_with_their_intervals),
        BENCH_TEST(toggle_starts_then_stops),
        BENCH_TEST(undo_keeps_what_others_added_to_a_new_label),
        BENCH_TEST(undoing_a_deletion_merges_and_redo_spares_the_newcomers),
        BENCH_TEST(undo_follows_a_label_that_another_renamed),
        BENCH_TEST(undo_leaves_an_interval_that_another_moved_since),
        BENCH_TEST(undo_does_not_reopen_beside_a_newer_start),
        BENCH_TEST(undo_does_not_take_a_name_that_is_in_use_again),
        BENCH_TEST(undo_finds_a_label_whose_name_another_had_for_a_while),
        BENCH_TEST(undoing_a_new_comment_keeps_one_added_since),
        BENCH_TEST(undo_does_nothing_to_a_journal_that_was_replaced),
        BENCH_TEST(the_generation_changes_only_with_the_journal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
