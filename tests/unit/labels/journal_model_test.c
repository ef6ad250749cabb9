/* Seeded random edits, checked after each against a naive model that undoes by copying itself. */
#include "label_bench.h"

#include <strings.h>

enum { SEEDS = 60, EDITS = 150, OPEN = -1, WHOLE = -1 };

static const char *const names[] = {"a", "A", "b", "B", "c"};
static const char *const distinct_names[] = {"a", "b", "c"};

struct naive_interval {
    int start, stop, key;
};

struct naive_label {
    const char *name; /* NULL for a free place */
    char comment[EDITS * 4];
    struct naive_interval intervals[EDITS * 3]; /* in order of entry */
    int count;
};

struct naive {
    struct naive_label labels[COUNT_OF(distinct_names)];
};

struct step_back {
    struct label_undo *undo;
    struct naive state;
};

struct history {
    ARRAY_OF(struct step_back);
};

struct trial {
    struct bench *bench;
    unsigned seed;
    struct naive naive;
    struct history undos, redos;
};

static int below(struct trial *trial, int bound)
{
    return rand_r(&trial->seed) % bound;
}

static struct naive_label *find(struct trial *trial, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(trial->naive.labels); i++)
        if (trial->naive.labels[i].name && strcasecmp(trial->naive.labels[i].name, name) == 0)
            return &trial->naive.labels[i];
    return NULL;
}

static struct naive_label *find_or_make(struct trial *trial, const char *name)
{
    struct naive_label *label = find(trial, name);
    if (label)
        return label;
    for (label = trial->naive.labels; label->name;)
        label++;
    *label = (struct naive_label){name};
    return label;
}

/* The place of the interval that is `rank` from the first by start time, ties by entry. */
static int place_of_rank(const struct naive_label *label, int rank)
{
    for (int i = 0;; i++) {
        int earlier = 0;
        for (int j = 0; j < label->count; j++)
            earlier += label->intervals[j].start < label->intervals[i].start ||
                       (label->intervals[j].start == label->intervals[i].start && j < i);
        if (earlier == rank)
            return i;
    }
}

/* Returns whether the marker counts. */
static bool naive_mark(struct naive_label *label, bool stops, int time, int key)
{
    struct naive_interval *open = NULL;
    for (int i = 0; i < label->count; i++)
        if (label->intervals[i].stop == OPEN && label->intervals[i].key == key)
            open = &label->intervals[i];
    if (!stops && !open)
        label->intervals[label->count++] = (struct naive_interval){time, OPEN, key};
    else if (stops && open && time >= open->start)
        open->stop = time;
    else
        return false;
    return true;
}

static void edit_markers(struct trial *trial, struct label_editor *editor, const char *name)
{
    struct naive_label *label = find_or_make(trial, name);
    struct buffer line = {0};
    int key = below(trial, 3);
    size_t ignored = 0;
    buffer_format(&line, "%s key=%.*s", name, key, "kk");
    for (int left = 1 + below(trial, 3); left; left--) {
        bool stops = below(trial, 2);
        int time = below(trial, 20);
        buffer_format(&line, " %s=%d", stops ? "stop" : "start", time);
        ignored += !naive_mark(label, stops, time, key);
    }
    if (!below(trial, 4)) {
        size_t used = strlen(label->comment);
        int word = below(trial, 100);
        buffer_format(&line, " #%d", word);
        snprintf(label->comment + used, sizeof label->comment - used, "%s%d", used ? " " : "",
                 word);
    }
    assert_int_equal(mark(editor, buffer_text(&line)), ignored);
    buffer_free(&line);
}

static void edit_interval(struct trial *trial, struct label_editor *editor, const char *name)
{
    struct error *error = &trial->bench->error;
    struct naive_label *label = find_or_make(trial, name);
    int start = below(trial, 20);
    int stop = start + below(trial, 5);
    int choice = label->count ? below(trial, 3) : 0;
    if (!choice) {
        struct label_addition addition = {name, NULL, seconds(start), seconds(stop)};
        assert_true(label_editor_add(editor, &addition, 1, error));
        label->intervals[label->count++] = (struct naive_interval){start, stop, WHOLE};
        return;
    }
    int rank = below(trial, label->count);
    int place = place_of_rank(label, rank);
    uint64_t id = id_of(trial->bench, name, (size_t)rank + 1);
    if (choice == 1) {
        assert_true(label_editor_adjust(editor, id, seconds(start), seconds(stop), error));
        label->intervals[place] = (struct naive_interval){start, stop, WHOLE};
        return;
    }
    assert_true(label_editor_delete_interval(editor, id, error));
    for (label->count--; place < label->count; place++)
        label->intervals[place] = label->intervals[place + 1];
}

