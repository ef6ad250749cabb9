#include "profile/import/perf_survey.h"

#include "base/id_map.h"
#include "profile/import/formats.h"

enum { MODE_USER = 1, MODE_KERNEL = 2 };

struct surveyed_sample {
    int64_t period;
    int64_t gap_ns; /* since its thread's last sample of that event on that CPU, or 0 */
    int64_t time_ns;
    uint32_t event;
};

struct surveyed_samples {
    ARRAY_OF(struct surveyed_sample);
    struct id_map latest; /* by thread, CPU and event */
    size_t without_period;
};

static bool is_clock(const char *base)
{
    return strcmp(base, "cpu-clock") == 0 || strcmp(base, "task-clock") == 0;
}

/* An event that is not printed is taken for perf's default. */
static bool is_cycles(const char *base)
{
    return !*base || strcmp(base, "cycles") == 0 || strcmp(base, "cpu-cycles") == 0 ||
           strcmp(base, "ref-cycles") == 0;
}

bool perf_survey_is_cpu_time(const struct surveyed_event *event)
{
    return event->gives_cpu_time && (is_clock(event->parts.base) || !*event->parts.base);
}

static unsigned modes_of(const struct surveyed_event *event)
{
    unsigned modes = (strchr(event->parts.modifiers, 'u') ? MODE_USER : 0) |
                     (strchr(event->parts.modifiers, 'k') ? MODE_KERNEL : 0);
    return modes ? modes : MODE_USER | MODE_KERNEL;
}

/* Events that differ in their modifiers alone keep them, so that nothing is counted twice. */
static void name_event(const struct perf_survey *survey, struct surveyed_event *event)
{
    bool has_namesake = false;
    array_each (other, &survey->events)
        has_namesake |= strcmp(other->parts.base, event->parts.base) == 0 &&
                        strcmp(other->parts.modifiers, event->parts.modifiers) != 0;
    bool keeps_modifiers = has_namesake && *event->parts.modifiers;
    free(event->name);
    event->name =
        memory_format("%s%s%s", *event->parts.base ? event->parts.base : "events",
                      keeps_modifiers ? ":" : "", keeps_modifiers ? event->parts.modifiers : "");
    event->unit =
        is_clock(event->parts.base) && survey->layout.has_periods ? "nanoseconds" : "count";
}

uint32_t perf_survey_event(struct perf_survey *survey, const char *printed)
{
    uint32_t id = string_pool_add(&survey->event_names, printed);
    if (id < survey->events.count)
        return id;
    struct surveyed_event added = {perf_line_event_name(printed)};
    array_each (other, &survey->events)
        added.gives_cpu_time |= other->gives_cpu_time &&
                                strcmp(other->parts.base, added.parts.base) == 0 &&
                                strcmp(other->parts.modifiers, added.parts.modifiers) == 0;
    name_event(survey, &added);
    array_push(&survey->events, added);
    return id;
}

static void add_sample(struct perf_survey *survey, struct surveyed_samples *samples,
                       const struct perf_heading *heading)
{
    if (!survey->command) {
        survey->command = memory_string(heading->name);
        survey->zero_ns = heading->time_ns;
    }
    survey->zero_ns = MIN(survey->zero_ns, heading->time_ns);
    struct surveyed_sample sample = {heading->period, 0, heading->time_ns,
                                     perf_survey_event(survey, heading->event)};
    uint64_t key =
        id_map_key((uint32_t)heading->thread.tid, (uint32_t)heading->cpu << 16 | sample.event);
    uint32_t earlier = id_map_get(&samples->latest, key);
    if (earlier != NO_ID)
        sample.gap_ns = MAX(sample.time_ns - samples->items[earlier].time_ns, 0);
    id_map_put(&samples->latest, key, (uint32_t)samples->count);
    samples->without_period += !heading->period;
    array_push(samples, sample);
}

static void read_text(struct perf_survey *survey, struct cursor start,
                      struct surveyed_samples *samples)
{
    char *text = memory_substring((const char *)start.next, cursor_left(&start));
    for (char *rest = text; rest && survey->events.count <= RECORD_MAX_METRICS;) {
        char *line = strsep(&rest, "\n");
        struct perf_heading heading;
        struct perf_frame frame;
        if (*line == '#')
            continue;
        if (perf_line_heading(line, survey->layout, &heading)) {
            survey->headings++;
            if (perf_survey_is_sample(&heading))
                add_sample(survey, samples, &heading);
        } else if (perf_line_frame(line, &frame)) {
            survey->has_callers = true;
            survey->frames_have_tabs |= *line == '\t';
        }
    }
    free(text);
}

