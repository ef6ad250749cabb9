/* Folded stacks: `root;...;leaf COUNT` on each line, or `root;...;leaf BEFORE AFTER` on all. */
#include <math.h>

#include "profile/import/formats.h"

#define KERNEL_SUFFIX "_[k]"
#define DIGITS "0123456789"

enum { SURVEYED_BYTES = 4 << 20, MOST_SAMPLES_IN_ONE = 1000 };

struct folded {
    struct stream_writer *writer;
    uint32_t user_object, kernel_object;
    ARRAY(struct frame_record) frames;
    struct import_names names;
    bool has_two_counts;
    enum metric before;
    int64_t
        samples_in_one; /* how many samples a count of 1 is: more than one if there are fractions */
    double sum;
    bool has_stacks;
};

static struct frame_record frame_named(struct folded *folded, char *name)
{
    size_t length = strlen(name);
    char *suffix = name + length - MIN(length, strlen(KERNEL_SUFFIX));
    bool in_kernel = suffix > name && strcmp(suffix, KERNEL_SUFFIX) == 0;
    if (in_kernel)
        *suffix = '\0';
    return (struct frame_record){in_kernel ? folded->kernel_object : folded->user_object, 0,
                                 *name ? import_name(&folded->names, name) : "[unknown]"};
}

static struct stack_record stack_named(struct folded *folded, char *text)
{
    struct stack_record stack = {0};
    folded->frames.count = 0;
    for (char *separator = text + strlen(text);
         folded->frames.count < RECORD_MAX_DEPTH &&
         (separator = memrchr(text, ';', (size_t)(separator - text)));) {
        *separator = '\0';
        array_push(&folded->frames, frame_named(folded, separator + 1));
    }
    if (folded->frames.count == RECORD_MAX_DEPTH || strcmp(text, "[truncated]") == 0)
        stack.root = ROOT_TRUNCATED;
    else
        array_push(&folded->frames, frame_named(folded, text));
    stack.frames = folded->frames.items;
    stack.depth = (uint32_t)folded->frames.count;
    return stack;
}

static void add_count(struct folded *folded, struct stack_record stack, enum metric metric,
                      double count)
{
    int64_t samples = llround(count * (double)folded->samples_in_one);
    int64_t ns =
        (int64_t)count * ASSUMED_PERIOD_NS + llround((count - floor(count)) * ASSUMED_PERIOD_NS);
    if (ns)
        stream_writer_sample(folded->writer, &(struct sample_record){.cpu = RECORD_NO_CPU,
                                                                     .samples = (uint64_t)samples,
                                                                     .cpu_ns = ns,
                                                                     .stack = stack,
                                                                     .metric = metric,
                                                                     .value = ns});
}

/* Cuts the number that ends the line off it, with the blanks before that. If there is none, the
 * line stays whole. */
static bool cut_count(char *line, double *count)
{
    char *number = line + strlen(line);
    while (number > line && !strchr(" \t", number[-1]))
        number--;
    char *end;
    *count = strtod(number, &end);
    if (number == line || !strspn(number, DIGITS ".") || number[strspn(number, DIGITS ".eE+-")] ||
        *end)
        return false;
    while (number > line && strchr(" \t", number[-1]))
        number--;
    *number = '\0';
    return true;
}

/* Where the line's stack begins; NULL for a blank line or a comment. */
static char *stack_text(char *line)
{
    char *start = line + strspn(line, " \t");
    if (!*start || *start == '#')
        return NULL;
    /* Samples with no frames come as a space and their count. */
    return start - (start > line && !start[strspn(start, DIGITS ". \t")]);
}

static void note_fraction(struct folded *folded, double count)
{
    while (folded->samples_in_one < MOST_SAMPLES_IN_ONE &&
           fabs(remainder(count * (double)folded->samples_in_one, 1)) > 1e-6)
        folded->samples_in_one *= 10;
}

