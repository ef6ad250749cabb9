/* Divides the time of each interval among rows.
 *
 * On one thread, the parts add up to the interval's duration. Where an interval covers several
 * threads they all count, except for the waits that cannot have held it up.
 *
 * There are two passes over the intervals. The first sums CPU time by stack, from which the rows'
 * functions are chosen. The second sums by row within each interval, which gives the variances. */
#include <assert.h>
#include <math.h>

#include "analysis/covered_time.h"
#include "analysis/idleness.h"
#include "analysis/saturating.h"
#include "analysis/thread_time.h"
#include "analysis/why/steps.h"
#include "base/clock.h"
#include "base/id_map.h"
#include "base/search.h"

/* How much too early an interval may stop: logs often round their times to this. */
static const int64_t slack_ns = NS_PER_MS;
/* How much too late a wait may end, where states come from polling. */
enum { SLACK_IN_POLLS = 2 };
enum { INTERVALS_PER_REPORT = 256 };

enum pass { PASS_STACKS, PASS_ROWS, PASS_WINDOWS };

/* What is kept beside each row while it is summed. */
struct row_scratch {
    double ns; /* in the current interval */
    bool touched;
    double main_stack_ns;
    double slow_estimated_ns; /* of its samples */
    struct wait_group slow_waits;
};

struct thread_list {
    ARRAY_OF(uint32_t);
};

/* Finds an interval's threads without going through all that ever lived. */
struct thread_finder {
    struct thread_list by_tid, by_start;
    size_t started;           /* in `by_start` */
    struct thread_list alive; /* those started, less some that have ended */
    struct thread_list found;
    bool *ever_found; /* by thread */
};

/* The waits of one thread that do not count in one interval. */
struct unrelated_waits {
    int64_t from_ns; /* where the wait that outlasts the interval begins */
    uint32_t site;   /* of that wait, or NO_ID */
};

struct summing {
    const struct profile *profile;
    const struct why *why;
    const struct why_groups *groups;
    struct breakdown *breakdown;
    struct thread_time time;
    struct idleness idleness;
    struct thread_finder threads;

    enum pass pass;
    enum group group;
    enum window window;
    uint32_t index;
    struct instance instance;
    int64_t counted_ns; /* of the interval */
    int64_t running_ns; /* of the thread, less its samples */
    bool thread_ran;
    struct unrelated_waits unrelated;

    struct weight *stacks[GROUP_COUNT];
    uint32_t *slow_counts;                      /* by function */
    uint32_t *last_of_function, *last_of_stack; /* the last interval seen in, plus one */
    struct function_choice *choices;            /* by stack */
    struct id_map row_ids;                      /* by state, and function or wait site */
    ARRAY(struct row_scratch) scratch;
    ARRAY(uint32_t) touched;
};

static int compare_tids(const void *left, const void *right, void *context)
{
    const struct profile_thread *threads = context;
    return COMPARE(threads[*(const uint32_t *)left].id.tid,
                   threads[*(const uint32_t *)right].id.tid);
}

static int compare_starts(const void *left, const void *right, void *context)
{
    const struct profile_thread *threads = context;
    return COMPARE(threads[*(const uint32_t *)left].first_ns,
                   threads[*(const uint32_t *)right].first_ns);
}

static struct thread_finder thread_finder_of(const struct profile *profile)
{
    size_t count = profile->threads.count;
    struct thread_finder finder = {.ever_found = memory_zeroed(count + 1, sizeof(bool))};
    for (uint32_t i = 0; i < count; i++) {
        array_push(&finder.by_tid, i);
        array_push(&finder.by_start, i);
    }
    if (count) {
        qsort_r(finder.by_tid.items, count, sizeof(uint32_t), compare_tids, profile->threads.items);
        qsort_r(finder.by_start.items, count, sizeof(uint32_t), compare_starts,
                profile->threads.items);
    }
    return finder;
}

