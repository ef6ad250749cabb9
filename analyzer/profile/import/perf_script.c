/* The text of `perf script`, with or without call graphs. */
#include "base/id_map.h"
#include "base/quantity.h"
#include "base/string_pool.h"
#include "profile/import/formats.h"
#include "profile/import/perf_line.h"

enum { SURVEYED_BYTES = 4 << 20 };

#define MAX_PERIOD_NS (60 * NS_PER_SECOND)
#define FIRST_KERNEL_ADDRESS (UINT64_C(1) << 63)

/* What must be known before the stream begins, from the start of the text. */
struct survey {
    size_t headings;
    char *event, *command;
    int64_t zero_ns;
    int64_t period_ns;
    bool counts_time; /* its periods are nanoseconds */
    bool has_callers;
    struct id_map thread_places;
    ARRAY(int64_t) last_times_ns, gaps_ns;
};

struct script {
    struct survey survey;
    struct stream_writer *writer;
    struct string_pool names;
    bool in_sample, skipping;
    struct sample_record sample;
    ARRAY(struct frame_record) frames;
    size_t frames_with_object;
    int64_t end_ns;
    uint64_t left_out;
};

static bool is_sample(const struct perf_heading *heading)
{
    return strncmp(heading->event, "PERF_RECORD_", 12) != 0;
}

static void survey_heading(struct survey *survey, const struct perf_heading *heading)
{
    if (!survey->event) {
        survey->event = memory_string(heading->event);
        survey->command = memory_string(heading->name);
        survey->zero_ns = heading->time_ns;
        survey->counts_time = heading->period && (strstr(heading->event, "cpu-clock") ||
                                                  strstr(heading->event, "task-clock"));
        survey->period_ns = survey->counts_time ? heading->period : ASSUMED_PERIOD_NS;
    }
    if (strcmp(heading->event, survey->event) != 0)
        return;
    survey->zero_ns = MIN(survey->zero_ns, heading->time_ns);
    uint32_t place = id_map_get(&survey->thread_places, (uint32_t)heading->thread.tid);
    if (place >= survey->last_times_ns.count) {
        id_map_put(&survey->thread_places, (uint32_t)heading->thread.tid,
                   (uint32_t)survey->last_times_ns.count);
        array_push(&survey->last_times_ns, heading->time_ns);
    } else if (heading->time_ns > survey->last_times_ns.items[place]) {
        array_push(&survey->gaps_ns, heading->time_ns - survey->last_times_ns.items[place]);
        survey->last_times_ns.items[place] = heading->time_ns;
    }
}