/* A name may end in a number too, so there are two counts only if every line has them. */
static void survey(struct folded *folded, struct cursor start)
{
    char *text = memory_substring((const char *)start.next, cursor_left(&start));
    folded->samples_in_one = 1;
    folded->has_two_counts = true;
    for (char *rest = text; rest;) {
        char *line = strsep(&rest, "\n");
        for (size_t length = strlen(line); length && strchr(" \t", line[length - 1]);)
            line[--length] = '\0';
        double count;
        if (!(line = stack_text(line)) || !cut_count(line, &count))
            continue;
        note_fraction(folded, count);
        folded->has_two_counts = folded->has_two_counts && cut_count(line, &count);
        if (folded->has_two_counts)
            note_fraction(folded, count);
    }
    free(text);
}

static bool refuse_line(const struct folded *folded, const struct import_input *input,
                        const char *line, struct error *error)
{
    const char *space = strrchr(line, ' ');
    if (!folded->has_stacks)
        return input_refuse(input, error,
                            "this is not an experiment, nor anything that can be imported: a "
                            "stream from `hotspan record -o -`, "
                            "gmon.out, folded stacks (`main;work 12`), a pprof profile, perf.data "
                            "or the text of `perf script`");
    return input_refuse(input, error, "a folded stack ends with a space and %s, not with \"%.60s\"",
                        folded->has_two_counts ? "two counts, as those before it do" : "a count",
                        space ? space + 1 : line);
}

static bool take_line(struct folded *folded, const struct import_input *input, char *line,
                      struct error *error)
{
    double count, earlier = 0;
    if (!cut_count(line, &count) || (folded->has_two_counts && !cut_count(line, &earlier)))
        return refuse_line(folded, input, line, error);
    folded->sum += (count + earlier) * (double)folded->samples_in_one;
    if (folded->sum > IMPORT_MAX_SAMPLES)
        return input_refuse(input, error,
                            "the counts add up to more than a trillion; scale them down");
    folded->has_stacks = true;
    struct stack_record stack = stack_named(folded, line);
    add_count(folded, stack, METRIC_CPU, count);
    add_count(folded, stack, folded->before, earlier);
    return true;
}

static void begin_stream(struct folded *folded, const struct import_target *target)
{
    struct stream_header header = {.period_ns = ASSUMED_PERIOD_NS / folded->samples_in_one,
                                   .rank = RECORD_NO_RANK,
                                   .traits = STREAM_TIMELESS,
                                   .sampler = "folded"};
    struct stream_writer *writer = folded->writer = stream_writer_create(&header, target->sink, 0);
    folded->user_object = stream_writer_object(writer, &(struct object_record){OBJECT_NAMED});
    folded->kernel_object =
        stream_writer_object(writer, &(struct object_record){OBJECT_KERNEL, "[kernel]"});
    stream_writer_note(writer,
                       "Folded stacks hold counts and no times; each count is shown as 1 ms.");
    if (!folded->has_two_counts)
        return;
    folded->before =
        stream_writer_metric(writer, &(struct metric_record){METRIC_NAME_BEFORE, "nanoseconds"});
    stream_writer_note(writer, "Each stack has two counts, and CPU time is the second; `--metric "
                               "before` shows the first, and the diff view compares them.");
}

bool folded_import(struct import_input *input, const struct import_target *target,
                   struct error *error)
{
    struct folded folded = {0};
    survey(&folded, input_peek(input, SURVEYED_BYTES));
    begin_stream(&folded, target);
    bool sound = true;
    for (char *line; sound && (line = input_line(input));)
        sound = !(line = stack_text(line)) || take_line(&folded, input, line, error);
    sound = sound && input_check(input, error) &&
            (folded.has_stacks ||
             error_set(error, "%s is empty: there is nothing to import", input->source->name));
    array_free(&folded.frames);
    import_names_free(&folded.names);
    return import_conclude(folded.writer, sound, 0, target, error);
}
