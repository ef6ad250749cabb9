#include "tools/synthesizer.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/quantity.h"
#include "experiment/stream_store.h"
#include "tools/synthesizer/verbs.h"

static const struct clock_anchor fixed_zero = {1000 * NS_PER_SECOND, 1767225600 * NS_PER_SECOND};

struct line_texts {
    ARRAY_OF(char *);
};

struct synthesizer {
    struct experiment *experiment; /* or NULL, and then `fd` takes the streams */
    int fd;
    struct clock_anchor zero;
    struct synthetic_stream *stream;
    struct stream_store *store;
    unsigned stream_count;
    /* Lines wait here until every `repeat` among them is done. */
    struct line_texts waiting;
    int open_repeats;
    struct error error;
};

struct synthesizer *synthesizer_create_on_descriptor(int fd)
{
    return memory_copy(&(struct synthesizer){.fd = fd, .zero = fixed_zero},
                       sizeof(struct synthesizer));
}

struct synthesizer *synthesizer_create(const char *path, bool live, struct error *error)
{
    struct synthesizer *synthesizer = synthesizer_create_on_descriptor(-1);
    struct experiment_plan plan = {.path = path, .force = true};
    if (live)
        synthesizer->zero = clock_anchor_now();
    synthesizer->experiment = experiment_create(&plan, error);
    if (synthesizer->experiment &&
        experiment_publish(synthesizer->experiment, &plan, &synthesizer->zero, error))
        return synthesizer;
    synthesizer_destroy(synthesizer);
    return NULL;
}

static void drop_stream(struct synthesizer *synthesizer)
{
    synthetic_stream_destroy(synthesizer->stream);
    if (synthesizer->store)
        stream_store_destroy(synthesizer->store);
    synthesizer->stream = NULL;
    synthesizer->store = NULL;
}

static void drop_waiting_lines(struct synthesizer *synthesizer)
{
    array_each (text, &synthesizer->waiting)
        free(*text);
    array_free(&synthesizer->waiting);
}

void synthesizer_destroy(struct synthesizer *synthesizer)
{
    if (!synthesizer)
        return;
    drop_stream(synthesizer);
    drop_waiting_lines(synthesizer);
    if (synthesizer->experiment)
        experiment_close(synthesizer->experiment);
    free(synthesizer);
}

enum { ENDING_UNFINISHED = ENDING_CUT_SHORT + 1 };

static bool finish_stream(struct synthesizer *synthesizer, int ending, struct error *error)
{
    struct synthetic_stream *stream = synthesizer->stream;
    if (!stream)
        return true;
    int64_t end_ns = stream->zero_ns + stream->reached_ns;
    synthetic_stream_close_states(stream);
    bool written = synthetic_stream_flush(stream, error);
    if (written && ending != ENDING_UNFINISHED) {
        written = stream_writer_finish(stream->writer, end_ns, ending, error);
        if (synthesizer->store)
            stream_store_finish(synthesizer->store, end_ns - synthesizer->zero.monotonic_ns);
    }
    drop_stream(synthesizer);
    return written;
}

static bool parse_traits(const char *list, uint32_t *traits, struct error *error)
{
    static const char *const names[] = {"timeless", "flat",     "states", "estimated",     "kernel",
                                        "rolling",  "attached", "no_cpu", "sampled_waits", NULL};
    while (*list) {
        char *name = memory_substring(list, strcspn(list, ","));
        int bit = line_choice(name, names, error);
        list += strlen(name) + (list[strlen(name)] == ',');
        free(name);
        if (bit < 0)
            return false;
        *traits |= 1U << bit;
    }
    *traits |= *traits & STREAM_STATES_ESTIMATED ? STREAM_STATES : 0;
    return true;
}

static bool begin_stream(struct synthesizer *synthesizer, struct line *line, struct error *error)
{
    struct stream_header header = {
        .zero = synthesizer->zero,
        .period_ns = NS_PER_MS,
        .sampler = line_setting(line, "sampler", "perf"),
        .host = line_setting(line, "host", "testhost"),
        .command = line_setting(line, "command", "./app"),
    };
    int64_t rank = RECORD_NO_RANK, segment_ns = 0, offset_ns = 0;
    if (!line_integer(line, "rank", 0, INT32_MAX, &rank, error) ||
        !line_duration(line, "period", &header.period_ns, error) ||
        !line_duration(line, "segment", &segment_ns, error) ||
        !line_duration(line, "offset", &offset_ns, error) ||
        !parse_traits(line_setting(line, "traits", ""), &header.traits, error) ||
        !finish_stream(synthesizer, ENDING_COMPLETE, error))
        return false;
    if (header.period_ns <= 0)
        return error_malformed(error, "the period must be above zero");
    header.rank = (int32_t)rank;
    header.zero.monotonic_ns += offset_ns;
    header.zero.wall_ns += offset_ns;

    struct stream_sink sink = stream_sink_on_descriptor(&synthesizer->fd);
    if (synthesizer->experiment) {
        char name[32];
        snprintf(name, sizeof name, "synthetic-%04u", synthesizer->stream_count);
        synthesizer->store = stream_store_create(synthesizer->experiment, name,
                                                 header.traits & STREAM_ROLLING, error);
        if (!synthesizer->store)
            return false;
        sink = stream_store_sink(synthesizer->store);
    }
    synthesizer->stream = synthetic_stream_create(&header, sink, segment_ns);
    synthesizer->stream->experiment = synthesizer->experiment;
    synthesizer->stream_count++;
    return true;
}

