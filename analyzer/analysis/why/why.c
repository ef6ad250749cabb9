/* Finds the subject and runs the steps of steps.h on it, or says why the data is too little. */
#include "analysis/covered_time.h"
#include "analysis/why/steps.h"
#include "base/clock.h"
#include "base/quantity.h"

enum { FEWEST_INTERVALS = 20, FEWEST_TYPICAL = 5, FEWEST_SAMPLES = 10, MOST_NAMES_OFFERED = 8 };

/* A thread that was blocked when its timer stopped did not stop it. */
static bool is_handed_over(const struct profile *profile, const struct profile_timer *timer)
{
    size_t count = 0;
    for (size_t i = 0; i < timer->events.count; i++) {
        struct profile_event event = profile_event_at(timer, i);
        const struct profile_thread *thread = &profile->threads.items[event.thread];
        count +=
            event.flags & EVENT_HANDED_OVER ||
            (event.flags & EVENT_UNNESTED && thread->spans.count &&
             !(profile->traits & STREAM_STATES_ESTIMATED) &&
             thread->spans.items[profile_span_at(thread, event.stop_ns)].state == THREAD_BLOCKED);
    }
    return count > timer->events.count / 20;
}

/* Whether all the starts, or all the stops, are whole steps apart. A fixed schedule can look the
 * same, so a step that logs seldom have counts only if two intervals share a time. */
static bool has_step(const struct label *label, int64_t step_ns, bool of_stops)
{
    int64_t first_ns = 0, previous_ns = 0;
    size_t count = 0;
    bool repeats = false;
    array_each (interval, &label->intervals) {
        int64_t time_ns = of_stops ? interval->stop_ns : interval->start_ns;
        if (interval->stop_ns == LABEL_OPEN)
            continue;
        first_ns = count ? first_ns : time_ns;
        if ((time_ns - first_ns) % step_ns)
            return false;
        repeats |= count++ && time_ns == previous_ns;
        previous_ns = time_ns;
    }
    return count >= FEWEST_TYPICAL && (repeats || step_ns == NS_PER_SECOND);
}

/* Where the label does not state it, its times show it. */
static int64_t find_resolution(const struct label *label)
{
    for (int64_t step_ns = NS_PER_SECOND; !label->resolution_ns && step_ns >= NS_PER_MS;
         step_ns /= 10)
        if (has_step(label, step_ns, false) || has_step(label, step_ns, true))
            return step_ns;
    return label->resolution_ns;
}

/* With no name given, the only label or timer that has several intervals is meant. */
static bool find_only_subject(const struct profile *profile, struct instances *subject,
                              struct error *error)
{
    struct buffer names = {0};
    size_t count = 0;
    struct instances next;
    for (size_t index = 0; instances_next(profile, &index, &next);) {
        if (instances_count(&next) < 2)
            continue;
        *subject = next;
        if (count++ < MOST_NAMES_OFFERED)
            buffer_format(&names, "%s\"%s\"", count > 1 ? ", " : "", instances_name(&next));
    }
    if (count > 1)
        error_malformed(error, "why needs a label or timer (--label NAME), such as %s",
                        buffer_text(&names));
    else if (count == 0)
        error_malformed(error, "why needs a label or timer with many intervals (--label NAME), and "
                               "there is none; er_label --import makes one from a log of requests");
    buffer_free(&names);
    return count == 1;
}

static void clear_rows(struct why *why)
{
    array_each (row, &why->rows)
        array_free(&row->path);
    array_free(&why->rows);
}

