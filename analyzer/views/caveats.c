#include "views/caveats.h"

#include <math.h>
#include <string.h>

#include "analysis/fold.h"
#include "base/quantity.h"
#include "views/text_fit.h"

/* Below this, a share's 95% error can exceed five points. */
enum { ENOUGH_SAMPLES = 385, MOST_BINARIES_NAMED = 3, BRIEF_WIDTH = 32 };

static void add(struct caveats *caveats, char *brief, char *text)
{
    array_push(caveats, (struct caveat){brief, text});
}

static bool is_noticeable(int64_t part_ns, int64_t whole_ns)
{
    return part_ns > 0 && part_ns >= whole_ns / 50;
}

static double percent(int64_t part, int64_t whole)
{
    return 100 * cell_share(part, whole).real;
}

static void add_counters(struct caveats *caveats, const struct profile *profile)
{
    static const struct {
        const char *brief, *text;
    } wordings[COUNTER_COUNT] = {
        [COUNTER_LOST_SAMPLES] = {"lost", "Samples lost because the collector fell behind: %s. "
                                          "Record with a lower -F."},
        [COUNTER_LOST_STATES] = {"switches lost", "Thread switches lost: %s. Waiting times are "
                                                  "approximate."},
        [COUNTER_DROPPED_EVENTS] =
            {"events dropped",
             "Timer, delta and probe events dropped, as when they come too fast: %s. "
             "Their counts and sums are too low."},
        [COUNTER_MISSED_PROCESSES] = {"processes missed",
                                      "Processes missed: %s. Their time is not in any view."},
    };
    for (size_t i = 0; i < COUNTER_COUNT; i++) {
        if (!profile->counters[i])
            continue;
        struct quantity_text count = quantity_count((int64_t)profile->counters[i]);
        add(caveats, memory_format("%s %s", count.text, wordings[i].brief),
            memory_format(wordings[i].text, count.text));
    }
}

static bool any_lacks_symbols(const struct profile *profile, enum symbol_level wanted)
{
    array_each (object, &profile->objects)
        if (object->binary && binary_status(object->binary).level < wanted)
            return true;
    return false;
}

static void add_missing_symbols(struct caveats *caveats, const struct selection *selection,
                                enum symbol_level wanted)
{
    const struct profile *profile = selection->profile;
    if (!any_lacks_symbols(profile, wanted))
        return;
    int64_t *self_ns = memory_zeroed(profile->objects.count, sizeof *self_ns);
    struct stack_weights weights = stack_weights_of(selection, selection->metric);
    struct weight *by_location = fold_locations(&weights);
    for (size_t id = 0; id < profile->locations.count; id++) {
        const struct profile_location *location = &profile->locations.items[id];
        const struct binary *binary = profile->objects.items[location->object].binary;
        if (by_location[id].value && binary && binary_status(binary).level < wanted)
            self_ns[location->object] += by_location[id].value;
    }
    for (int named = 0; named < MOST_BINARIES_NAMED; named++) {
        size_t worst = 0;
        for (size_t id = 0; id < profile->objects.count; id++)
            worst = self_ns[id] > self_ns[worst] ? id : worst;
        if (!is_noticeable(self_ns[worst], selection->cpu.value))
            break;
        const struct profile_object *object = &profile->objects.items[worst];
        struct binary_status status = binary_status(object->binary);
        const char *lack = status.level == SYMBOLS_NONE       ? "no symbols"
                           : status.level == SYMBOLS_EXPORTED ? "few symbols"
                                                              : "no source lines";
        /* Advice is long, and much the same for each. */
        const char *advice = named ? "see the info view." : binary_advice(object->binary);
        add(caveats, memory_format("%s for %s", lack, object->name),
            memory_format("%s (%.0f%% of the %s) has %s%s%s", object->name,
                          percent(self_ns[worst], selection->cpu.value),
                          selection->metric == METRIC_CPU ? "time" : "total", lack,
                          advice ? ": " : "", advice ? advice : ""));
        self_ns[worst] = 0;
    }
    free(by_location);
    stack_weights_free(&weights);
    free(self_ns);
}