static void offer_thread(struct summing *summing, uint32_t thread)
{
    const struct instance *instance = &summing->instance;
    bool *ever_found = &summing->threads.ever_found[thread];
    if (!thread_time_is_alive(summing->profile, thread, instance->start_ns, instance->stop_ns) ||
        !(summing->pass == PASS_WINDOWS
              ? *ever_found
              : instance_covers_thread(instance, summing->profile, thread)))
        return;
    *ever_found = true;
    array_push(&summing->threads.found, thread);
}

/* The intervals must come in order of start, since `restart_threads`. */
static void find_threads(struct summing *summing)
{
    struct thread_finder *finder = &summing->threads;
    const struct instance *instance = &summing->instance;
    const struct profile_thread *threads = summing->profile->threads.items;
    size_t count = finder->by_tid.count;
    finder->found.count = 0;
    if (instance->thread != NO_ID) {
        array_push(&finder->found, instance->thread);
    } else if (instance->tid) {
        const uint32_t *ids = finder->by_tid.items;
        for (size_t at = search_first(i, count, threads[ids[i]].id.tid >= instance->tid);
             at < count && threads[ids[at]].id.tid == instance->tid; at++)
            offer_thread(summing, ids[at]);
    } else {
        const uint32_t *ids = finder->by_start.items;
        for (;
             finder->started < count && threads[ids[finder->started]].first_ns < instance->stop_ns;
             finder->started++)
            array_push(&finder->alive, ids[finder->started]);
        size_t kept = 0;
        array_each (thread, &finder->alive) {
            offer_thread(summing, *thread);
            if (thread_time_is_alive(summing->profile, *thread, instance->start_ns, INT64_MAX))
                finder->alive.items[kept++] = *thread;
        }
        finder->alive.count = kept;
    }
}

static void restart_threads(struct thread_finder *finder)
{
    finder->started = finder->alive.count = 0;
}

/* `subject` is a function, or for a wait its site. Returns NO_ID for a row that only a window has.
 */
static uint32_t find_row(struct summing *summing, enum time_state state, uint32_t subject)
{
    static const char *const state_names[] = {[TIME_UNSAMPLED] = "[unsampled]",
                                              [TIME_PREEMPTED] = "[preempted]",
                                              [TIME_UNKNOWN] = "[unaccounted]"};
    assert(summing->pass != PASS_STACKS);
    uint32_t id = id_map_get(&summing->row_ids, id_map_key(state, subject));
    if (id != NO_ID || summing->pass == PASS_WINDOWS)
        return id;
    struct why_row row = {
        .state = state, .function = subject, .under = NO_ID, .stack = NO_ID, .worst = NO_ID};
    if (state == TIME_BLOCKED) {
        const struct wait_site *site = &summing->idleness.sites.items[subject];
        row.function = site->call;
        row.under = site->under;
        row.purpose = site->purpose;
    }
    row.name =
        state_names[state] ? state_names[state] : function_name(summing->profile, row.function);
    id = (uint32_t)summing->breakdown->count;
    id_map_put(&summing->row_ids, id_map_key(state, subject), id);
    array_push(summing->breakdown, (struct row_sums){row});
    array_push(&summing->scratch, (struct row_scratch){0});
    return id;
}

/* Returns the row, or NO_ID. Remainders can be negative, since a sample stands for a period. */
static uint32_t add_time(struct summing *summing, enum time_state state, uint32_t subject,
                         int64_t ns)
{
    saturating_add(&summing->counted_ns, ns);
    uint32_t id = summing->pass == PASS_STACKS || !ns ? NO_ID : find_row(summing, state, subject);
    if (id == NO_ID)
        return id;
    struct row_scratch *scratch = &summing->scratch.items[id];
    if (!scratch->touched)
        array_push(&summing->touched, id);
    scratch->touched = true;
    scratch->ns += (double)ns;
    return id;
}

/* Makes the stack its row's main one if it has the most time so far. */
static void offer_main_stack(struct summing *summing, uint32_t id, uint32_t stack, double ns)
{
    if (id == NO_ID || summing->pass != PASS_ROWS || stack == STACK_EMPTY)
        return;
    struct why_row *row = &summing->breakdown->items[id].row;
    if (row->stack == NO_ID || ns > summing->scratch.items[id].main_stack_ns) {
        summing->scratch.items[id].main_stack_ns = ns;
        row->stack = stack;
    }
}

