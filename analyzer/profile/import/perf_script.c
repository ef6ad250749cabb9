/* The text of `perf script`, with or without call graphs. */
#include <ctype.h>

#include "base/quantity.h"
#include "profile/import/formats.h"
#include "profile/import/perf_survey.h"

enum { SURVEYED_BYTES = 4 << 20 };

#define FIRST_KERNEL_ADDRESS (UINT64_C(1) << 63)

struct script {
    struct perf_survey survey;
    struct stream_writer *writer;
    ARRAY(enum metric) metrics; /* by event; METRIC_CPU for one that is nothing else */
    struct import_names names;
    bool in_sample, in_other_record;
    struct sample_record sample;
    bool gives_cpu_time;
    struct buffer rest_of_heading;
    ARRAY(struct frame_record) frames;
    size_t frames_with_object;
    int64_t end_ns;
    int64_t sum; /* of all values */
};

static bool all_lines_end_in_digits(struct cursor text)
{
    bool in_comment = false;
    for (uint8_t last = '\n'; cursor_left(&text);) {
        uint8_t byte = cursor_u8(&text);
        in_comment |= last == '\n' && byte == '#';
        if (byte == '\n' && last != '\n' && !in_comment && !isdigit(last))
            return false;
        in_comment &= byte != '\n';
        last = byte == ' ' || byte == '\t' ? last : byte;
    }
    return true;
}

/* Without times, a heading could also be a folded stack. */
bool perf_script_recognises(struct cursor start)
{
    struct perf_survey survey = perf_survey_of(start);
    bool recognised = survey.layout.anchor == ANCHOR_TIME ||
                      ((survey.layout.anchor == ANCHOR_EVENT || survey.frames_have_tabs) &&
                       !all_lines_end_in_digits(start));
    perf_survey_free(&survey);
    return recognised;
}

/* perf names the binary only on the last of the frames that are inlined at one address. */
static void place_frames(struct script *script, const char *binary, uint64_t address)
{
    bool in_kernel = address >= FIRST_KERNEL_ADDRESS && strcmp(binary, "[vsyscall]") != 0;
    struct object_record object = {in_kernel ? OBJECT_KERNEL : OBJECT_NAMED,
                                   in_kernel ? "[kernel]" : binary};
    uint32_t id = stream_writer_object(script->writer, &object);
    while (script->frames_with_object < script->frames.count)
        script->frames.items[script->frames_with_object++].object = id;
}

static void add_frame(struct script *script, const struct perf_frame *frame)
{
    /* An address of all ones is how perf says that it could unwind no further. */
    if (frame->address == UINT64_MAX || script->frames.count == RECORD_MAX_DEPTH) {
        script->sample.stack.root = ROOT_TRUNCATED;
        return;
    }
    const char *name = frame->symbol ? import_name(&script->names, frame->symbol) : NULL;
    array_push(&script->frames,
               (struct frame_record){.address = name ? 0 : frame->address, .name = name});
    if (frame->binary)
        place_frames(script, frame->binary, frame->address);
}

/* Unless a call graph follows the heading, its frame is in the heading itself. */
static void add_inline_frame(struct script *script)
{
    struct perf_frame frame;
    if (!script->frames.count &&
        perf_line_inline_frame(buffer_text(&script->rest_of_heading), &frame))
        add_frame(script, &frame);
    script->rest_of_heading.count = 0;
}

static void end_sample(struct script *script)
{
    if (script->in_sample) {
        struct sample_record *sample = &script->sample;
        add_inline_frame(script);
        if (script->frames_with_object < script->frames.count)
            place_frames(script, "[unknown]", 0);
        sample->stack.frames = script->frames.items;
        sample->stack.depth = (uint32_t)script->frames.count;
        if (sample->metric != METRIC_CPU)
            stream_writer_sample(script->writer, sample);
        sample->metric = METRIC_CPU;
        if (script->gives_cpu_time)
            stream_writer_sample(script->writer, sample);
    }
    script->in_sample = script->in_other_record = false;
    script->frames.count = script->frames_with_object = 0;
}

static bool add_metrics(struct script *script, const struct import_input *input,
                        struct error *error)
{
    if (script->survey.events.count > RECORD_MAX_METRICS)
        return input_refuse(input, error, "there are more than 1,024 events; record fewer");
    while (script->metrics.count < script->survey.events.count) {
        const struct surveyed_event *event = &script->survey.events.items[script->metrics.count];
        enum metric metric =
            perf_survey_is_cpu_time(event)
                ? METRIC_CPU
                : stream_writer_metric(script->writer,
                                       &(struct metric_record){event->name, event->unit});
        array_push(&script->metrics, metric);
    }
    return true;
}

