/* Sorts the intervals into the two groups, runs the steps of steps.h, and puts the answer into a
 * sentence that can be pasted into a bug report. */
#include <assert.h>
#include <string.h>

#include "analysis/covered_time.h"
#include "analysis/saturating.h"
#include "analysis/why/steps.h"
#include "base/clock.h"
#include "base/id_map.h"
#include "base/quantity.h"
#include "base/search.h"

enum { FEWEST_INTERVALS = 20, FEWEST_TYPICAL = 5, FEWEST_SAMPLES = 10 };
enum { DEEPEST_OVERLAP = 8, FEWEST_THINNED = 200 };
enum { MOST_NAMES_OFFERED = 8, MOST_CAUSES = 3, LONGEST_TEXT_BYTES = 100 };
/* Logs round their times, so neighbours that only touch can seem to overlap a little. */
static const double least_overlap_share = 0.01;

struct candidate {
    size_t instance;
    int64_t duration_ns;
    size_t rank; /* from the shortest; of equals, the earlier ranks as longer */
    bool slow, typical;
};

struct candidate_intervals {
    ARRAY_OF(struct candidate);
};

static void gather(const struct selection *selection, const struct instances *subject,
                   struct candidate_intervals *candidates)
{
    for (size_t i = 0, count = instances_count(subject); i < count; i++) {
        struct instance instance = instances_get(subject, i);
        if (instance.duration_ns >= 0 && selection_keeps_instance(selection, &instance))
            array_push(candidates, (struct candidate){i, instance.duration_ns});
    }
}

static void rank(struct candidate_intervals *candidates, struct why *why)
{
    size_t count = candidates->count;
    int64_t *sorted = memory_zeroed(count, sizeof *sorted);
    for (size_t i = 0; i < count; i++)
        sorted[i] = candidates->items[i].duration_ns;
    distribution_sort(sorted, count);

    uint32_t *equals = memory_zeroed(count, sizeof *equals);
    for (size_t i = count; i-- > 0;) {
        size_t first = search_first(j, count, sorted[j] >= candidates->items[i].duration_ns);
        candidates->items[i].rank = first + equals[first]++;
    }
    why->scale = histogram_scale_for((double)sorted[0], (double)sorted[count - 1], WHY_BINS);
    free(equals);
    free(sorted);
}

static void mark_slow(struct candidate_intervals *candidates, const struct selector *slow,
                      const struct instances *subject)
{
    /* Unlike in a filter, the ranking is among those that pass: `!warmup` must take effect. */
    if (slow->kind == SELECT_SLOWEST || slow->kind == SELECT_FASTEST) {
        size_t amount = selector_amount(slow, candidates->count);
        array_each (candidate, candidates)
            candidate->slow = slow->kind == SELECT_FASTEST
                                  ? candidate->rank < amount
                                  : candidate->rank >= candidates->count - amount;
        return;
    }
    struct index_list picked = {0};
    selector_pick(slow, subject, &picked);
    size_t next = 0;
    array_each (candidate, candidates) {
        while (next < picked.count && picked.items[next] < candidate->instance)
            next++;
        candidate->slow = next < picked.count && picked.items[next] == candidate->instance;
    }
    array_free(&picked);
}

static void divide(struct candidate_intervals *candidates, struct why_groups *groups,
                   struct why *why)
{
    size_t count = candidates->count, lowest_slow_rank = count;
    int64_t shortest_ns[GROUP_COUNT] = {INT64_MAX, INT64_MAX}, longest_ns[GROUP_COUNT] = {-1, -1};
    array_each (candidate, candidates) {
        struct why_bin *bin =
            &why->bins[histogram_bin(&why->scale, (double)candidate->duration_ns)];
        bin->count++;
        assert(candidate->rank < count);
        candidate->typical =
            !candidate->slow && candidate->rank >= count / 4 && candidate->rank < count - count / 4;
        if (!candidate->slow && !candidate->typical)
            continue;
        enum group group = candidate->slow ? GROUP_SLOW : GROUP_TYPICAL;
        ++*(candidate->slow ? &bin->slow_count : &bin->typical_count);
        array_push(&groups->members[group], candidate->instance);
        groups->mean_ns[group] += (double)candidate->duration_ns;
        if (candidate->slow && candidate->duration_ns > longest_ns[group])
            why->slowest = (uint32_t)candidate->instance;
        if (candidate->slow)
            lowest_slow_rank = MIN(lowest_slow_rank, candidate->rank);
        shortest_ns[group] = MIN(shortest_ns[group], candidate->duration_ns);
        longest_ns[group] = MAX(longest_ns[group], candidate->duration_ns);
    }
    for (enum group group = 0; group < GROUP_COUNT; group++)
        groups->mean_ns[group] /= (double)MAX(groups->members[group].count, 1);

