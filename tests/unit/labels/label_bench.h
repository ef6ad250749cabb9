/* A scratch experiment with a reader and two writers: the user's editor and a script's. */
#pragma once

#include <fcntl.h>
#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/folder.h"
#include "experiment/labels/label_editor.h"
#include "experiment/labels/label_reader.h"

struct bench {
    struct experiment experiment;
    struct label_reader *reader;
    struct label_editor *user;
    struct label_editor *script;
    struct error error;
    struct buffer text;
};

static inline int bench_open(void **state)
{
    struct bench *bench = *state = memory_zeroed(1, sizeof *bench);
    bench->experiment.path = memory_string("/tmp/hotspan-labels-XXXXXX");
    assert_non_null(mkdtemp(bench->experiment.path));
    bench->experiment.folder_fd = open(bench->experiment.path, O_RDONLY | O_DIRECTORY);
    bench->experiment.zero = clock_anchor_now();
    bench->reader = label_reader_create(&bench->experiment);
    bench->user = label_editor_create(&bench->experiment, true);
    bench->script = label_editor_create(&bench->experiment, false);
    return 0;
}

static inline int bench_close(void **state)
{
    struct bench *bench = *state;
    label_reader_destroy(bench->reader);
    label_editor_destroy(bench->user);
    label_editor_destroy(bench->script);
    close(bench->experiment.folder_fd);
    folder_remove(AT_FDCWD, bench->experiment.path);
    free(bench->experiment.path);
    buffer_free(&bench->text);
    free(bench);
    return 0;
}

#define BENCH_TEST(test) cmocka_unit_test_setup_teardown(test, bench_open, bench_close)

static inline struct label_time seconds(int count)
{
    return (struct label_time){count * NS_PER_SECOND};
}

/* Stores a command written as `NAME start=1 stop=2 key=K #COMMENT`. */
static inline bool try_mark(struct label_editor *editor, const char *line, struct error *error)
{
    char *words = memory_string(line);
    char *rest = words;
    struct label_command command = {.name = strsep(&rest, " ")};
    bool done = true;
    for (char *word; done && (word = strsep(&rest, " "));) {
        if (*word == '#')
            array_push(&command.comments, word + 1);
        else if (strncmp(word, "key=", 4) == 0)
            command.key = word + 4;
        else
            done = label_command_add_marker(&command, word, error);
    }
    done = done && label_editor_mark(editor, &command, error);
    label_command_free(&command);
    free(words);
    return done;
}

/* The same, giving the number of warnings. */
static inline size_t mark(struct label_editor *editor, const char *line)
{
    struct error error;
    if (!try_mark(editor, line, &error))
        fail_msg("%s: %s", line, error.message);
    return label_editor_warnings(editor)->count;
}

/* `load 1-2 3- #comment`, in whole seconds. */
static inline void describe_label(struct buffer *text, const struct label *label)
{
    buffer_format(text, "%s%s", text->count ? "; " : "", label->name);
    array_each (interval, &label->intervals) {
        buffer_format(text, " %" PRId64 "-", interval->start_ns / NS_PER_SECOND);
        if (interval->stop_ns != LABEL_OPEN)
            buffer_format(text, "%" PRId64, interval->stop_ns / NS_PER_SECOND);
    }
    if (*label->comment)
        buffer_format(text, " #%s", label->comment);
}

static inline const struct label_set *labels_of(struct bench *bench)
{
    assert_true(label_reader_refresh(bench->reader, &bench->error));
    return label_reader_labels(bench->reader);
}

static inline const char *described(struct bench *bench)
{
    const struct label_set *labels = labels_of(bench);
    bench->text.count = 0;
    array_each (label, labels)
        describe_label(&bench->text, label);
    return buffer_text(&bench->text);
}

/* Of `name[number]` as the reader shows it now. */
static inline uint64_t id_of(struct bench *bench, const char *name, size_t number)
{
    return label_set_find(labels_of(bench), name)->intervals.items[number - 1].id;
}
