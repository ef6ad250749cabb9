#include "analysis/why/why_verdicts.h"

#include <math.h>
#include <string.h>

#include "analysis/saturating.h"

/* The gap, in spreads of the typical intervals. The longest 5% of a normal distribution lie 1.5
 * spreads out, and those of an exponential one 3. */
static const double gap_of_a_long_tail = 2.5, gap_of_another_kind = 8;
static const double least_share_of_gap = 0.05, least_share_of_typical = 0.02;
/* Background work grows no faster than the interval does, give or take this factor. */
static const double steady_factor = 1.25;
enum { SAMPLES_TO_BE_TESTED = 5 };

struct significance_test {
    const struct why *why;
    double counts[GROUP_COUNT];
    double period_ns;
    double growth;         /* of the whole interval, from typical to slow */
    double selection_bias; /* what picking the longest intervals can do to any part of them */
    double critical_score;
    double oversampled_ns; /* by how much a slow interval's samples exceed its running time */
};

static double mean_ns(const struct significance_test *test, const struct tally *tally,
                      enum group group)
{
    return tally->ns[group].sum / test->counts[group];
}

static double variance(const struct significance_test *test, const struct tally *tally,
                       enum group group)
{
    return moments_variance(tally->ns[group], (size_t)test->counts[group]);
}

/* Welch's interval for the mean of the slow, less `factor` times the mean of the typical. */
static double error_ns(const struct significance_test *test, const struct tally *tally,
                       double factor)
{
    double parts[GROUP_COUNT], sum = 0, spread = 0;
    for (enum group group = 0; group < GROUP_COUNT; group++) {
        double count = test->counts[group];
        parts[group] = variance(test, tally, group) / count;
        /* A lone interval shows no variance: it has that of the others, and of its samples. */
        if (count < 2)
            parts[group] = variance(test, tally, GROUP_TYPICAL) +
                           (tally_is_sampled(tally) ? tally->ns[group].sum * test->period_ns : 0);
        parts[group] *= group == GROUP_TYPICAL ? factor * factor : 1;
        spread +=
            parts[group] * parts[group] / (test->counts[count < 2 ? GROUP_TYPICAL : group] - 1);
        sum += parts[group];
    }
    /* Where nothing was sampled, one sample might still have been. */
    if (tally_is_sampled(tally))
        sum += pow(test->period_ns / test->counts[GROUP_SLOW], 2);
    return statistics_t95(spread > 0 ? sum * sum / spread : INFINITY) * sqrt(sum);
}

/* In standard deviations of what the slow would show, were they `factor` times the typical. */
static double score(const struct significance_test *test, const struct tally *tally, double factor)
{
    double typical_ns = fmax(0, mean_ns(test, tally, GROUP_TYPICAL));
    double typical_variance = variance(test, tally, GROUP_TYPICAL);
    if (tally_is_sampled(tally)) {
        double bunching = typical_ns > 0 ? typical_variance / (typical_ns * test->period_ns) : 1;
        return statistics_rate_score(
                   tally->ns[GROUP_SLOW].sum / test->period_ns, factor * test->counts[GROUP_SLOW],
                   tally->ns[GROUP_TYPICAL].sum / test->period_ns, test->counts[GROUP_TYPICAL]) /
               sqrt(fmax(1, bunching));
    }
    double deviation =
        factor *
        sqrt(typical_variance * (1 / test->counts[GROUP_SLOW] + 1 / test->counts[GROUP_TYPICAL]));
    return (mean_ns(test, tally, GROUP_SLOW) - factor * typical_ns) / fmax(deviation, 1);
}

static bool grew_beyond(const struct significance_test *test, const struct tally *tally,
                        double factor, double allowance_ns)
{
    double excess_ns = mean_ns(test, tally, GROUP_SLOW) - allowance_ns -
                       factor * fmax(0, mean_ns(test, tally, GROUP_TYPICAL));
    return excess_ns > error_ns(test, tally, factor) &&
           score(test, tally, factor) > test->critical_score;
}

static enum why_verdict judge(const struct significance_test *test, const struct tally *tally)
{
    const struct why *why = test->why;
    double extra_ns = (double)tally->cause.extra_ns;
    if (fabs(extra_ns) <= (double)tally->cause.error_ns ||
        fabs(score(test, tally, 1)) <= test->critical_score)
        return VERDICT_NOISE;
    if (why->gap_ns <= 0 || extra_ns < least_share_of_gap * (double)why->gap_ns ||
        extra_ns < least_share_of_typical * (double)why->typical_ns)
        return VERDICT_MINOR;
    /* Taking a sample slows a thread, so very short intervals are slow for having been sampled. */
    double allowance_ns = tally_is_sampled(tally) ? 2 * test->oversampled_ns : 0;
    return grew_beyond(test, tally, test->selection_bias, allowance_ns) ? VERDICT_CAUSE
                                                                        : VERDICT_ORDINARY;
}

