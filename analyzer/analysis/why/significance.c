/* Gives each row its extra time, its error and its outcome, and finds the other labels and timers
 * that go with being slow. hotspan-latency(7) states the tests. */
#include <assert.h>
#include <math.h>
#include <string.h>

#include "analysis/covered_time.h"
#include "analysis/saturating.h"
#include "analysis/why/steps.h"

/* The gap, in spreads of the typical intervals. The longest 5% of a normal distribution lie 1.5
 * spreads out, and those of an exponential one 3. */
static const double gap_of_a_long_tail = 2.5, gap_of_a_second_mode = 8;
static const double least_share_of_gap = 0.05, least_share_of_typical = 0.02;
/* A row is not background if its rate rises by this part of its own, or of one thread's. */
static const double least_rise = 0.25, least_drop_at_the_end = 0.75;
/* Of a log's resolution: about so much of an interval may seem to lie in its neighbours. */
static const double misplaced_share = 0.6;
enum { SAMPLES_TO_BE_TESTED = 5, SAMPLES_OF_A_STALL = 20, TYPICAL_INTERVALS_OF_A_STALL = 10 };

struct significance_test {
    const struct why *why;
    double counts[GROUP_COUNT];
    double period_ns;
    double misplaced_ns;
    double growth;         /* of the whole interval, from typical to slow */
    double selection_bias; /* what picking the longest intervals can do to any part of them */
    double critical_score;
    double oversampled_ns; /* by how much a slow interval's samples exceed its running time */
};

static double mean_ns(const struct significance_test *test, const struct row_sums *sums,
                      enum group group)
{
    return sums->ns[group].sum / test->counts[group];
}

static double variance(const struct significance_test *test, const struct row_sums *sums,
                       enum group group)
{
    return moments_variance(sums->ns[group], (size_t)test->counts[group]);
}

/* Welch's interval for the mean of the slow, less `factor` times the mean of the typical. */
static double error_ns(const struct significance_test *test, const struct row_sums *sums,
                       double factor)
{
    double parts[GROUP_COUNT], sum = 0, spread = 0;
    for (enum group group = 0; group < GROUP_COUNT; group++) {
        double count = test->counts[group];
        parts[group] = variance(test, sums, group) / count;
        /* A lone interval shows no variance: it has that of the others, and of its samples. */
        if (count < 2)
            parts[group] =
                variance(test, sums, GROUP_TYPICAL) +
                (why_row_is_sampled(&sums->row) ? sums->ns[group].sum * test->period_ns : 0);
        parts[group] *= group == GROUP_TYPICAL ? factor * factor : 1;
        spread +=
            parts[group] * parts[group] / (test->counts[count < 2 ? GROUP_TYPICAL : group] - 1);
        sum += parts[group];
    }
    /* Where nothing was sampled, one sample might still have been. */
    if (why_row_is_sampled(&sums->row))
        sum += pow(test->period_ns / test->counts[GROUP_SLOW], 2);
    return statistics_t95(spread > 0 ? sum * sum / spread : INFINITY) * sqrt(sum);
}

/* In standard deviations of what the slow would show, were they `factor` times the typical. */
static double score(const struct significance_test *test, const struct row_sums *sums,
                    double factor)
{
    double typical_ns = fmax(0, mean_ns(test, sums, GROUP_TYPICAL));
    double typical_variance = variance(test, sums, GROUP_TYPICAL);
    if (why_row_is_sampled(&sums->row)) {
        double bunching = typical_ns > 0 ? typical_variance / (typical_ns * test->period_ns) : 1;
        return statistics_rate_score(
                   sums->ns[GROUP_SLOW].sum / test->period_ns, factor * test->counts[GROUP_SLOW],
                   sums->ns[GROUP_TYPICAL].sum / test->period_ns, test->counts[GROUP_TYPICAL]) /
               sqrt(fmax(1, bunching));
    }
    double deviation =
        factor *
        sqrt(typical_variance * (1 / test->counts[GROUP_SLOW] + 1 / test->counts[GROUP_TYPICAL]));
    return (mean_ns(test, sums, GROUP_SLOW) - factor * typical_ns) / fmax(deviation, 1);
}