    why->slow_count = groups->members[GROUP_SLOW].count;
    why->typical_count = groups->members[GROUP_TYPICAL].count;
    why->slow_ns = statistics_round(groups->mean_ns[GROUP_SLOW]);
    why->typical_ns = statistics_round(groups->mean_ns[GROUP_TYPICAL]);
    why->gap_ns = why->slow_ns - why->typical_ns;
    groups->spread_ns =
        why->typical_count ? longest_ns[GROUP_TYPICAL] - shortest_ns[GROUP_TYPICAL] : 0;
    groups->slow_are_slowest = lowest_slow_rank + why->slow_count == count;
}

static int compare_texts(const void *first, const void *second)
{
    const struct why_text *a = first, *b = second;
    return a->slow_count != b->slow_count         ? COMPARE(b->slow_count, a->slow_count)
           : a->typical_count != b->typical_count ? COMPARE(b->typical_count, a->typical_count)
                                                  : strcmp(a->text, b->text);
}

static void count_texts(const struct candidate_intervals *candidates, struct why *why)
{
    struct id_map places = {0};
    array_each (candidate, candidates) {
        const struct label *label = why->subject.label;
        const char *text = label ? label->intervals.items[candidate->instance].text : NULL;
        if (!text || !(candidate->slow || candidate->typical))
            continue;
        uint32_t place = id_map_get(&places, (uintptr_t)text);
        if (place == NO_ID) {
            id_map_put(&places, (uintptr_t)text, place = (uint32_t)why->texts.count);
            array_push(&why->texts, (struct why_text){text});
        }
        struct why_text *counts = &why->texts.items[place];
        counts->slow_count += candidate->slow;
        counts->typical_count += candidate->typical;
        counts->slow_ns += candidate->slow ? (double)candidate->duration_ns : 0;
    }
    id_map_free(&places);
    array_sort(&why->texts, compare_texts);
}

/* Of the intervals so far that cover the same threads, the one that ends last. */
struct thread_lane {
    int64_t stop_ns;
    bool counted;
};

static uint64_t lane_key(const struct instance *instance)
{
    if (instance->thread != NO_ID)
        return instance->thread;
    return instance->tid ? (uint32_t)instance->tid : id_map_key((uint32_t)instance->pid, 0);
}

struct self_overlap {
    size_t count; /* of the intervals that share time and threads with another */
    double shared_ns, total_ns;
};

static struct self_overlap find_self_overlap(const struct why *why,
                                             const struct index_list *members)
{
    struct id_map lane_ids = {0};
    ARRAY(struct thread_lane) lanes = {0};
    struct self_overlap found = {0};
    array_each (member, members) {
        struct instance instance = why_interval(why, *member);
        uint32_t id = id_map_get(&lane_ids, lane_key(&instance));
        if (id >= lanes.count) {
            id = (uint32_t)lanes.count;
            id_map_put(&lane_ids, lane_key(&instance), id);
            array_push(&lanes, (struct thread_lane){instance.start_ns});
        }
        struct thread_lane *lane = &lanes.items[id];
        int64_t overlap_ns = MIN(lane->stop_ns, instance.stop_ns) - instance.start_ns;
        if (overlap_ns > 0) {
            found.count += lane->counted ? 1 : 2;
            lane->counted = true;
            found.shared_ns += (double)overlap_ns;
        }
        if (instance.stop_ns > lane->stop_ns)
            *lane = (struct thread_lane){instance.stop_ns, overlap_ns > 0};
        found.total_ns += (double)(instance.stop_ns - instance.start_ns);
    }
    id_map_free(&lane_ids);
    array_free(&lanes);
    return found;
}