static void count_slow_functions(struct summing *summing, uint32_t stack)
{
    const struct profile *profile = summing->profile;
    uint32_t stamp = summing->index + 1;
    for (; stack != STACK_EMPTY && summing->last_of_stack[stack] != stamp;
         stack = profile->stacks.items[stack].parent) {
        summing->last_of_stack[stack] = stamp;
        const struct profile_location *location = profile_stack_location(profile, stack);
        for (uint32_t i = 0; i < location->frame_count; i++) {
            uint32_t function = profile->frames.items[location->first_frame + i].function;
            summing->slow_counts[function] += summing->last_of_function[function] != stamp;
            summing->last_of_function[function] = stamp;
        }
    }
}

static double extra_ns_of_stack(const struct summing *summing, uint32_t stack)
{
    const struct index_list *members = summing->groups->members;
    return (double)summing->stacks[GROUP_SLOW][stack].value / (double)members[GROUP_SLOW].count -
           (double)summing->stacks[GROUP_TYPICAL][stack].value /
               (double)members[GROUP_TYPICAL].count;
}

static void add_sample(struct summing *summing, uint32_t stack, struct weight weight)
{
    summing->thread_ran = true;
    saturating_add(&summing->running_ns, -weight.value);
    if (summing->pass != PASS_STACKS) {
        uint32_t id = add_time(summing, time_state_of_stack(summing->profile, stack),
                               summing->choices[stack].function, weight.value);
        offer_main_stack(summing, id, stack, extra_ns_of_stack(summing, stack));
        if (id != NO_ID && summing->pass == PASS_ROWS && summing->group == GROUP_SLOW &&
            summing->profile->stack_marks.items[stack] & MARK_ESTIMATED)
            summing->scratch.items[id].slow_estimated_ns += (double)weight.value;
        return;
    }
    weight_add(&summing->stacks[summing->group][stack], weight);
    if (summing->group == GROUP_SLOW && weight.count) {
        summing->breakdown->slow_samples += weight.count;
        count_slow_functions(summing, stack);
    }
}

/* The blocked span that begins within the slack of the end of `span`, or the count of spans. */
static size_t next_wait(const struct profile_thread *thread, size_t span)
{
    const struct profile_span *spans = thread->spans.items;
    for (size_t next = span + 1; next < thread->spans.count; next++) {
        if (spans[next].start_ns - spans[span + 1].start_ns > slack_ns)
            break;
        if (spans[next].state == THREAD_BLOCKED)
            return next;
    }
    return thread->spans.count;
}

/* The interval ended without this thread's waking, so it was not waiting on the interval's behalf:
 * neither then, nor when it waited in the same place earlier, as one that polls does. */
static struct unrelated_waits find_unrelated_waits(const struct summing *summing, uint32_t id)
{
    const struct profile *profile = summing->profile;
    const struct profile_thread *thread = &profile->threads.items[id];
    struct unrelated_waits found = {INT64_MAX, NO_ID};
    int64_t stop_ns = summing->instance.stop_ns;
    size_t span = profile_span_at(thread, stop_ns - 1);
    if (span >= thread->spans.count || thread->spans.items[span].state != THREAD_BLOCKED)
        return found;
    int64_t start_ns = thread->spans.items[span].start_ns;
    int64_t overhang_ns = profile_span_end_ns(profile, thread, span) - stop_ns;
    bool is_slight =
        overhang_ns <= MAX(slack_ns, summing->why->resolution_ns) ||
        (profile_is_polled(profile, thread) && overhang_ns / SLACK_IN_POLLS <= profile->period_ns);
    bool ends_in_time = start_ns > summing->instance.start_ns && span + 1 < thread->spans.count &&
                        is_slight && overhang_ns <= (stop_ns - start_ns) / 4;
    if (thread->id.tid >= RECORD_FIRST_GOROUTINE_TID)
        ends_in_time = overhang_ns <= RECORD_GOROUTINE_POLL_NS / 2;
    if (ends_in_time)
        span = next_wait(thread, span);
    else
        found.from_ns = start_ns;
    if (span < thread->spans.count && thread->spans.items[span].stack != STACK_EMPTY)
        found.site = summing->idleness.sites.of_stack[thread->spans.items[span].stack];
    return found;
}