static bool grew_beyond(const struct significance_test *test, const struct row_sums *sums,
                        double factor, double allowance_ns)
{
    double excess_ns = mean_ns(test, sums, GROUP_SLOW) - allowance_ns -
                       factor * fmax(0, mean_ns(test, sums, GROUP_TYPICAL));
    return excess_ns > error_ns(test, sums, factor) &&
           score(test, sums, factor) > test->critical_score;
}

/* One stall among many slow intervals has an error as large as its mean. It is no chance all the
 * same if it makes much of the gap, and is many times as long as a whole typical interval. */
static bool is_rare_stall(const struct significance_test *test, const struct row_sums *sums)
{
    bool is_measured = sums->row.state == TIME_BLOCKED && sums->row.function != FUNCTION_UNPLACED;
    bool is_well_sampled =
        why_row_is_sampled(&sums->row) && sums->worst_ns >= SAMPLES_OF_A_STALL * test->period_ns;
    return (is_measured || is_well_sampled) && sums->row.extra_ns > test->why->gap_ns / 4 &&
           sums->worst_ns >= TYPICAL_INTERVALS_OF_A_STALL * (double)test->why->typical_ns;
}

static enum why_outcome classify(const struct significance_test *test, const struct row_sums *sums)
{
    const struct why *why = test->why;
    double extra_ns = (double)sums->row.extra_ns;
    bool is_remainder = sums->row.state == TIME_UNKNOWN || sums->row.state == TIME_UNSAMPLED;
    if (is_remainder && why->profile->traits & STREAM_STATES_ESTIMATED &&
        extra_ns <= test->period_ns)
        return WHY_NOISE;
    if (why->gap_ns > 0 && extra_ns > test->misplaced_ns + 2 * test->oversampled_ns &&
        is_rare_stall(test, sums))
        return WHY_CAUSE;
    if (fabs(extra_ns) <= fmax((double)sums->row.error_ns, test->misplaced_ns) ||
        fabs(score(test, sums, 1)) <= test->critical_score)
        return WHY_NOISE;
    if (why->gap_ns <= 0 || extra_ns < least_share_of_gap * (double)why->gap_ns ||
        extra_ns < least_share_of_typical * (double)why->typical_ns)
        return WHY_MINOR;
    /* Taking a sample slows a thread, so very short intervals are slow for having been sampled. */
    double allowance_ns = why_row_is_sampled(&sums->row) ? 2 * test->oversampled_ns : 0;
    return grew_beyond(test, sums, test->selection_bias, allowance_ns) ? WHY_CAUSE : WHY_ORDINARY;
}

static struct significance_test prepare_test(const struct breakdown *breakdown,
                                             const struct why_groups *groups, const struct why *why)
{
    struct significance_test test = {
        .why = why,
        .counts = {(double)groups->members[GROUP_SLOW].count,
                   (double)groups->members[GROUP_TYPICAL].count},
        .misplaced_ns = misplaced_share * (double)why->resolution_ns,
        .period_ns = (double)MAX(why->profile->period_ns, 1),
        .growth = fmax(1, groups->mean_ns[GROUP_SLOW] / fmax(1, groups->mean_ns[GROUP_TYPICAL])),
    };
    double spreads = (double)why->gap_ns / (double)MAX(groups->spread_ns, 1);
    test.selection_bias = spreads > gap_of_a_second_mode ? 1
                          : spreads > gap_of_a_long_tail ? test.growth
                                                         : 2 * test.growth;
    size_t comparisons = 0;
    array_each (sums, breakdown) {
        double all_ns = fabs(sums->ns[GROUP_SLOW].sum) + fabs(sums->ns[GROUP_TYPICAL].sum);
        comparisons +=
            all_ns >= (why_row_is_sampled(&sums->row) ? SAMPLES_TO_BE_TESTED * test.period_ns : 1);
        if (sums->row.state == TIME_UNSAMPLED || sums->row.state == TIME_UNKNOWN)
            test.oversampled_ns += fmax(0, -mean_ns(&test, sums, GROUP_SLOW));
    }
    test.critical_score = statistics_critical_score(comparisons);
    return test;
}

static void measure(const struct significance_test *test, struct row_sums *sums)
{
    double slow_ns = mean_ns(test, sums, GROUP_SLOW);
    double typical_ns = mean_ns(test, sums, GROUP_TYPICAL);
    sums->row.slow_ns = statistics_round(slow_ns);
    sums->row.typical_ns = statistics_round(typical_ns);
    sums->row.extra_ns = statistics_round(slow_ns - typical_ns);
    double estimate_error_ns = (double)sums->row.wait.error_ns / test->counts[GROUP_SLOW];
    sums->row.error_ns = statistics_round(hypot(error_ns(test, sums, 1), estimate_error_ns));
    sums->row.outcome = classify(test, sums);
}

