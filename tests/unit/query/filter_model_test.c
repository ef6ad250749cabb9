/* Random filters over random experiments, held to a model that asks about each millisecond of each
 * thread in turn. */
#include "unit/testing.h"

#include <stdio.h>

#include "base/clock.h"
#include "experiment/labels/label_editor.h"
#include "query/selection.h"
#include "tools/synthetic_profile.h"

enum { THREADS = 3, TICKS = 200, INTERVALS = 6, FUNCTIONS = 3 };

struct tick {
    bool running, timed;
    unsigned outer, inner, cpu;
};

struct world {
    uint64_t seed;
    struct tick ticks[THREADS][TICKS];
    struct {
        int start, stop, tid;
    } intervals[INTERVALS]; /* by start, and of different lengths */
    struct profile *profile;
};

struct truth {
    bool at[THREADS][TICKS];
};

static int tid_of(int thread)
{
    return 100 + thread;
}

static void describe_thread(struct world *world, int thread, struct buffer *text)
{
    buffer_format(text, "thread 100/%d w%d\n", tid_of(thread), thread);
    bool timed = false;
    for (int at = 0; at < TICKS; at++) {
        if (at == 1 || (at == TICKS - 1 ? timed : !random_below(&world->seed, 6)))
            buffer_add_text(text, (timed = !timed) ? "begin job\n" : "end job\n");
        struct tick *tick = &world->ticks[thread][at];
        tick->timed = timed;
        tick->running = random_below(&world->seed, 3);
        tick->outer = random_below(&world->seed, FUNCTIONS);
        tick->inner = random_below(&world->seed, FUNCTIONS);
        tick->cpu = random_below(&world->seed, 2);
        buffer_format(text, "%s 1ms f%u;f%u", tick->running ? "run" : "block", tick->outer,
                      tick->inner);
        buffer_format(text, tick->running ? " cpu=%u\n" : "\n", tick->cpu);
    }
}

static void add_labels(struct world *world)
{
    struct label_addition additions[INTERVALS];
    for (int i = 0; i < INTERVALS; i++) {
        int start = i * 30 + (int)random_below(&world->seed, 30);
        int stop = start + INTERVALS * (int)random_below(&world->seed, 9) + i + 1;
        int tid = random_below(&world->seed, 3) ? 0 : tid_of(i % THREADS);
        world->intervals[i].start = start;
        world->intervals[i].stop = stop;
        world->intervals[i].tid = tid;
        additions[i] =
            (struct label_addition){"req", NULL, {start * NS_PER_MS}, {stop * NS_PER_MS}, 0, tid};
    }
    struct error error;
    struct label_editor *editor = label_editor_create(world->profile->experiment, false);
    assert_true(label_editor_add(editor, additions, INTERVALS, &error));
    label_editor_destroy(editor);
    assert_true(profile_refresh_labels(world->profile, &error));
}

static void build(struct world *world)
{
    struct buffer text = {0};
    buffer_add_text(&text, "stream traits=states segment=70ms\n");
    for (int thread = 0; thread < THREADS; thread++)
        describe_thread(world, thread, &text);
    world->profile = synthetic_profile_open(buffer_text(&text));
    buffer_free(&text);
    add_labels(world);
}

enum term { ALL_REQ, NUMBERED, LONGER, SLOWEST, JOB, TIME, STACK, LEAF, THREAD, TID, CPU, TERMS };

static bool is_picked(const struct world *world, enum term term, int number, int i)
{
    int length = world->intervals[i].stop - world->intervals[i].start;
    int slower = 0;
    for (int j = 0; j < INTERVALS; j++)
        slower += world->intervals[j].stop - world->intervals[j].start > length;
    return term == ALL_REQ || (term == NUMBERED && i >= number && i <= number + 1) ||
           (term == LONGER && length > 10 * number) || (term == SLOWEST && slower <= number);
}

static bool holds(const struct world *world, enum term term, int number, int thread, int at)
{
    const struct tick *tick = &world->ticks[thread][at];
    bool labelled = false;
    for (int i = 0; i < INTERVALS; i++)
        labelled |= is_picked(world, term, number, i) && at >= world->intervals[i].start &&
                    at < world->intervals[i].stop &&
                    (!world->intervals[i].tid || world->intervals[i].tid == tid_of(thread));
    const bool answers[TERMS] = {
        [JOB] = tick->timed,
        [TIME] = at >= 50 * number && at < 50 * number + 75,
        [STACK] = (int)tick->outer == number || (int)tick->inner == number,
        [LEAF] = (int)tick->inner == number,
        [THREAD] = thread == number,
        [TID] = thread >= number,
        [CPU] = tick->running && (int)tick->cpu == number,
    };
    return labelled || answers[term];
}