/* Polling sees the end of a wait late, so one that was over before the interval seems to be in it.
 */
static bool is_stale(const struct summing *summing, const struct span_piece *piece)
{
    const struct profile *profile = summing->profile;
    const struct profile_thread *thread = &profile->threads.items[piece->thread];
    size_t span = (size_t)(piece->span - thread->spans.items);
    return profile_is_polled(profile, thread) &&
           piece->span->start_ns < summing->instance.start_ns &&
           (profile_span_end_ns(profile, thread, span) - summing->instance.start_ns) /
                   SLACK_IN_POLLS <=
               profile->period_ns;
}

static bool is_unrelated(const struct summing *summing, const struct span_piece *piece,
                         uint32_t site)
{
    if (summing->pass == PASS_WINDOWS)
        return false;
    return is_stale(summing, piece) ||
           (summing->threads.found.count > 1 &&
            (piece->start_ns >= summing->unrelated.from_ns || site == summing->unrelated.site ||
             idleness_covers(&summing->idleness, piece)));
}

static void add_wait(struct summing *summing, const struct span_piece *piece)
{
    const struct wait_sites *sites = &summing->idleness.sites;
    if (is_unrelated(summing, piece, sites->of_stack[piece->stack]))
        return;
    int64_t ns = piece->stop_ns - piece->start_ns;
    uint32_t id =
        add_time(summing, TIME_BLOCKED, wait_sites_row(sites, summing->profile, piece->span), ns);
    bool is_slow = summing->pass == PASS_ROWS && summing->group == GROUP_SLOW;
    offer_main_stack(summing, id, piece->stack, is_slow ? (double)ns : 0);
    if (summing->pass == PASS_WINDOWS && id != NO_ID)
        summing->breakdown->items[id].wait_lengths[summing->window] +=
            (double)ns * (double)span_piece_whole_ns(summing->profile, piece);
    if (is_slow && id != NO_ID)
        wait_group_add(&summing->scratch.items[id].slow_waits, summing->profile, piece);
}

static void add_span(void *context, const struct span_piece *piece)
{
    struct summing *summing = context;
    int64_t ns = piece->stop_ns - piece->start_ns;
    if (piece->state == THREAD_RUNNING) {
        summing->thread_ran = true;
        saturating_add(&summing->running_ns, ns);
    } else if (piece->state == THREAD_PREEMPTED) {
        add_time(summing, TIME_PREEMPTED, NO_ID, ns);
    } else {
        add_wait(summing, piece);
    }
}

static void add_stretch(struct summing *summing, uint32_t thread, struct interval stretch)
{
    const struct profile *profile = summing->profile;
    const struct selection *selection = summing->time.selection;
    summing->running_ns = 0;
    if (summing->pass != PASS_STACKS)
        selection_each_span(selection, thread, stretch.start_ns, stretch.stop_ns, add_span,
                            summing);
    struct sample_range range =
        thread_time_samples(&summing->time, thread, stretch.start_ns, stretch.stop_ns);
    for (; range.next < range.end; range.next++) {
        /* An unsampled entry is a sum for some longer time, which may lie elsewhere. */
        if (profile->samples.stack[*range.next] != STACK_UNSAMPLED)
            add_sample(summing, profile->samples.stack[*range.next],
                       profile->weights.items[profile->samples.weight[*range.next]]);
    }
    if (thread_time_has_spans(selection, thread))
        add_time(summing, TIME_UNSAMPLED, NO_ID, summing->running_ns);
}