enum rise { RISE_NONE, RISE_UNCERTAIN, RISE_CERTAIN };

/* Whether the row's rate while slow intervals are open is above its rate in another window. */
static enum rise rise_over(const struct breakdown *breakdown, const struct row_sums *sums,
                           enum window window, double least_rate)
{
    if (!(breakdown->window_lengths[window].sum > 0))
        return RISE_NONE;
    struct rate during =
        rate_of(sums->windows[WINDOW_DURING_SLOW], breakdown->window_lengths[WINDOW_DURING_SLOW]);
    struct rate other = rate_of(sums->windows[window], breakdown->window_lengths[window]);
    double rise = during.value - other.value;
    double least_part = window == WINDOW_AFTER_SLOW ? least_drop_at_the_end : least_rise;
    if (rise <= fmax(least_part * fmin(during.value, 1), least_rate))
        return RISE_NONE;
    bool is_absent = window == WINDOW_OUTSIDE_SLOW && other.value <= during.value / 10;
    return is_absent || rise > 3 * sqrt(during.variance + other.variance) ? RISE_CERTAIN
                                                                          : RISE_UNCERTAIN;
}

/* A lock that is always contended has about as many waiters during a stall, but they wait longer.
 */
static bool lock_waits_are_longer(const struct row_sums *sums)
{
    const double least_factor = 5;
    double mean_ns[WINDOW_COUNT];
    for (enum window window = 0; window < WINDOW_COUNT; window++)
        mean_ns[window] = sums->wait_lengths[window] / fmax(1, sums->windows[window].amounts.sum);
    return sums->row.purpose == WAIT_FOR_LOCK && mean_ns[WINDOW_OUTSIDE_SLOW] > 0 &&
           mean_ns[WINDOW_DURING_SLOW] >= least_factor * mean_ns[WINDOW_OUTSIDE_SLOW];
}

/* With several threads, a row can be a cause only if it is tied to the slow intervals: there is
 * more of it while they are open than at other times, or it is a wait that is over when they end,
 * or it is the work of the only thread that ran. */
static void test_for_background(const struct breakdown *breakdown, const struct why *why,
                                struct row_sums *sums)
{
    struct why_row *row = &sums->row;
    bool is_blocked = row->state == TIME_BLOCKED;
    if (row->state == TIME_UNKNOWN || (!is_blocked && breakdown->active_threads < 1.5) ||
        (double)row->extra_ns < least_share_of_gap * (double)why->gap_ns ||
        row->outcome == WHY_MINOR)
        return;
    double least_rate = least_share_of_gap * (double)why->gap_ns / fmax(1, (double)why->slow_ns);
    enum rise outside = rise_over(breakdown, sums, WINDOW_OUTSIDE_SLOW, least_rate);
    enum rise after =
        is_blocked ? rise_over(breakdown, sums, WINDOW_AFTER_SLOW, least_rate) : RISE_NONE;
    if (outside != RISE_CERTAIN && after != RISE_CERTAIN && !lock_waits_are_longer(sums))
        row->outcome = outside == RISE_NONE ? WHY_BACKGROUND : WHY_NOISE;
}

/* A wait for another thread's work is as long as that work, which says more and comes first. */
static int64_t rank_of(const struct why_row *row)
{
    return row->is_relayed && row->extra_ns > 0 ? row->extra_ns / 2 : row->extra_ns;
}

static int compare_rows(const void *left, const void *right)
{
    const struct why_row *a = left, *b = right;
    if ((a->outcome == WHY_BACKGROUND) != (b->outcome == WHY_BACKGROUND))
        return a->outcome == WHY_BACKGROUND ? 1 : -1;
    if (rank_of(a) != rank_of(b))
        return COMPARE(rank_of(b), rank_of(a));
    int order = strcmp(a->name, b->name);
    return order ? order : COMPARE(a->stack, b->stack);
}

