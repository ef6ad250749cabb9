/* Inside this folder: what must be known of the text of `perf script` before its stream can begin:
 * its layout, what each event becomes, and how much CPU time a sample stands for.
 *
 * Every event becomes a metric, named without its modifiers and its kind of core, so that the
 * cycles of a hybrid CPU are one metric. The first cpu-clock or task-clock is CPU time. Lacking
 * one, CPU time is also worked out from `cycles`, at one rate for the whole recording, so that
 * shares of it are those of the cycles. */
#pragma once

#include "base/cursor.h"
#include "base/string_pool.h"
#include "profile/import/perf_line.h"

struct surveyed_event {
    struct perf_event_name parts;
    char *name; /* of its metric */
    const char *unit;
    bool gives_cpu_time;
};

struct perf_survey {
    struct perf_layout layout;
    size_t headings;
    bool has_callers, frames_have_tabs;
    char *command; /* NULL if there are no samples */
    int64_t zero_ns;
    struct string_pool event_names; /* as printed */
    ARRAY(struct surveyed_event) events;
    const char *timed_by; /* the event that gives CPU time, or NULL */
    bool times_are_exact; /* its periods are nanoseconds */
    double ns_per_count;
    int64_t period_ns;
};

/* Of whole lines from the start of the text. */
struct perf_survey perf_survey_of(struct cursor start);
void perf_survey_free(struct perf_survey *survey);

/* A place in `events`. It adds an event that only turns up later. */
uint32_t perf_survey_event(struct perf_survey *survey, const char *printed);

/* Whether the event is stored as CPU time alone, and is no metric of its own. */
bool perf_survey_is_cpu_time(const struct surveyed_event *event);

static inline bool perf_survey_is_sample(const struct perf_heading *heading)
{
    return strncmp(heading->event, "PERF_RECORD_", 12) != 0;
}