static struct significance_test prepare_test(const struct why_tallies *tallies,
                                             const struct why_groups *groups, const struct why *why)
{
    struct significance_test test = {
        .why = why,
        .counts = {(double)why->slow_count, (double)why->typical_count},
        .period_ns = (double)MAX(why->profile->period_ns, 1),
        .growth = fmax(1, groups->mean_ns[GROUP_SLOW] / fmax(1, groups->mean_ns[GROUP_TYPICAL])),
    };
    double spreads = (double)why->gap_ns / (double)MAX(groups->spread_ns, 1);
    test.selection_bias = spreads > gap_of_another_kind  ? 1
                          : spreads > gap_of_a_long_tail ? test.growth
                                                         : 2 * test.growth;
    size_t comparisons = 0;
    array_each (tally, tallies) {
        double all_ns = fabs(tally->ns[GROUP_SLOW].sum) + fabs(tally->ns[GROUP_TYPICAL].sum);
        comparisons +=
            all_ns >= (tally_is_sampled(tally) ? SAMPLES_TO_BE_TESTED * test.period_ns : 1);
        if (tally->cause.state == TIME_UNSAMPLED || tally->cause.state == TIME_UNKNOWN)
            test.oversampled_ns += fmax(0, -mean_ns(&test, tally, GROUP_SLOW));
    }
    test.critical_score = statistics_critical_score(comparisons);
    return test;
}

static void weigh(const struct significance_test *test, struct tally *tally)
{
    double slow_ns = mean_ns(test, tally, GROUP_SLOW);
    double typical_ns = mean_ns(test, tally, GROUP_TYPICAL);
    tally->cause.slow_ns = statistics_round(slow_ns);
    tally->cause.typical_ns = statistics_round(typical_ns);
    tally->cause.extra_ns = statistics_round(slow_ns - typical_ns);
    tally->cause.error_ns = statistics_round(error_ns(test, tally, 1));
    tally->cause.verdict = judge(test, tally);
}

/* On several threads, whatever goes on all the time takes longer in a longer interval. That is
 * set aside if the rows come to more than the gap, and the others explain it. */
static void find_background(const struct significance_test *test, struct why_tallies *tallies)
{
    double all_ns = 0, explained_ns = 0, gap_ns = (double)test->why->gap_ns;
    array_each (tally, tallies) {
        all_ns += (double)tally->cause.extra_ns;
        if (tally->cause.verdict == VERDICT_CAUSE &&
            grew_beyond(test, tally, steady_factor * test->growth, 0))
            explained_ns += (double)tally->cause.extra_ns;
    }
    if (all_ns < steady_factor * gap_ns || explained_ns < gap_ns / 2)
        return;
    array_each (tally, tallies) {
        enum why_verdict *verdict = &tally->cause.verdict;
        if ((*verdict == VERDICT_CAUSE || *verdict == VERDICT_ORDINARY) &&
            !grew_beyond(test, tally, steady_factor * test->growth, 0))
            *verdict = VERDICT_BACKGROUND;
    }
}

static int compare_causes(const void *left, const void *right)
{
    const struct why_cause *a = left, *b = right;
    if ((a->verdict == VERDICT_BACKGROUND) != (b->verdict == VERDICT_BACKGROUND))
        return a->verdict == VERDICT_BACKGROUND ? 1 : -1;
    if (a->extra_ns != b->extra_ns)
        return COMPARE(b->extra_ns, a->extra_ns);
    int order = strcmp(a->name, b->name);
    return order ? order : COMPARE(a->stack, b->stack);
}

/* Each row was rounded to a nanosecond; the first takes up the difference. */
static void absorb_rounding(struct why *why)
{
    int64_t missing_ns = why->gap_ns;
    array_each (cause, &why->causes)
        saturating_add(&missing_ns, -cause->extra_ns);
    int64_t most_ns = (int64_t)why->causes.count + 1;
    if (why->causes.count && missing_ns >= -most_ns && missing_ns <= most_ns)
        why->causes.items[0].extra_ns += missing_ns;
}

void why_verdicts_give(struct why_tallies *tallies, const struct why_groups *groups,
                       struct why *why)
{
    struct significance_test test = prepare_test(tallies, groups, why);
    array_each (tally, tallies)
        weigh(&test, tally);
    if (tallies->many_threads)
        find_background(&test, tallies);
    array_each (tally, tallies) {
        if (tally->cause.slow_ns || tally->cause.typical_ns)
            array_push(&why->causes, tally->cause);
        else
            array_free(&tally->cause.path);
    }
    array_free(tallies);
    array_sort(&why->causes, compare_causes);
    absorb_rounding(why);
    why->oversampled_ns = statistics_round(test.oversampled_ns);
}