/* Each row was rounded to a nanosecond; the first takes up the difference. */
static void absorb_rounding(struct why *why)
{
    int64_t missing_ns = why->gap_ns;
    array_each (row, &why->rows)
        saturating_add(&missing_ns, -row->extra_ns);
    int64_t most_ns = (int64_t)why->rows.count + 1;
    if (why->rows.count && missing_ns >= -most_ns && missing_ns <= most_ns)
        why->rows.items[0].extra_ns += missing_ns;
}

void significance_test_rows(struct breakdown *breakdown, const struct why_groups *groups,
                            struct why *why)
{
    assert(groups->members[GROUP_SLOW].count > 0 && groups->members[GROUP_TYPICAL].count > 1);
    struct significance_test test = prepare_test(breakdown, groups, why);
    array_each (sums, breakdown)
        measure(&test, sums);
    if (breakdown->many_threads)
        array_each (sums, breakdown)
            test_for_background(breakdown, why, sums);
    array_each (sums, breakdown) {
        if (sums->row.slow_ns || sums->row.typical_ns)
            array_push(&why->rows, sums->row);
        else
            array_free(&sums->row.path);
    }
    array_free(breakdown);
    array_sort(&why->rows, compare_rows);
    absorb_rounding(why);
    why->oversampled_ns = statistics_round(test.oversampled_ns);
}

/* A timer that runs on the interval's own thread is looked for there; any other, everywhere. */
static const struct interval_set *times_near(const struct covered_time *covered,
                                             const struct instance *instance)
{
    const struct interval_set *own = covered_time_on_thread(covered, instance->thread);
    return instance->thread != NO_ID && own->count ? own : &covered->anywhere;
}

struct group_overlap {
    struct rate share; /* of time, not of intervals: a longer one meets more of anything */
    size_t count;
};

static struct group_overlap measure_overlap(const struct why *why, const struct why_groups *groups,
                                            enum group group, const struct covered_time *covered)
{
    const struct index_list *members = &groups->members[group];
    struct rate_sums sums = {0};
    struct moments durations = {0};
    size_t count = 0;
    array_each (member, members) {
        struct instance instance = why_interval(why, *member);
        double ns = 0;
        for (size_t i = 0; i < instance_stretch_count(&instance); i++) {
            struct interval stretch = instance_stretch(&instance, i);
            ns += (double)interval_set_overlap_ns(times_near(covered, &instance), stretch.start_ns,
                                                  stretch.stop_ns);
        }
        rate_sums_add(&sums, ns, (double)instance.duration_ns);
        moments_add(&durations, (double)instance.duration_ns);
        count += ns > 0;
    }
    size_t whole_count = group == GROUP_SLOW ? why->slow_count : why->typical_count;
    return (struct group_overlap){rate_of(sums, durations), count * whole_count / members->count};
}

static void test_overlap(const struct why_groups *groups, const struct instances *other,
                         double critical_score, struct why *why)
{
    const double least_share = 0.05, least_factor = 2;
    struct covered_time covered = covered_time_of(why->profile, other);
    struct group_overlap slow = measure_overlap(why, groups, GROUP_SLOW, &covered);
    if (slow.share.value >= least_share) {
        struct group_overlap typical = measure_overlap(why, groups, GROUP_TYPICAL, &covered);
        if (slow.share.value >= least_factor * typical.share.value &&
            slow.share.value - typical.share.value >
                critical_score * sqrt(slow.share.variance + typical.share.variance))
            array_push(&why->overlaps,
                       (struct why_overlap){*other, slow.share.value, typical.share.value,
                                            slow.count, typical.count});
    }
    covered_time_free(&covered);
}

static int compare_overlaps(const void *left, const void *right)
{
    const struct why_overlap *a = left, *b = right;
    return COMPARE(b->slow_share - b->typical_share, a->slow_share - a->typical_share);
}

bool significance_find_overlaps(const struct why_groups *groups, struct progress *progress,
                                struct why *why)
{
    size_t count = why->profile->labels->count + why->profile->timers.count;
    double critical_score = statistics_critical_score(count - 1);
    struct instances other;
    for (size_t index = 0; instances_next(why->profile, &index, &other);) {
        if (!progress_report(progress, "looking for overlaps", index, count))
            return false;
        if (other.label != why->subject.label || other.timer != why->subject.timer)
            test_overlap(groups, &other, critical_score, why);
    }
    array_sort(&why->overlaps, compare_overlaps);
    return true;
}
