#include "views/view.h"

#include <string.h>

#include "analysis/function_name.h"
#include "base/quantity.h"
#include "base/suggestion.h"
#include "views/metric_table.h"

const struct view *view_find(const char *name, struct error *error)
{
    struct suggestion suggestion = {.typed = name};
    for (const struct view *const *view = view_catalog; *view; view++) {
        if (strcmp((*view)->name, name) == 0)
            return *view;
        suggestion_offer(&suggestion, (*view)->name);
    }
    error_malformed(error, "no view \"%.80s\"", name);
    for (const struct view *const *view = view_catalog; *view && !suggestion.best; view++)
        error_append(error, "%s%s", view == view_catalog ? "; the views are " : ", ",
                     (*view)->name);
    suggestion_append(&suggestion, error);
    return NULL;
}

bool view_request_function(const struct selection *selection, const struct view_request *request,
                           uint32_t *function, struct error *error)
{
    if (request->function_id_plus_one) {
        *function = request->function_id_plus_one - 1;
        return true;
    }
    if (!request->function)
        return error_malformed(error, "this view is of one function: name it");
    return function_find(selection, request->function, function, error);
}

static bool has_watched_a_thread(const struct profile *profile)
{
    array_each (thread, &profile->threads)
        array_each (span, &thread->spans)
            if (span->state != THREAD_ABSENT)
                return true;
    return false;
}

static char *explain_no_samples(const struct profile *profile)
{
    bool unwatched = profile->traits & STREAM_STATES && !has_watched_a_thread(profile);
    if (profile->recording)
        return memory_string(
            unwatched && profile->duration_ns
                ? "No samples yet: the recording is waiting for its --delay, its "
                  "--toggle-signal or the program's hotspan_resume."
                : "No samples yet: the target has hardly run since recording began.");
    if (profile->traits & STREAM_TIMELESS)
        return memory_string("No samples: the file counts none.");
    if (strcmp(profile->sampler, "none") == 0)
        return memory_string("No samples: this was recorded without a sampler.");
    if (unwatched)
        return memory_string(
            "No samples: the recording was paused or delayed for as long as the target ran.");
    return memory_string("No samples: the target used too little CPU time while it was recorded. "
                         "Raise -F, use --repeat, or see where it waited in the waits view.");
}

static bool keeps_a_thread_state(const struct selection *selection)
{
    const int64_t *wait_ns = selection_wait_ns(selection);
    for (size_t stack = 0; stack < selection->stacks.count; stack++)
        if (wait_ns[stack])
            return true;
    return selection->cpu.value > 0;
}

static char *explain_empty_stretch(const struct selection *selection, int64_t covered_ns)
{
    if (selection->profile->traits & STREAM_STATES && !keeps_a_thread_state(selection))
        return memory_format("No samples: no thread was recorded in the %s that the filter covers. "
                             "--delay, pauses and --keep leave such gaps.",
                             quantity_duration(covered_ns).text);
    return memory_format("No samples: none fell in the %s that the filter covers. If the "
                         "target was waiting then, the waits view shows where.",
                         quantity_duration(covered_ns).text);
}

char *view_explain_empty(const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    const struct profile_metric *metric = &profile->metrics.items[selection->metric];
    if (selection->metric != METRIC_CPU)
        return memory_format("No samples: %s of %.80s.",
                             metric->total_samples ? "the filter keeps none" : "there are none",
                             metric->record.name);
    if (!profile_has_metric(profile, METRIC_CPU))
        return memory_string("No CPU time: the info view lists the metrics that there are.");
    if (!profile->total_samples || !*selection->filter)
        return explain_no_samples(profile);
    struct interval_set times = {0};
    selection_times(selection, &times);
    bool timeless = profile->traits & STREAM_TIMELESS;
    int64_t covered_ns = interval_set_overlap_ns(&times, 0, INT64_MAX);
    array_free(&times);
    if (!covered_ns && !timeless)
        return memory_format("No samples: the filter covers none of the experiment, which runs "
                             "from 00:00 to %s.%s",
                             quantity_time_to(profile->duration_ns, profile->duration_ns).text,
                             selection->by_name ? " The labels view lists the intervals." : "");
    if (!timeless && covered_ns < profile->duration_ns && !selection->by_stack_or_cpu)
        return explain_empty_stretch(selection, covered_ns);
    return memory_format("No samples: none of the %s passes the filter.",
                         quantity_count((int64_t)profile->total_samples).text);
}