/* Leaves the interval's time in the scratch of the rows that are `touched`. */
static void add_interval(struct summing *summing, struct instance instance)
{
    assert(instance.duration_ns >= 0 && !summing->touched.count);
    summing->instance = instance;
    summing->counted_ns = 0;
    find_threads(summing);
    bool has_many = summing->threads.found.count > 1;
    summing->breakdown->many_threads |= has_many;
    array_each (thread, &summing->threads.found) {
        if (has_many && summing->pass == PASS_ROWS)
            summing->unrelated = find_unrelated_waits(summing, *thread);
        summing->thread_ran = false;
        for (size_t i = 0; i < instance_stretch_count(&instance); i++)
            add_stretch(summing, *thread, instance_stretch(&instance, i));
        if (summing->pass == PASS_ROWS && summing->group == GROUP_SLOW)
            summing->breakdown->active_threads += summing->thread_ran;
    }
    int64_t unknown_ns =
        saturating_sum(instance.duration_ns, -MAX(summing->counted_ns, -INT64_MAX));
    add_time(summing, TIME_UNKNOWN, NO_ID, has_many ? MAX(0, unknown_ns) : unknown_ns);
}

static double take_scratch(struct summing *summing, uint32_t id)
{
    struct row_scratch *scratch = &summing->scratch.items[id];
    double ns = scratch->ns;
    scratch->ns = 0;
    scratch->touched = false;
    return ns;
}

static void close_interval(struct summing *summing)
{
    array_each (id, &summing->touched) {
        struct row_sums *sums = &summing->breakdown->items[*id];
        double ns = take_scratch(summing, *id);
        /* Eight threads that wait for one lock do not delay an interval eight times over. */
        if (summing->threads.found.count > 1)
            ns = fmin(
                ns, (double)summing->instance.duration_ns +
                        (why_row_is_sampled(&sums->row) ? (double)summing->profile->period_ns : 0));
        moments_add(&sums->ns[summing->group], ns);
        if (summing->group != GROUP_SLOW)
            continue;
        sums->row.slow_count += ns > 0;
        if (ns > sums->worst_ns) {
            sums->worst_ns = ns;
            sums->row.worst = summing->index;
        }
    }
    summing->touched.count = 0;
}

static bool sum_groups(struct summing *summing, enum pass pass, struct progress *progress)
{
    const struct index_list *members = summing->groups->members;
    size_t total = members[GROUP_SLOW].count + members[GROUP_TYPICAL].count;
    size_t done = pass == PASS_STACKS ? 0 : total;
    summing->pass = pass;
    for (summing->group = 0; summing->group < GROUP_COUNT; summing->group++) {
        restart_threads(&summing->threads);
        array_each (member, &members[summing->group]) {
            if (done++ % INTERVALS_PER_REPORT == 0 &&
                !progress_report(progress, "comparing intervals", done, 2 * total))
                return false;
            summing->index = (uint32_t)*member;
            add_interval(summing, why_interval(summing->why, *member));
            close_interval(summing);
        }
    }
    return true;
}

static void sum_windows(struct summing *summing)
{
    summing->pass = PASS_WINDOWS;
    for (enum window window = 0; window < WINDOW_COUNT; window++) {
        summing->window = window;
        restart_threads(&summing->threads);
        array_each (time, &summing->groups->windows[window]) {
            int64_t length_ns = time->stop_ns - time->start_ns;
            add_interval(summing,
                         (struct instance){time->start_ns, time->stop_ns, length_ns, NO_ID});
            moments_add(&summing->breakdown->window_lengths[window], (double)length_ns);
            array_each (id, &summing->touched)
                rate_sums_add(&summing->breakdown->items[*id].windows[window],
                              take_scratch(summing, *id), (double)length_ns);
            summing->touched.count = 0;
        }
    }
}

static void choose_functions(struct summing *summing)
{
    struct group_samples samples = {summing->profile, .slow_counts = summing->slow_counts};
    for (enum group group = 0; group < GROUP_COUNT; group++) {
        samples.stacks[group] = summing->stacks[group];
        samples.interval_counts[group] = summing->groups->members[group].count;
    }
    summing->choices = function_choices_make(&samples);
}