/* Every kind of core counts, but no mode twice. */
static void choose_cpu_events(struct perf_survey *survey, bool (*is_wanted)(const char *base))
{
    unsigned modes = 0;
    array_each (event, &survey->events) {
        if (!is_wanted(event->parts.base) ||
            (survey->timed_by && strcmp(survey->timed_by, event->parts.base) != 0) ||
            modes & modes_of(event))
            continue;
        survey->timed_by = event->parts.base;
        modes |= modes_of(event);
        array_each (alike, &survey->events)
            alike->gives_cpu_time |= strcmp(alike->name, event->name) == 0;
    }
}

static double ns_per_count(const struct surveyed_sample *sample)
{
    return (double)sample->gap_ns / (double)sample->period;
}

static int compare_rates(const void *a, const void *b)
{
    return COMPARE(ns_per_count(a), ns_per_count(b));
}

/* A gap in which the thread slept, or its CPU was idle, is too long for its period. So the rate is
 * taken from among the faster ones: that below which a quarter of all that was counted lies. */
static void find_rate(struct perf_survey *survey, struct surveyed_samples *samples)
{
    double sum = 0, count = 0, gapped_sum = 0;
    size_t gapped = 0;
    array_each (sample, samples) {
        if (!survey->events.items[sample->event].gives_cpu_time)
            continue;
        survey->times_are_exact |= sample->period && is_clock(survey->timed_by);
        sample->period = MAX(sample->period, 1);
        sum += (double)sample->period;
        count++;
        if (sample->gap_ns) {
            gapped_sum += (double)sample->period;
            samples->items[gapped++] = *sample;
        }
    }
    samples->count = gapped;
    array_sort(samples, compare_rates);
    survey->ns_per_count = ASSUMED_PERIOD_NS * count / sum;
    double below = 0;
    for (size_t i = 0; i < samples->count && below < gapped_sum / 4; i++) {
        survey->ns_per_count = ns_per_count(&samples->items[i]);
        below += (double)samples->items[i].period;
    }
    if (survey->times_are_exact)
        survey->ns_per_count = 1;
    survey->period_ns = (int64_t)MIN(MAX(survey->ns_per_count * sum / count + 0.5, 1), 60e9);
}

static struct perf_survey survey_as(struct cursor start, struct perf_layout layout)
{
    struct perf_survey survey = {layout};
    struct surveyed_samples samples = {0};
    read_text(&survey, start, &samples);
    /* Under `-F ip,sym`, only blank lines part the samples. */
    if (!survey.headings && survey.frames_have_tabs)
        add_sample(&survey, &samples, &(struct perf_heading){.name = "", .event = ""});
    survey.layout.has_periods = layout.anchor == ANCHOR_TIME
                                    ? samples.without_period < samples.count
                                    : layout.has_periods && !samples.without_period;
    array_each (event, &survey.events)
        name_event(&survey, event);
    choose_cpu_events(&survey, is_clock);
    if (!survey.timed_by)
        choose_cpu_events(&survey, is_cycles);
    if (survey.timed_by)
        find_rate(&survey, &samples);
    id_map_free(&samples.latest);
    array_free(&samples);
    return survey;
}

struct perf_survey perf_survey_of(struct cursor start)
{
    static const struct perf_layout layouts[] = {{ANCHOR_TIME},
                                                 {ANCHOR_EVENT, true},
                                                 {ANCHOR_EVENT},
                                                 {ANCHOR_LINE_END, true},
                                                 {ANCHOR_LINE_END}};
    for (size_t i = 0;; i++) {
        struct perf_survey survey = survey_as(start, layouts[i]);
        bool fits = survey.headings && (survey.layout.has_periods || !layouts[i].has_periods);
        if (fits || i + 1 == COUNT_OF(layouts))
            return survey;
        perf_survey_free(&survey);
    }
}

void perf_survey_free(struct perf_survey *survey)
{
    array_each (event, &survey->events) {
        free(event->parts.base);
        free(event->parts.modifiers);
        free(event->name);
    }
    array_free(&survey->events);
    string_pool_free(&survey->event_names);
    free(survey->command);
}