static void edit_label(struct trial *trial, struct label_editor *editor, const char *name)
{
    struct error *error = &trial->bench->error;
    struct naive_label *label = find(trial, name);
    int choice = below(trial, 3);
    if (choice == 0) {
        assert_int_equal(label_editor_delete(editor, name, error), label != NULL);
        if (label)
            label->name = NULL;
    } else if (choice == 1) {
        const char *comment = below(trial, 2) ? "new" : "";
        assert_int_equal(label_editor_set_comment(editor, name, comment, error), label != NULL);
        if (label)
            snprintf(label->comment, sizeof label->comment, "%s", comment);
    } else {
        const char *new_name = names[below(trial, COUNT_OF(names))];
        bool possible = label && (!find(trial, new_name) || find(trial, new_name) == label);
        assert_int_equal(label_editor_rename(editor, name, new_name, error), possible);
        if (possible)
            label->name = new_name;
    }
}

static void forget(struct history *history)
{
    array_each (step, history)
        label_undo_destroy(step->undo);
    array_free(history);
}

static void edit(struct trial *trial)
{
    struct step_back back = {.state = trial->naive};
    bool by_user = below(trial, 6);
    struct label_editor *editor = by_user ? trial->bench->user : trial->bench->script;
    const char *name = names[below(trial, COUNT_OF(names))];
    int choice = below(trial, 10);
    (choice < 5 ? edit_markers : choice < 8 ? edit_interval : edit_label)(trial, editor, name);
    forget(&trial->redos);
    /* A copy of the model cannot say what undo should do around another writer's edit. */
    if (!by_user)
        forget(&trial->undos);
    else if ((back.undo = label_editor_take_undo(editor)))
        array_push(&trial->undos, back);
}

static void revert(struct trial *trial, struct history *from, struct history *to)
{
    if (!from->count)
        return;
    struct step_back *step = &from->items[--from->count];
    assert_true(label_editor_revert(trial->bench->user, step->undo, &trial->bench->error));
    assert_int_equal(label_editor_warnings(trial->bench->user)->count, 0);
    array_push(to, (struct step_back){step->undo, trial->naive});
    trial->naive = step->state;
}

static void check_label(const struct naive_label *expected, const struct label *label)
{
    assert_string_equal(label->name, expected->name);
    assert_string_equal(label->comment, expected->comment);
    assert_int_equal(label->intervals.count, expected->count);
    for (int rank = 0; rank < expected->count; rank++) {
        struct naive_interval interval = expected->intervals[place_of_rank(expected, rank)];
        assert_int_equal(label->intervals.items[rank].start_ns, seconds(interval.start).ns);
        assert_int_equal(label->intervals.items[rank].stop_ns,
                         interval.stop == OPEN ? LABEL_OPEN : seconds(interval.stop).ns);
    }
}

static void check(struct trial *trial, struct label_reader *reader)
{
    assert_true(label_reader_refresh(reader, &trial->bench->error));
    for (size_t i = 0; i < COUNT_OF(distinct_names); i++) {
        const struct naive_label *expected = find(trial, distinct_names[i]);
        const struct label *label = label_set_find(label_reader_labels(reader), distinct_names[i]);
        assert_int_equal(label != NULL, expected != NULL);
        if (label && expected)
            check_label(expected, label);
    }
}

static void run_trial(struct trial *trial)
{
    struct label_reader *occasional = label_reader_create(&trial->bench->experiment);
    for (int i = 0; i < EDITS; i++) {
        edit(trial);
        for (int left = below(trial, 4) ? 0 : below(trial, 12); left; left--) {
            check(trial, trial->bench->reader);
            bool undoing = below(trial, 2);
            revert(trial, undoing ? &trial->undos : &trial->redos,
                   undoing ? &trial->redos : &trial->undos);
        }
        check(trial, trial->bench->reader);
        if (!below(trial, 10))
            check(trial, occasional);
    }
    label_reader_destroy(occasional);
    struct label_reader *fresh = label_reader_create(&trial->bench->experiment);
    check(trial, fresh);
    label_reader_destroy(fresh);
}

static void random_edits_agree_with_a_naive_model(void **state)
{
    for (unsigned seed = 1; seed <= SEEDS; seed++) {
        bench_open(state);
        struct trial trial = {*state, seed};
        run_trial(&trial);
        forget(&trial.undos);
        forget(&trial.redos);
        bench_close(state);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_edits_agree_with_a_naive_model)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