static void finish_row(const struct summing *summing, struct why_row *row)
{
    const struct profile *profile = summing->profile;
    row->slow_count =
        row->slow_count * summing->why->slow_count / summing->groups->members[GROUP_SLOW].count;
    if (row->stack == NO_ID)
        return;
    fold_stack_path(profile, row->stack, &row->path);
    size_t place = row->state == TIME_BLOCKED ? call_site_of_wait(profile, &row->path) : 0;
    while (place + 1 < row->path.count && row->path.items[place] != row->function)
        place++;
    row->path.count = place + 1;
    if (row->state == TIME_BLOCKED)
        return;
    row->under = call_site_caller(profile, &row->path, place);
    row->needs_under = summing->choices[row->stack].is_wrapped ||
                       call_site_origin(profile, row->function) >= ORIGIN_RUNTIME;
}

static void summarize_waits(const struct summing *summing)
{
    struct holder_search search = {summing->profile, &summing->idleness.sites};
    for (size_t id = 0; id < summing->breakdown->count; id++) {
        struct row_sums *sums = &summing->breakdown->items[id];
        const struct row_scratch *scratch = &summing->scratch.items[id];
        struct wait_summary *wait = &sums->row.wait;
        if (sums->row.state == TIME_BLOCKED)
            *wait = wait_group_summarize(&scratch->slow_waits, sums->row.purpose, &search);
        sums->row.is_estimate =
            wait->is_estimate || scratch->slow_estimated_ns > fabs(sums->ns[GROUP_SLOW].sum) / 20;
        sums->row.is_relayed = wait->holder_count && sums->row.purpose != WAIT_FOR_LOCK &&
                               summing->breakdown->many_threads &&
                               summing->threads.ever_found[wait->holders[0].thread];
    }
    holder_search_free(&search);
}

static void free_summing(struct summing *summing)
{
    thread_time_free(&summing->time);
    idleness_free(&summing->idleness);
    array_free(&summing->threads.by_tid);
    array_free(&summing->threads.by_start);
    array_free(&summing->threads.alive);
    array_free(&summing->threads.found);
    free(summing->threads.ever_found);
    for (enum group group = 0; group < GROUP_COUNT; group++)
        free(summing->stacks[group]);
    free(summing->slow_counts);
    free(summing->last_of_function);
    free(summing->last_of_stack);
    free(summing->choices);
    id_map_free(&summing->row_ids);
    array_each (scratch, &summing->scratch)
        wait_group_free(&scratch->slow_waits);
    array_free(&summing->scratch);
    array_free(&summing->touched);
}

bool breakdown_sum(const struct selection *selection, const struct why *why,
                   const struct why_groups *groups, struct progress *progress,
                   struct breakdown *breakdown)
{
    const struct profile *profile = selection->profile;
    struct summing summing = {profile,
                              why,
                              groups,
                              breakdown,
                              thread_time_of(selection),
                              idleness_find(selection),
                              thread_finder_of(profile)};
    for (enum group group = 0; group < GROUP_COUNT; group++)
        summing.stacks[group] = memory_zeroed(profile->stacks.count, sizeof(struct weight));
    summing.slow_counts = memory_zeroed(profile->functions.count + 1, sizeof(uint32_t));
    summing.last_of_function = memory_zeroed(profile->functions.count + 1, sizeof(uint32_t));
    summing.last_of_stack = memory_zeroed(profile->stacks.count, sizeof(uint32_t));

    bool finished = sum_groups(&summing, PASS_STACKS, progress);
    if (finished) {
        choose_functions(&summing);
        finished = sum_groups(&summing, PASS_ROWS, progress);
    }
    if (!finished)
        array_free(breakdown);
    else if (breakdown->many_threads)
        sum_windows(&summing);
    breakdown->active_threads /= (double)groups->members[GROUP_SLOW].count;
    array_each (sums, breakdown)
        finish_row(&summing, &sums->row);
    summarize_waits(&summing);
    free_summing(&summing);
    return finished;
}