static bool tells_threads_apart(const struct profile *profile)
{
    array_each (thread, &profile->threads)
        if (thread->id.pid || thread->id.tid)
            return true;
    return false;
}

static bool names_binaries(const struct profile *profile)
{
    array_each (object, &profile->objects)
        if (*object->name)
            return true;
    return false;
}

/* The words for what is lacking, or NULL. */
static const char *find_lack(unsigned needs, const struct profile *profile, const char **remedy)
{
    bool timeless = profile->traits & STREAM_TIMELESS;
    *remedy = "`hotspan record` stores them";
    if (needs & NEEDS_TIMES && timeless)
        return "times";
    /* A recording that knows of no thread or binary is only empty. */
    if (needs & NEEDS_THREADS && timeless && !tells_threads_apart(profile))
        return "process and thread ids";
    if (needs & NEEDS_BINARIES && timeless && !names_binaries(profile))
        return needs & NEEDS_LINES ? "source lines" : "binaries";
    *remedy = "the functions and lines views work without them";
    if (needs & NEEDS_STACKS && profile->traits & STREAM_FLAT)
        return "call stacks";
    *remedy = "use `hotspan record` without --no-waits";
    return needs & NEEDS_STATES && !(profile->traits & STREAM_STATES) ? "waiting times" : NULL;
}

static bool check_needs(const struct view *view, const struct profile *profile,
                        const struct view_request *request, struct error *error)
{
    const char *remedy, *lack;
    if ((lack = find_lack(view->needs, profile, &remedy)))
        return error_set(error, "the %s view needs %s, and %s has none; %s", view->name, lack,
                         profile->path, remedy);
    bool wall = view->options & VIEW_METRIC && request->metric == METRIC_WALL;
    bool by = view->options & VIEW_BY && request->by != BY_NOTHING;
    if ((lack = find_lack(wall ? NEEDS_STATES : 0, profile, &remedy)))
        return error_set(error, "--metric wall needs %s, and %s has none; %s", lack, profile->path,
                         remedy);
    if ((lack = find_lack(by ? NEEDS_THREADS : 0, profile, &remedy)))
        return error_set(error, "--by needs %s, and %s has none; %s", lack, profile->path, remedy);
    if ((view->needs & NEEDS_RANKS || (by && request->by == BY_RANK)) &&
        !profile_has_ranks(profile))
        return error_set(error,
                         "%s has no ranks, which take `mpirun ... hotspan record` in that order; "
                         "try --by pid or --by thread",
                         profile->path);
    return true;
}

/* A column's name, with a minus sign before it for the opposite order. */
static bool sort_by(struct table *table, const char *name, struct error *error)
{
    bool reversed = *name == '-';
    size_t column;
    if (!table_find_column(table, name + reversed, &column, error))
        return error_context(error, "--sort");
    table_sort(table, column, reversed);
    return true;
}

bool view_build(const struct view *view, const struct selection *selection,
                const struct view_request *request, struct table *table, struct error *error)
{
    enum metric metric = view_metric(view, request);
    struct selection working = *selection;
    working.without_idle = true;
    if (request->without_idle && metric == METRIC_WALL && !(view->options & VIEW_BASE) &&
        !request->by)
        selection = &working;
    bool built = check_needs(view, selection->profile, request, error) &&
                 view->build(selection, request, table, error);
    if (built && view->options & VIEW_METRIC)
        metric_table_mark_estimates(table, view, selection, request);
    if (built)
        metric_table_set_unit(table, selection->profile, metric);
    if (!built || (request->sort && !sort_by(table, request->sort, error))) {
        table_free(table);
        return false;
    }
    if (request->limit || request->sort)
        table->lesser_row_count = 0;
    if (request->limit)
        table_limit(table, request->limit);
    if (request->format == FORMAT_TEXT && table_has_estimates(table))
        table_add_note(table, "~ marks an estimate: inferred, or scaled up from a subset.");
    if (!table->rows.count && !table->if_empty) {
        char *reason = view_explain_empty(selection_of_metric(selection, metric));
        table->if_empty = table_keep_text(table, reason);
        free(reason);
    }
    return true;
}