static bool apply_finish(struct synthesizer *synthesizer, const struct line *line,
                         struct error *error)
{
    static const char *const endings[] = {"complete", "cut_short", "unfinished", NULL};
    int ending = ENDING_COMPLETE;
    for (size_t i = 1; i < line->words.count; i++) {
        const char *word = line->words.items[i];
        if (*word >= 'a')
            ending = line_choice(word, endings, error);
        else if (!quantity_parse_duration(word, &synthesizer->stream->reached_ns, error))
            return false;
    }
    return ending >= 0 && finish_stream(synthesizer, ending, error);
}

static bool apply_words(struct synthesizer *synthesizer, struct line *line, struct error *error)
{
    const char *verb = line_word(line, 0);
    if (!verb)
        return true;
    if (strcmp(verb, "stream") == 0)
        return begin_stream(synthesizer, line, error);
    if (!synthesizer->stream && !begin_stream(synthesizer, &(struct line){0}, error))
        return false;
    if (strcmp(verb, "finish") == 0)
        return apply_finish(synthesizer, line, error);
    return verbs_apply(synthesizer->stream, line, error);
}

static bool apply_line(struct synthesizer *synthesizer, const char *text, struct error *error)
{
    struct line line;
    bool applied = line_split(&line, text, error) && apply_words(synthesizer, &line, error) &&
                   line_check_settings(&line, error);
    line_free(&line);
    return applied || error_context(error, "in \"%s\"", text);
}

/* 1 for `repeat`, -1 for `done`, otherwise 0. */
static int nesting_change(const char *text)
{
    size_t length = strcspn(text, " \t\r");
    return (length == 6 && strncmp(text, "repeat", length) == 0) -
           (length == 4 && strncmp(text, "done", length) == 0);
}

static bool apply_lines(struct synthesizer *synthesizer, char **next, char **end,
                        struct error *error)
{
    for (; next < end; next++) {
        if (nesting_change(*next) <= 0) {
            if (!apply_line(synthesizer, *next, error))
                return false;
            continue;
        }
        long count = strtol(*next + strlen("repeat"), NULL, 10);
        char **body = next + 1;
        for (int depth = 1; depth > 0;)
            depth += nesting_change(*++next);
        while (count-- > 0)
            if (!apply_lines(synthesizer, body, next, error))
                return false;
    }
    return true;
}

static void take_line(struct synthesizer *synthesizer, const char *text)
{
    struct line_texts *waiting = &synthesizer->waiting;
    text += strspn(text, " \t");
    array_push(waiting, memory_string(text));
    synthesizer->open_repeats += nesting_change(text);
    if (synthesizer->open_repeats > 0)
        return;
    apply_lines(synthesizer, waiting->items, waiting->items + waiting->count, &synthesizer->error);
    drop_waiting_lines(synthesizer);
}

void synthesizer_add(struct synthesizer *synthesizer, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        abort();
    for (char *rest = text; rest && !synthesizer->error.kind;)
        take_line(synthesizer, strsep(&rest, "\n"));
    free(text);
}

bool synthesizer_check(const struct synthesizer *synthesizer, struct error *error)
{
    if (synthesizer->error.kind)
        *error = synthesizer->error;
    return !synthesizer->error.kind;
}

bool synthesizer_finish(struct synthesizer *synthesizer, struct error *error)
{
    if (!synthesizer_check(synthesizer, error))
        return false;
    if (synthesizer->open_repeats)
        return error_malformed(error, "a repeat has no done");
    if (!synthesizer->stream_count && !begin_stream(synthesizer, &(struct line){0}, error))
        return false;
    return finish_stream(synthesizer, ENDING_COMPLETE, error);
}

bool synthesize_experiment(const char *path, const char *description, struct error *error)
{
    struct synthesizer *synthesizer = synthesizer_create(path, false, error);
    if (!synthesizer)
        return false;
    synthesizer_add(synthesizer, "%s", description);
    bool written = synthesizer_finish(synthesizer, error);
    synthesizer_destroy(synthesizer);
    return written;
}