static char *explain_unusable_intervals(const struct why *why, const char *slow)
{
    const char *name = instances_name(&why->subject);
    struct quantity_text count = quantity_count((int64_t)why->count);
    bool is_filtered = why->count < instances_count(&why->subject);
    if (!slow && why->count < FEWEST_INTERVALS)
        return memory_format("not enough data: \"%s\" has %s %sinterval%s, and picking the slowest "
                             "5%% takes %d. Record for longer%s, or compare two with diff.",
                             name, count.text, is_filtered ? "closed and unfiltered " : "",
                             why->count == 1 ? "" : "s", FEWEST_INTERVALS,
                             why->count > 2 * FEWEST_TYPICAL ? ", pick some with --slow" : "");
    if (!why->slow_count)
        return memory_format("not enough data: \"%s\" picks none of the %s intervals of \"%s\". "
                             "Pick others with --slow, such as \"slowest 10%%\".",
                             slow, count.text, name);
    if (why->typical_count < FEWEST_TYPICAL)
        return memory_format(
            "not enough data: of the %s intervals of \"%s\", %zu are left to stand "
            "for the typical, and %d are needed. Record for longer, or pick fewer "
            "with --slow.",
            count.text, name, why->typical_count, FEWEST_TYPICAL);
    if (why->gap_ns > 0 && why->slow_ns / 2 < why->resolution_ns)
        return memory_format(
            "not enough data: the times of \"%s\" are rounded to %s, which is too coarse to tell "
            "what ran in slow intervals of %s. Log finer times, such as nginx's $msec or Apache's "
            "%%{usec}t, and import them under a new name.",
            name, quantity_duration(why->resolution_ns).text, quantity_duration(why->slow_ns).text);
    return NULL;
}

/* Waits are measured, and need no samples. */
static bool lacks_samples(const struct why *why, uint64_t slow_samples)
{
    double waiting_ns = 0;
    for (size_t i = 0; i < why->rows.count; i++) {
        const struct why_row *row = &why->rows.items[i];
        bool is_remainder = row->state == TIME_UNSAMPLED ||
                            (row->state == TIME_UNKNOWN && why->slow_ns < why->profile->period_ns);
        if (row->outcome == WHY_CAUSE && !is_remainder)
            return false;
        if (row->state == TIME_BLOCKED || row->state == TIME_PREEMPTED)
            waiting_ns += (double)row->extra_ns;
    }
    return why->gap_ns > 0 && slow_samples < FEWEST_SAMPLES && waiting_ns < (double)why->gap_ns / 2;
}

static char *explain_too_few_samples(const struct why *why, uint64_t slow_samples)
{
    return memory_format("not enough data: the %s slow intervals of \"%s\" took %s longer than the "
                         "typical %s, but hold %d sample%s in all. Record for longer, or sample "
                         "faster with -F.",
                         quantity_count((int64_t)why->slow_count).text,
                         instances_name(&why->subject), quantity_duration(why->gap_ns).text,
                         quantity_duration(why->typical_ns).text, (int)slow_samples,
                         slow_samples == 1 ? "" : "s");
}

static bool compare_groups(const struct selection *selection, const struct why_groups *groups,
                           struct progress *progress, struct why *why)
{
    struct breakdown breakdown = {0};
    if (!breakdown_sum(selection, why, groups, progress, &breakdown))
        return false;
    why->many_threads = breakdown.many_threads;
    significance_test_rows(&breakdown, groups, why);
    why->enough_data = !lacks_samples(why, breakdown.slow_samples);
    if (why->enough_data) {
        why->sentence = why_sentence_write(why, groups->slow_are_slowest);
    } else {
        why->sentence = explain_too_few_samples(why, breakdown.slow_samples);
        clear_rows(why);
    }
    return significance_find_overlaps(groups, progress, why);
}

bool why_analyze(const struct selection *selection, const struct why_request *request,
                 struct why *why, struct error *error)
{
    const struct profile *profile = selection->profile;
    *why = (struct why){
        .profile = profile, .by_stack_or_cpu = selection->by_stack_or_cpu, .slowest = NO_ID};
    struct selector slow;
    if (!selector_parse(request->slow ? request->slow : "slowest 5%", &slow, error))
        return error_context(error, "--slow");
    if (!(request->label ? instances_find(profile, request->label, &why->subject, error)
                         : find_only_subject(profile, &why->subject, error))) {
        selector_free(&slow);
        return false;
    }

    if (why->subject.label)
        why->resolution_ns = find_resolution(why->subject.label);
    else
        why->is_handed_over = is_handed_over(profile, why->subject.timer);
    struct why_groups groups = why_groups_pick(selection, &slow, why);
    why->sentence = explain_unusable_intervals(why, request->slow);
    bool finished = why->sentence || compare_groups(selection, &groups, request->progress, why);
    if (why->sentence)
        why_sentence_add_texts(why);
    why_groups_free(&groups);
    selector_free(&slow);
    return finished || error_set(error, "interrupted");
}

void why_free(struct why *why)
{
    clear_rows(why);
    array_free(&why->overlaps);
    array_free(&why->texts);
    free(why->sentence);
    why->sentence = NULL;
}