static void write_term(enum term term, int n, struct buffer *text)
{
    char texts[TERMS][40] = {[ALL_REQ] = "REQ", [JOB] = "timer:job"};
    snprintf(texts[NUMBERED], sizeof *texts, "req[%d..%d]", n + 1, n + 2);
    snprintf(texts[LONGER], sizeof *texts, "req[>%dms]", 10 * n);
    snprintf(texts[SLOWEST], sizeof *texts, "req[slowest %d]", n + 1);
    snprintf(texts[TIME], sizeof *texts, "time in %dms..0.%03d", 50 * n, 50 * n + 75);
    snprintf(texts[STACK], sizeof *texts, "stack ~ \"%d$\"", n);
    snprintf(texts[LEAF], sizeof *texts, "leaf~f%d", n);
    snprintf(texts[THREAD], sizeof *texts, "thread ~ 'w[%d]'", n);
    snprintf(texts[TID], sizeof *texts, "tid >= %d", tid_of(n));
    snprintf(texts[CPU], sizeof *texts, "cpu==%d", n);
    buffer_add_text(text, texts[term]);
}

static struct truth invent_filter(struct world *world, int depth, struct buffer *text)
{
    enum { TERM, NOT, AND, OR } shape = depth ? random_below(&world->seed, 4) : TERM;
    enum term term = random_below(&world->seed, TERMS);
    int number = (int)random_below(&world->seed, 3);
    struct truth left = {0};
    struct truth right = {0};
    if (shape == TERM) {
        write_term(term, number, text);
    } else {
        buffer_add_text(text, shape == NOT ? "!(" : "(");
        left = invent_filter(world, depth - 1, text);
        if (shape != NOT) {
            buffer_add_text(text, shape == AND ? " && " : "||");
            right = invent_filter(world, depth - 1, text);
        }
        buffer_add_text(text, ")");
    }
    for (int thread = 0; thread < THREADS; thread++) {
        for (int at = 0; at < TICKS; at++) {
            bool a = left.at[thread][at];
            bool b = right.at[thread][at];
            const bool outcomes[] = {holds(world, term, number, thread, at), !a, a && b, a || b};
            left.at[thread][at] = outcomes[shape];
        }
    }
    return left;
}

static void check_filter(const struct world *world, const char *filter, const struct truth *truth)
{
    const struct profile *profile = world->profile;
    struct error error;
    struct selection *selection = selection_create(profile, filter, &error);
    if (!selection)
        fail_msg("%s: %s", filter, error.message);
    for (size_t i = 0; i < profile->samples.count; i++) {
        int thread = profile->threads.items[profile->samples.thread[i]].id.tid - tid_of(0);
        if (selection_keeps(selection, i) !=
            truth->at[thread][profile->samples.time_ns[i] / NS_PER_MS])
            fail_msg("%s: wrong for sample %zu", filter, i);
    }
    struct interval_set times = {0};
    selection_times(selection, &times);
    int64_t ticks[2] = {0};
    for (int thread = 0; thread < THREADS; thread++) {
        for (int at = 0; at < TICKS; at++) {
            ticks[world->ticks[thread][at].running] += truth->at[thread][at];
            assert_true(!truth->at[thread][at] ||
                        interval_set_overlap_ns(&times, at * NS_PER_MS, at * NS_PER_MS + 1));
        }
    }
    int64_t wait_ns = 0;
    for (size_t stack = 0; stack < profile->stacks.count; stack++)
        wait_ns += selection_wait_ns(selection)[stack];
    assert_int_equal(selection->cpu.count, ticks[true]);
    assert_int_equal(wait_ns, ticks[false] * NS_PER_MS);
    interval_set_free(&times);
    selection_destroy(selection);
}

TEST(filters_keep_what_the_model_keeps)
{
    for (uint64_t seed = 1; seed <= 8; seed++) {
        struct world world = {.seed = seed};
        build(&world);
        for (int round = 0; round < 150; round++) {
            struct buffer text = {0};
            struct truth truth = invent_filter(&world, round % 5, &text);
            check_filter(&world, buffer_text(&text), &truth);
            buffer_free(&text);
        }
        synthetic_profile_close(world.profile);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(filters_keep_what_the_model_keeps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