static size_t count_overlapping(const struct candidate_intervals *candidates, const struct why *why)
{
    struct index_list all = {0};
    array_each (candidate, candidates)
        array_push(&all, candidate->instance);
    struct self_overlap overlap = find_self_overlap(why, &all);
    array_free(&all);
    return overlap.shared_ns >= least_overlap_share * overlap.total_ns ? overlap.count : 0;
}

/* Intervals that lie many deep on the same threads hold the same samples over and over. Taking
 * every so many, in order of duration, loses nothing and keeps the work in step with the data. */
static void thin_group(const struct candidate_intervals *candidates, enum group group,
                       const struct why *why, struct index_list *members)
{
    struct self_overlap overlap = find_self_overlap(why, members);
    double depth = overlap.total_ns / MAX(1, overlap.total_ns - overlap.shared_ns);
    size_t stride = MIN((size_t)MIN(depth / DEEPEST_OVERLAP, 1e9), members->count / FEWEST_THINNED);
    if (stride < 2)
        return;
    size_t *by_rank = memory_zeroed(candidates->count, sizeof *by_rank);
    for (size_t i = 0; i < candidates->count; i++)
        by_rank[candidates->items[i].rank] = i;
    bool *taken = memory_zeroed(candidates->count, sizeof *taken);
    for (size_t i = 0, seen = 0; i < candidates->count; i++) {
        const struct candidate *candidate = &candidates->items[by_rank[i]];
        if (group == GROUP_SLOW ? candidate->slow : candidate->typical)
            taken[by_rank[i]] = seen++ % stride == stride / 2;
    }
    members->count = 0;
    for (size_t i = 0; i < candidates->count; i++)
        if (taken[i])
            array_push(members, candidates->items[i].instance);
    assert(members->count >= FEWEST_THINNED);
    free(taken);
    free(by_rank);
}

static void find_windows(const struct selection *selection,
                         const struct candidate_intervals *candidates, const struct why *why,
                         struct interval_set windows[WINDOW_COUNT])
{
    /* A long gap between intervals is a pause in the load, which is no fair comparison. */
    int64_t spacing_ns = (why_interval(why, array_last(candidates)->instance).start_ns -
                          why_interval(why, candidates->items[0].instance).start_ns) /
                         (int64_t)candidates->count;
    array_each (candidate, candidates) {
        struct instance instance = why_interval(why, candidate->instance);
        interval_set_add(&windows[WINDOW_OUTSIDE_SLOW], instance.start_ns,
                         saturating_sum(instance.stop_ns, 2 * spacing_ns));
        if (!candidate->slow)
            continue;
        interval_set_add(&windows[WINDOW_DURING_SLOW], instance.start_ns, instance.stop_ns);
        interval_set_add(&windows[WINDOW_AFTER_SLOW], instance.stop_ns, instance.stop_ns + 1);
    }
    struct interval_set kept = {0}, not_slow = {0};
    selection_times(selection, &kept);
    for (enum window window = 0; window < WINDOW_COUNT; window++) {
        interval_set_settle(&windows[window]);
        interval_set_intersect(&windows[window], &kept);
    }
    interval_set_unite(&not_slow, &windows[WINDOW_DURING_SLOW]);
    interval_set_complement(&not_slow);
    interval_set_intersect(&windows[WINDOW_OUTSIDE_SLOW], &not_slow);
    interval_set_free(&not_slow);
    interval_set_free(&kept);
}

static struct why_groups pick_groups(const struct selection *selection, const struct selector *slow,
                                     struct why *why)
{
    struct why_groups groups = {0};
    struct candidate_intervals candidates = {0};
    gather(selection, &why->subject, &candidates);
    why->count = candidates.count;
    if (candidates.count) {
        rank(&candidates, why);
        mark_slow(&candidates, slow, &why->subject);
        divide(&candidates, &groups, why);
        count_texts(&candidates, why);
        why->overlapping_count = count_overlapping(&candidates, why);
        for (enum group group = 0; group < GROUP_COUNT; group++)
            thin_group(&candidates, group, why, &groups.members[group]);
        find_windows(selection, &candidates, why, groups.windows);
    }
    array_free(&candidates);
    return groups;
}