static bool begin_sample(struct script *script, const struct perf_heading *heading,
                         const struct import_input *input, struct error *error)
{
    struct perf_survey *survey = &script->survey;
    uint32_t event = perf_survey_event(survey, heading->event);
    if (!add_metrics(script, input, error))
        return false;
    script->gives_cpu_time = survey->events.items[event].gives_cpu_time;
    int64_t value = MAX(heading->period, 1);
    double cpu_ns = script->gives_cpu_time ? (double)value * survey->ns_per_count + 0.5 : 0;
    if ((double)script->sum + (double)value + cpu_ns > IMPORT_MAX_SUM)
        return input_refuse(input, error, "the periods add up to more than 10^18");
    script->sum += value + (int64_t)cpu_ns;
    script->in_sample = true;
    script->sample = (struct sample_record){
        .time_ns = heading->time_ns - survey->zero_ns,
        .thread = heading->thread,
        .cpu = heading->cpu,
        .samples = 1,
        .cpu_ns = (int64_t)cpu_ns,
        .metric = script->metrics.items[event],
        .value = value,
    };
    if (survey->layout.anchor == ANCHOR_TIME)
        script->end_ns =
            MAX(script->end_ns, script->sample.time_ns + MAX(script->sample.cpu_ns, 1));
    stream_writer_thread_name(script->writer, heading->thread, heading->name);
    script->rest_of_heading.count = 0;
    buffer_add_text(&script->rest_of_heading, heading->rest);
    return true;
}

static bool take_heading(struct script *script, const struct perf_heading *heading,
                         const struct import_input *input, struct error *error)
{
    end_sample(script);
    if (perf_survey_is_sample(heading))
        return begin_sample(script, heading, input, error);
    script->in_other_record = true;
    int64_t lost;
    if (strcmp(heading->event, "PERF_RECORD_LOST") == 0 &&
        strncmp(heading->rest, "lost ", 5) == 0 &&
        quantity_parse_integer(heading->rest + 5, 0, UINT32_MAX, &lost, &(struct error){0}))
        stream_writer_count(script->writer, COUNTER_LOST_SAMPLES, (uint64_t)lost);
    return true;
}

static void take_source(struct script *script, char *line)
{
    const char *file;
    uint32_t number;
    if (!perf_line_source(line, &file, &number))
        return;
    add_inline_frame(script);
    if (script->frames.count && array_last(&script->frames)->name &&
        !array_last(&script->frames)->file) {
        array_last(&script->frames)->file = string_pool_keep(&script->names.kept, file);
        array_last(&script->frames)->line = number;
    }
}

static bool take_line(struct script *script, char *line, const struct import_input *input,
                      struct error *error)
{
    const struct perf_survey *survey = &script->survey;
    bool has_no_headings = !survey->headings;
    struct perf_heading heading = {
        .name = "", .cpu = RECORD_NO_CPU, .event = "", .rest = line + strlen(line)};
    struct perf_frame frame;
    if (!*line && has_no_headings)
        end_sample(script);
    /* -F +srccode prints the source after a bar. */
    if (!*line || *line == '#' || *line == '|' || strncmp(line, "PERF_RECORD_", 12) == 0)
        return true;
    if (!has_no_headings && perf_line_heading(line, survey->layout, &heading))
        return take_heading(script, &heading, input, error);
    if (has_no_headings && !script->in_sample && !begin_sample(script, &heading, input, error))
        return false;
    if (script->in_sample && (*line == '\t' || !survey->frames_have_tabs) &&
        perf_line_frame(line, &frame)) {
        add_frame(script, &frame);
        return true;
    }
    /* Any other field may follow a sample on a line of its own. */
    if (!isblank((unsigned char)*line) || !(script->in_sample || script->in_other_record))
        return input_refuse(
            input, error, "\"%.80s\" is neither a sample nor a frame as `perf script` prints them",
            line);
    if (script->in_sample)
        take_source(script, line);
    return true;
}

static void add_notes(const struct script *script)
{
    const struct perf_survey *survey = &script->survey;
    char *note = NULL;
    if (!survey->layout.has_periods && survey->timed_by)
        note = memory_format("The text has no periods, so each sample is shown as %s; add -F "
                             "+period to `perf script`.",
                             quantity_duration(survey->period_ns).text);
    else if (survey->timed_by && !survey->times_are_exact)
        note = memory_format(
            "CPU time is worked out from %s, at %.3g a nanosecond; the shares are exact.",
            *survey->timed_by ? survey->timed_by : "periods", 1 / survey->ns_per_count);
    if (note)
        stream_writer_note(script->writer, note);
    free(note);
}

bool perf_script_import(struct import_input *input, const struct import_target *target,
                        struct error *error)
{
    struct script script = {perf_survey_of(input_peek(input, SURVEYED_BYTES))};
    const struct perf_survey *survey = &script.survey;
    if (!survey->events.count) {
        perf_survey_free(&script.survey);
        return input_check(input, error) &&
               error_set(error, "%s has no samples%s", input->source->name,
                         input->ended
                             ? ""
                             : " in its first 4 MiB; run `perf script` without --show options");
    }
    struct stream_header header = {
        .period_ns = survey->period_ns,
        .rank = RECORD_NO_RANK,
        .traits = (survey->has_callers ? 0 : STREAM_FLAT) |
                  (survey->layout.anchor == ANCHOR_TIME ? 0 : STREAM_TIMELESS) |
                  (survey->timed_by ? 0 : STREAM_NO_CPU_TIME),
        .sampler = "perf script",
        .command = survey->command,
    };
    script.writer = stream_writer_create(&header, target->sink, 0);
    bool sound = true;
    for (char *line; sound && (line = input_line(input));)
        sound = take_line(&script, line, input, error);
    end_sample(&script);
    add_notes(&script);
    perf_survey_free(&script.survey);
    import_names_free(&script.names);
    array_free(&script.metrics);
    array_free(&script.frames);
    buffer_free(&script.rest_of_heading);
    return import_conclude(script.writer, sound && input_check(input, error), script.end_ns, target,
                           error);
}
