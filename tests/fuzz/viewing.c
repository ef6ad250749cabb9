#include "fuzz/viewing.h"

#include <jansson.h>

#include "experiment/labels/journal_record.h"
#include "fuzz/harness.h"
#include "output/export/export.h"
#include "output/report.h"
#include "tools/synthesizer.h"

struct capture {
    FILE *out;
    char *text;
    size_t length;
};

static void capture_begin(struct capture *capture)
{
    capture->out = open_memstream(&capture->text, &capture->length);
    REQUIRE(capture->out);
}

/* Whatever the input held, the output cannot drive a terminal, and JSON is well formed. */
static void capture_check(struct capture *capture, bool is_json)
{
    REQUIRE(fclose(capture->out) == 0);
    REQUIRE(!memchr(capture->text, '\033', capture->length));
    if (is_json) {
        json_t *parsed = json_loadb(capture->text, capture->length, JSON_DECODE_INT_AS_REAL, NULL);
        REQUIRE(parsed);
        json_decref(parsed);
    }
    free(capture->text);
}

static unsigned choose(unsigned *choices, unsigned count)
{
    unsigned choice = *choices % count;
    *choices /= count;
    return choice;
}

static void print(const struct report *report, enum view_format format)
{
    struct capture capture;
    capture_begin(&capture);
    if (format == FORMAT_JSON)
        report_print_json(report, capture.out);
    else if (format == FORMAT_CSV)
        report_print_csv(report, capture.out);
    else
        report_print_text(report, (struct text_style){.width = 80, .most_rows = 40}, capture.out);
    capture_check(&capture, format == FORMAT_JSON);
}

static const char *choose_label(const struct profile *profile, unsigned choice)
{
    if (profile->labels->count)
        return profile->labels->items[choice % profile->labels->count].name;
    return profile->timers.count ? profile->timers.items[choice % profile->timers.count].record.name
                                 : NULL;
}

static struct view_request choose_request(const struct profile *profile, const struct view *view,
                                          unsigned choices)
{
    struct view_request request = {.base = "time in ..0.01"};
    request.format = choose(&choices, 3);
    request.metric = choose(&choices, (unsigned)profile->metrics.count);
    request.by = choose(&choices, 4);
    request.per = choose(&choices, 4);
    request.inverted = choose(&choices, 2);
    request.slow = choose(&choices, 2) ? "slowest 30%" : NULL;
    if (view->options & VIEW_LABEL && choose(&choices, 4) != 3)
        request.label = choose_label(profile, choices);
    if (profile->functions.count)
        request.function = profile->functions.items[~choices % profile->functions.count].name;
    return request;
}

void viewing_show(const struct selection *selection, const char *view_name, unsigned choices)
{
    struct error error = {0};
    const struct view *view = view_find(view_name, &error);
    REQUIRE(view);
    struct view_request request = choose_request(selection->profile, view, choices);
    struct table table = {0};
    if (!view_build(view, selection, &request, &table, &error)) {
        REQUIRE(*error.message);
        return;
    }
    struct caveats caveats = {0};
    caveats_collect(&caveats, selection, view);
    print(&(struct report){selection, view, &table, &caveats}, request.format);
    caveats_free(&caveats);
    table_free(&table);
}

static void export_one(const struct selection *selection, unsigned choices)
{
    static const char *const names[] = {"folded", "pprof", "speedscope", "trace", "svg"};
    const struct export_format *format =
        export_find(names[choose(&choices, COUNT_OF(names))], NULL, &(struct error){0});
    uint32_t traits = selection->profile->traits;
    if (!format->write || (format->needs_times && traits & STREAM_TIMELESS))
        return;
    struct capture capture;
    capture_begin(&capture);
    enum metric metric = choose(&choices, (unsigned)selection->profile->metrics.count);
    if (!profile_has_metric(selection->profile, metric))
        metric = profile_default_metric(selection->profile);
    struct comparison_request request = {.base = "tid > 100", .metric = metric};
    struct comparison *comparison = format->compares && choose(&choices, 2)
                                        ? comparison_create(selection, request, &(struct error){0})
                                        : NULL;
    format->write(&(struct export_job){selection, metric, capture.out, comparison,
                                       .profile = selection->profile});
    comparison_destroy(comparison);
    if (format->binary) {
        fclose(capture.out);
        free(capture.text);
    } else {
        capture_check(&capture, strstr(format->endings[0], ".json"));
    }
}

void viewing_show_all(const struct profile *profile, unsigned choices)
{
    static const char *const filters[] = {"", "time in 0.002..0.03", "!req[slowest 50%]",
                                          "stack ~ main || cpu == 1"};
    const char *filter = filters[choose(&choices, COUNT_OF(filters))];
    struct selection *selection = selection_create(profile, filter, &(struct error){0});
    if (!selection)
        return;
    for (const struct view *const *view = view_catalog; *view; view++)
        viewing_show(selection, (*view)->name, choices);
    export_one(selection, choices);
    selection_destroy(selection);
}

static const struct label_set *example_labels(void)
{
    static struct label_model model;
    static const struct journal_step steps[] = {
        {STEP_LABEL, .text = "load"},
        {STEP_START, .start_ns = 2000000},
        {STEP_LABEL, .text = "req"},
        {STEP_INTERVAL, .start_ns = 0, .stop_ns = 3000000},
        {STEP_INTERVAL, .start_ns = 1000000, .stop_ns = 9000000, .pid = 100, .tid = 101},
    };
    struct buffer record = {0};
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        journal_record_add(&record, steps[i]);
    journal_record_finish(&record);
    label_model_read(&model, record.items, record.count);
    label_model_publish(&model);
    buffer_free(&record);
    return &model.set;
}

struct profile *viewing_example(void)
{
    static struct profile *profile;
    if (profile)
        return profile;
    struct error error = {0};
    int fd = harness_file("", 0);
    struct synthesizer *synthesizer = synthesizer_create_on_descriptor(fd);
    synthesizer_add(synthesizer, "stream traits=states\n"
                                 "thread 100 server\n"
                                 "repeat 3\n"
                                 "begin query\n"
                                 "run 2ms main;parse;libc.so.6!memcpy cpu=1\n"
                                 "block 1ms main;save\n"
                                 "end query\n"
                                 "done\n"
                                 "thread 101 worker\n"
                                 "run 4ms work\n"
                                 "preempt 2ms work\n");
    REQUIRE(synthesizer_finish(synthesizer, &error));
    synthesizer_destroy(synthesizer);
    profile = profile_open_stream(fd, "example", NULL, NULL, &error);
    REQUIRE(profile);
    profile->labels = example_labels();
    return profile;
}
