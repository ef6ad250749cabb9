#include "analysis/why/why.h"

#include "analysis/footprint.h"
#include "analysis/why/why_overlaps.h"
#include "analysis/why/why_sentence.h"
#include "analysis/why/why_verdicts.h"
#include "base/quantity.h"

enum { FEWEST_INTERVALS = 20, FEWEST_TYPICAL = 5, FEWEST_SAMPLES = 10, MOST_NAMES_OFFERED = 8 };

/* With no name given, the only label or timer that has several intervals is meant. */
static bool find_only_subject(const struct profile *profile, struct instances *subject,
                              struct error *error)
{
    struct buffer names = {0};
    size_t count = 0;
    struct instances next;
    for (size_t index = 0; footprint_next_subject(profile, &index, &next);) {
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

static void clear_causes(struct why *why)
{
    array_each (cause, &why->causes)
        array_free(&cause->path);
    array_free(&why->causes);
}

static char *explain_too_few_intervals(const struct why *why, const char *slow)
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
    return NULL;
}

/* Waits are measured, and need no samples. */
static bool lacks_samples(const struct why *why, uint64_t slow_samples)
{
    double waiting_ns = 0;
    for (size_t i = 0; i < why->causes.count; i++) {
        const struct why_cause *cause = &why->causes.items[i];
        bool is_remainder =
            cause->state == TIME_UNSAMPLED ||
            (cause->state == TIME_UNKNOWN && why->slow_ns < why->profile->period_ns);
        if (cause->verdict == VERDICT_CAUSE && !is_remainder)
            return false;
        if (cause->state == TIME_BLOCKED || cause->state == TIME_PREEMPTED)
            waiting_ns += (double)cause->extra_ns;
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
    struct why_tallies tallies = {0};
    if (!why_tallies_count(selection, &why->subject, groups, progress, &tallies))
        return false;
    why->many_threads = tallies.many_threads;
    why_verdicts_give(&tallies, groups, why);
    why->enough_data = !lacks_samples(why, tallies.slow_samples);
    if (why->enough_data) {
        why->sentence = why_sentence_write(why, groups->slow_are_slowest);
    } else {
        why->sentence = explain_too_few_samples(why, tallies.slow_samples);
        clear_causes(why);
    }
    return why_overlaps_find(groups, progress, why);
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
                         : find_only_subject(profile, &why->subject, error)))
        return false;

    struct why_groups groups = why_groups_pick(selection, &slow, why);
    why->sentence = explain_too_few_intervals(why, request->slow);
    bool finished = why->sentence || compare_groups(selection, &groups, request->progress, why);
    why_groups_free(&groups);
    return finished || error_set(error, "interrupted");
}

void why_free(struct why *why)
{
    clear_causes(why);
    array_free(&why->overlaps);
    free(why->sentence);
    why->sentence = NULL;
}