static int compare_gaps(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static struct survey survey_text(struct cursor start)
{
    struct survey survey = {0};
    char *text = memory_substring((const char *)start.next, cursor_left(&start));
    for (char *rest = text; rest;) {
        char *line = strsep(&rest, "\r\n");
        struct perf_heading heading;
        struct perf_frame frame;
        if (*line == '#')
            continue;
        if (perf_line_heading(line, &heading)) {
            survey.headings++;
            if (is_sample(&heading))
                survey_heading(&survey, &heading);
        } else if (survey.event && perf_line_frame(line, &frame)) {
            survey.has_callers = true;
        }
    }
    array_sort(&survey.gaps_ns, compare_gaps);
    if (!survey.counts_time && survey.gaps_ns.count)
        survey.period_ns = survey.gaps_ns.items[survey.gaps_ns.count / 2];
    survey.period_ns = MIN(survey.period_ns, MAX_PERIOD_NS);
    id_map_free(&survey.thread_places);
    array_free(&survey.last_times_ns);
    array_free(&survey.gaps_ns);
    free(text);
    return survey;
}

static void survey_free(struct survey *survey)
{
    free(survey->event);
    free(survey->command);
}

bool perf_script_recognises(struct cursor start)
{
    struct survey survey = survey_text(start);
    survey_free(&survey);
    return survey.headings;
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
    const char *name = frame->symbol ? string_pool_keep(&script->names, frame->symbol) : NULL;
    array_push(&script->frames,
               (struct frame_record){.address = name ? 0 : frame->address, .name = name});
    if (frame->binary)
        place_frames(script, frame->binary, frame->address);
}

static void end_sample(struct script *script)
{
    if (script->in_sample) {
        if (script->frames_with_object < script->frames.count)
            place_frames(script, "[unknown]", 0);
        script->sample.stack.frames = script->frames.items;
        script->sample.stack.depth = (uint32_t)script->frames.count;
        stream_writer_sample(script->writer, &script->sample);
    }
    script->in_sample = script->skipping = false;
    script->frames.count = script->frames_with_object = 0;
}

static void begin_sample(struct script *script, const struct perf_heading *heading)
{
    const struct survey *survey = &script->survey;
    end_sample(script);
    script->skipping = strcmp(heading->event, survey->event) != 0;
    script->left_out += script->skipping && is_sample(heading);
    if (script->skipping)
        return;
    script->in_sample = true;
    script->sample = (struct sample_record){
        .time_ns = heading->time_ns - survey->zero_ns,
        .thread = heading->thread,
        .cpu = heading->cpu,
        .samples = 1,
        .cpu_ns = survey->counts_time ? MIN(heading->period, MAX_PERIOD_NS) : survey->period_ns,
    };
    script->end_ns = MAX(script->end_ns, script->sample.time_ns + script->sample.cpu_ns);
    stream_writer_thread_name(script->writer, heading->thread, heading->name);
    struct perf_frame frame;
    if (!survey->has_callers && perf_line_frame(heading->rest, &frame))
        add_frame(script, &frame);
}

static bool take_line(struct script *script, char *line)
{
    struct perf_heading heading;
    struct perf_frame frame;
    bool indented = *line == ' ' || *line == '\t';
    if (*line == '#' || strncmp(line, "PERF_RECORD_", 12) == 0 || !*line)
        return true;
    if (perf_line_heading(line, &heading))
        begin_sample(script, &heading);
    else if (script->in_sample && perf_line_frame(line, &frame))
        add_frame(script, &frame);
    else /* A source position may follow a frame, and anything may follow another event. */
        return indented && (script->skipping || (script->in_sample && strpbrk(line, ":[")));
    return true;
}

static void add_notes(const struct script *script)
{
    const struct survey *survey = &script->survey;
    struct buffer note = {0};
    if (!survey->counts_time) {
        buffer_format(&note,
                      "The event \"%.80s\" gives no time; each sample is shown as %s, the usual "
                      "gap between a thread's samples.",
                      survey->event, quantity_duration(survey->period_ns).text);
        stream_writer_note(script->writer, buffer_text(&note));
    }
    if (script->left_out) {
        note.count = 0;
        buffer_format(&note, "%s samples of events other than \"%.80s\" are left out.",
                      quantity_count((int64_t)script->left_out).text, survey->event);
        stream_writer_note(script->writer, buffer_text(&note));
    }
    buffer_free(&note);
}

bool perf_script_import(struct import_input *input, const struct import_target *target,
                        struct error *error)
{
    struct script script = {survey_text(input_peek(input, SURVEYED_BYTES))};
    const struct survey *survey = &script.survey;
    if (!survey->event)
        return error_set(
            error, "%s has no samples in its first 4 MiB; run `perf script` without --show options",
            input->source->name);
    struct stream_header header = {.period_ns = survey->period_ns,
                                   .rank = RECORD_NO_RANK,
                                   .traits = survey->has_callers ? 0 : STREAM_FLAT,
                                   .sampler = "perf script",
                                   .command = survey->command};
    script.writer = stream_writer_create(&header, target->sink, 0);
    bool sound = true;
    for (char *line; sound && (line = input_line(input));)
        sound = take_line(&script, line) ||
                input_refuse(
                    input, error,
                    "\"%.80s\" is neither a sample nor a frame as `perf script` prints them", line);
    end_sample(&script);
    add_notes(&script);
    survey_free(&script.survey);
    string_pool_free(&script.names);
    array_free(&script.frames);
    return import_conclude(script.writer, sound && input_check(input, error), script.end_ns, target,
                           error);
}