static void free_groups(struct why_groups *groups)
{
    for (enum group group = 0; group < GROUP_COUNT; group++)
        array_free(&groups->members[group]);
    for (enum window window = 0; window < WINDOW_COUNT; window++)
        interval_set_free(&groups->windows[window]);
}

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

static const char *stackless_place(const struct why *why, enum time_state state)
{
    if (state == TIME_PREEMPTED)
        return "waiting for a CPU";
    if (state == TIME_BLOCKED)
        return "blocked where no stack was caught";
    if (state == TIME_UNSAMPLED)
        return "running unsampled";
    if (why->by_stack_or_cpu)
        return "outside what the filter keeps";
    if (!(why->profile->traits & STREAM_STATES))
        return "off the CPU";
    return why->many_threads ? "with no recorded thread at work on it"
                             : "outside what was recorded";
}

/* Adds `blocked in fsync under save_page`, `in rehash` and the like. */
static void add_place(struct buffer *out, const struct why *why, const struct why_row *row)
{
    if (row->function == NO_ID) {
        buffer_add_text(out, stackless_place(why, row->state));
        return;
    }
    if (row->stack == STACK_KERNEL) {
        buffer_add_text(out, "in the kernel");
        return;
    }
    if (row->state == TIME_BLOCKED) {
        wait_add_sentence(out, why->profile,
                          &(struct wait_site){row->function, row->under, row->purpose}, &row->wait);
        return;
    }
    buffer_add_text(out, row->state == TIME_KERNEL ? "in the kernel for " : "in ");
    call_site_add_name(out, why->profile, row->function);
    if (row->needs_under && row->under != NO_ID) {
        buffer_add_text(out, " under ");
        call_site_add_name(out, why->profile, row->under);
    }
}

static void add_row(struct buffer *out, const struct why *why, const struct why_row *row)
{
    buffer_format(out, "%s ", quantity_duration(row->extra_ns).text);
    add_place(out, why, row);
    if (row->slow_count < why->slow_count - why->slow_count / 4)
        buffer_format(out, " (in %s of them)", quantity_count((int64_t)row->slow_count).text);
}

static void add_subject(struct buffer *out, const struct why *why, bool slow_are_slowest)
{
    if (why->slow_count > 1)
        buffer_format(out, "The %s %s", slow_are_slowest ? "slowest" : "chosen",
                      quantity_count((int64_t)why->slow_count).text);
    else
        buffer_format(out, "Number %zu", (size_t)why->slowest + 1);
    buffer_format(out, " of %s \"%s\" intervals took ", quantity_count((int64_t)why->count).text,
                  instances_name(&why->subject));
}

static size_t add_causes(struct buffer *out, const struct why *why)
{
    size_t count = 0;
    const char *separator = ": ";
    for (size_t i = 0; i < why->rows.count && count < MOST_CAUSES; i++) {
        const struct why_row *row = &why->rows.items[i];
        if (row->outcome != WHY_CAUSE || (row->is_relayed && count))
            continue;
        buffer_add_text(out, separator);
        add_row(out, why, row);
        separator = row->wait.holder_count ? "; " : ", ";
        count++;
    }
    return count;
}

/* A large difference that is no cause still tells where to look next. */
static void add_lead(struct buffer *out, const struct why *why, bool has_causes)
{
    const struct why_row *lead = why->rows.items, *end = lead + why->rows.count;
    while (lead < end && lead->outcome == WHY_CAUSE)
        lead++;
    if (lead == end || lead->outcome == WHY_BACKGROUND || lead->extra_ns < why->gap_ns / 4 ||
        lead->extra_ns <= why->oversampled_ns)
        return;
    buffer_add_text(out, has_causes ? " There is also " : " The largest difference is ");
    add_row(out, why, lead);
    if (lead->outcome == WHY_ORDINARY)
        buffer_add_text(out, ", as is to be expected of the longer ones.");
    else if (lead->outcome == WHY_NOISE)
        buffer_add_text(out, ", which may be chance.");
    else
        buffer_add_text(out, ".");
}

