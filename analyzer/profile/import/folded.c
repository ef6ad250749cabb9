/* Folded stacks: `root;...;leaf COUNT` on each line. */
#include "base/quantity.h"
#include "profile/import/formats.h"

#define KERNEL_SUFFIX "_[k]"
#define MAX_SAMPLES INT64_C(1000000000000)

struct folded {
    struct stream_writer *writer;
    uint32_t user_object, kernel_object;
    ARRAY(struct frame_record) frames;
    int64_t samples;
    bool has_stacks;
};

static struct frame_record frame_named(const struct folded *folded, char *name)
{
    size_t length = strlen(name);
    char *suffix = name + length - MIN(length, strlen(KERNEL_SUFFIX));
    bool in_kernel = suffix > name && strcmp(suffix, KERNEL_SUFFIX) == 0;
    if (in_kernel)
        *suffix = '\0';
    return (struct frame_record){in_kernel ? folded->kernel_object : folded->user_object, 0,
                                 *name ? name : "[unknown]"};
}

static void add_stack(struct folded *folded, char *text, int64_t count)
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
    stream_writer_sample(folded->writer,
                         &(struct sample_record){.cpu = RECORD_NO_CPU,
                                                 .samples = (uint64_t)count,
                                                 .cpu_ns = count * ASSUMED_PERIOD_NS,
                                                 .stack = stack});
}

static bool take_line(struct folded *folded, const struct import_input *input, char *line,
                      struct error *error)
{
    size_t length = strlen(line);
    while (length && !strchr(" \t", line[length - 1]))
        length--;
    int64_t count;
    if (!length || !quantity_parse_integer(line + length, 0, INT64_MAX, &count, error)) {
        if (folded->has_stacks)
            return input_refuse(input, error,
                                "a folded stack ends with a space and a whole number of samples, "
                                "not with \"%.60s\"",
                                line + length);
        return input_refuse(input, error,
                            "this is not an experiment, nor anything that can be imported: a "
                            "stream from `hotspan record -o -`, "
                            "gmon.out, folded stacks (`main;work 12`), or `perf script` text with "
                            "its comm, tid and time");
    }
    if (count > MAX_SAMPLES - folded->samples)
        return input_refuse(input, error,
                            "the counts add up to more than a trillion; scale them down");
    while (length && strchr(" \t", line[length - 1]))
        line[--length] = '\0';
    folded->samples += count;
    folded->has_stacks = true;
    if (count)
        add_stack(folded, line, count);
    return true;
}

bool folded_import(struct import_input *input, const struct import_target *target,
                   struct error *error)
{
    struct stream_header header = {.period_ns = ASSUMED_PERIOD_NS,
                                   .rank = RECORD_NO_RANK,
                                   .traits = STREAM_TIMELESS,
                                   .sampler = "folded"};
    struct folded folded = {stream_writer_create(&header, target->sink, 0)};
    folded.user_object = stream_writer_object(folded.writer, &(struct object_record){OBJECT_NAMED});
    folded.kernel_object =
        stream_writer_object(folded.writer, &(struct object_record){OBJECT_KERNEL, "[kernel]"});
    stream_writer_note(folded.writer,
                       "Folded stacks hold counts and no times; each count is shown as 1 ms.");
    bool sound = true;
    for (char *line; sound && (line = input_line(input));) {
        char *start = line + strspn(line, " \t");
        /* Samples with no frames come as a space and their count. */
        start -= start > line && !start[strspn(start, "0123456789")];
        sound = !*start || *start == '#' || take_line(&folded, input, start, error);
    }
    sound = sound && input_check(input, error) &&
            (folded.has_stacks ||
             error_set(error, "%s is empty: there is nothing to import", input->source->name));
    array_free(&folded.frames);
    return import_conclude(folded.writer, sound, 0, target, error);
}