static void add_stack_limits(struct caveats *caveats, const struct selection *selection)
{
    struct weight cpu = selection->cpu;
    if (selection->truncated) {
        struct quantity_text count = quantity_count((int64_t)selection->truncated);
        add(caveats, memory_format("%s truncated", count.text),
            memory_format("Stacks that stop short of their root: %s (%.1f%%); see [truncated].",
                          count.text, percent((int64_t)selection->truncated, (int64_t)cpu.count)));
    }
    int64_t kernel_ns = selection->stacks.items[STACK_KERNEL].value;
    if (is_noticeable(kernel_ns, cpu.value))
        add(caveats, memory_string("no kernel stacks"),
            memory_format("Kernel time (%.0f%%) has no caller; %s.", percent(kernel_ns, cpu.value),
                          selection->profile->traits & STREAM_KERNEL
                              ? "it went to context switches, when no clock runs"
                              : "`hotspan doctor` says how to sample it"));
    int64_t unsampled_ns = selection->stacks.items[STACK_UNSAMPLED].value;
    if (is_noticeable(unsampled_ns, cpu.value) && selection->metric != METRIC_CPU)
        add(caveats, memory_format("%.0f%% unsampled", percent(unsampled_ns, cpu.value)),
            memory_format("No sample explains %.0f%% of the events, shown as [unsampled]: they "
                          "came after a thread's last sample, or in lost ones (see -F).",
                          percent(unsampled_ns, cpu.value)));
    else if (is_noticeable(unsampled_ns, cpu.value))
        add(caveats, memory_format("%.0f%% unsampled", percent(unsampled_ns, cpu.value)),
            memory_format("No sample explains %.0f%% of the CPU time, shown as [unsampled]: it "
                          "ran in the kernel, or in threads too short for the rate (see -F).",
                          percent(unsampled_ns, cpu.value)));
}

static void add_few_samples(struct caveats *caveats, const struct selection *selection)
{
    uint64_t samples = selection->cpu.count;
    bool all_counted = samples == (uint64_t)selection->cpu.value;
    if (!samples || samples >= ENOUGH_SAMPLES || all_counted)
        return;
    add(caveats, memory_string("few samples"),
        memory_format("With only %d sample%s, percentages are rough (within %.0f points). For "
                      "more, record with a higher -F or with --repeat.",
                      (int)samples, samples == 1 ? "" : "s", 98 / sqrt((double)samples)));
}

/* A note says what is wrong in its first clause, and then why and what to do. */
static char *brief_of(const char *note)
{
    char *clause = memory_substring(note, strcspn(note, ",;:"));
    struct buffer brief = {0};
    text_fit_start(&brief, clause, BRIEF_WIDTH);
    free(clause);
    return buffer_take(&brief);
}

void caveats_collect(struct caveats *caveats, const struct selection *selection,
                     const struct view *view)
{
    const struct profile *profile = selection->profile;
    unsigned needs = view ? view->needs : NEEDS_SYMBOLS;
    add_counters(caveats, profile);
    array_each (note, &profile->notes)
        add(caveats, brief_of(*note), memory_string(*note));
    char *doubt = selection_doubt(selection);
    if (doubt)
        add(caveats, brief_of(doubt), doubt);
    if (needs & NEEDS_EVENTS && selection->by_stack_or_cpu)
        add(caveats, memory_string("stack terms skip events"), memory_string(CAVEAT_STACK_TERMS));
    if (needs & NEEDS_SYMBOLS)
        add_missing_symbols(caveats, selection,
                            needs & NEEDS_LINES ? SYMBOLS_DWARF : SYMBOLS_NAMES);
    array_each (caveat, caveats)
        caveat->grave = true;

    if (profile->traits & STREAM_ROLLING)
        add(caveats, memory_string("old data discarded"),
            memory_string("Recorded with --keep, which discards old data unless it is labelled."));
    if (needs & NEEDS_STATES && profile->traits & STREAM_STATES_ESTIMATED)
        add(caveats, memory_string("waits estimated"), memory_string(CAVEAT_ESTIMATED_WAITS));
    if (needs & NEEDS_SYMBOLS)
        add_stack_limits(caveats, selection);
    if (!(needs & NEEDS_EVENTS))
        add_few_samples(caveats, selection);
}

void caveats_free(struct caveats *caveats)
{
    array_each (caveat, caveats) {
        free(caveat->brief);
        free(caveat->text);
    }
    array_free(caveats);
}