/* Background that could fill the gap may be the cause after all, but nothing ties it to it. */
static void add_doubt(struct buffer *out, const struct why *why)
{
    const struct why_row *row = why->rows.items, *end = row + why->rows.count;
    while (row < end && row->outcome != WHY_BACKGROUND)
        row++;
    if (row < end && row->extra_ns >= why->gap_ns / 4)
        buffer_format(out,
                      " The cause cannot be known: several threads do the same at other times, and "
                      "nothing tells which of them served an interval. %s",
                      why->subject.label ? "Log each interval's tid, or filter on a thread."
                                         : "Time the work on the thread that does it.");
}

static char *write_sentence(const struct why *why, bool slow_are_slowest)
{
    struct buffer out = {0};
    add_subject(&out, why, slow_are_slowest);
    if (why->gap_ns <= 0) {
        buffer_format(&out, "no longer than the typical %s.",
                      quantity_duration(why->typical_ns).text);
        return buffer_take(&out);
    }
    buffer_format(&out, "%s longer than the typical %s", quantity_duration(why->gap_ns).text,
                  quantity_duration(why->typical_ns).text);
    bool has_causes = add_causes(&out, why) > 0;
    buffer_add_text(&out, has_causes ? "." : ", and no cause stands out.");
    add_lead(&out, why, has_causes);
    if (!has_causes)
        add_doubt(&out, why);
    return buffer_take(&out);
}

/* A text marks the slow intervals if it has a quarter of their time, and is at least twice as
 * common among them as among the typical ones, by three standard errors or more. */
static bool marks_the_slow(const struct why *why, const struct why_text *text)
{
    double slow = (double)why->slow_count, typical = (double)why->typical_count;
    double slow_share = (double)text->slow_count / slow;
    double typical_share = (double)text->typical_count / typical;
    double share = (double)(text->slow_count + text->typical_count) / (slow + typical);
    double variance = share * (1 - share) * (1 / slow + 1 / typical);
    return text->slow_count > 1 && 4 * text->slow_ns >= slow * (double)why->slow_ns &&
           slow_share >= 2 * typical_share &&
           (slow_share - typical_share) * (slow_share - typical_share) >= 9 * variance;
}

/* Texts need only durations, so they are named even where nothing else can be. */
static void add_marking_texts(struct why *why)
{
    struct buffer out = {0};
    size_t count = 0, typical_count = 0;
    buffer_add_text(&out, why->sentence);
    array_each (text, &why->texts) {
        if (why->gap_ns <= 0 || !why->typical_count || !marks_the_slow(why, text))
            continue;
        size_t length = strlen(text->text), shown = MIN(length, LONGEST_TEXT_BYTES);
        while (shown && (text->text[shown] & 0xc0) == 0x80)
            shown--;
        text->marks_slow = true;
        typical_count += text->typical_count;
        buffer_format(&out, "%s %s %s\"%.*s%s\"", count ? " and" : " Of the slow ones,",
                      quantity_count((int64_t)text->slow_count).text, count ? "" : "are ",
                      (int)shown, text->text, shown < length ? "..." : "");
        count++;
    }
    if (count)
        buffer_format(&out, ", against %s of the %s typical.",
                      typical_count ? quantity_count((int64_t)typical_count).text : "none",
                      quantity_count((int64_t)why->typical_count).text);
    free(why->sentence);
    why->sentence = buffer_take(&out);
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
        why->sentence = write_sentence(why, groups->slow_are_slowest);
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
    struct why_groups groups = pick_groups(selection, &slow, why);
    why->sentence = explain_unusable_intervals(why, request->slow);
    bool finished = why->sentence || compare_groups(selection, &groups, request->progress, why);
    if (why->sentence)
        add_marking_texts(why);
    free_groups(&groups);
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
