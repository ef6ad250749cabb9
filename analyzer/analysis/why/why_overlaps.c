#include "analysis/why/why_overlaps.h"

#include <math.h>

#include "analysis/footprint.h"
#include "analysis/statistics.h"

/* Shares of time are compared, not counts: a longer interval meets more of anything. */
static const double least_share = 0.05, least_factor = 2;

struct meeting {
    struct moments ns;
    double mixed_sum, duration_squares; /* of the overlap times the duration, and of the duration */
    size_t count;
};

/* A timer that runs on the interval's own thread is looked for there; any other, everywhere. */
static const struct interval_set *times_near(const struct footprint *footprint,
                                             const struct instance *instance)
{
    const struct interval_set *own = footprint_on_thread(footprint, instance->thread);
    return instance->thread != NO_ID && own->count ? own : &footprint->anywhere;
}

static struct meeting meet(const struct why *why, const struct index_list *members,
                           const struct footprint *footprint)
{
    struct meeting meeting = {0};
    for (size_t i = 0; i < members->count; i++) {
        struct instance instance = instances_get(&why->subject, members->items[i]);
        double ns = 0, duration_ns = (double)instance.duration_ns;
        for (size_t j = 0; j < footprint_stretch_count(&instance); j++) {
            struct interval stretch = footprint_stretch(&instance, j);
            ns += (double)interval_set_overlap_ns(times_near(footprint, &instance),
                                                  stretch.start_ns, stretch.stop_ns);
        }
        moments_add(&meeting.ns, ns);
        meeting.mixed_sum += ns * duration_ns;
        meeting.duration_squares += duration_ns * duration_ns;
        meeting.count += ns > 0;
    }
    return meeting;
}

/* Of a ratio of two sums. */
static double share_variance(const struct meeting *meeting, double share, double total_ns)
{
    double residue = meeting->ns.squares - 2 * share * meeting->mixed_sum +
                     share * share * meeting->duration_squares;
    return fmax(0, residue) / (total_ns * total_ns);
}

static void consider(const struct why_groups *groups, const struct instances *other,
                     double critical_score, struct why *why)
{
    struct footprint footprint = footprint_of(why->profile, other);
    struct meeting meetings[GROUP_COUNT] = {0};
    double shares[GROUP_COUNT] = {0}, variance = 0;
    for (enum group group = 0; group < GROUP_COUNT; group++) {
        double total_ns = fmax(1, groups->mean_ns[group] * (double)groups->members[group].count);
        meetings[group] = meet(why, &groups->members[group], &footprint);
        shares[group] = meetings[group].ns.sum / total_ns;
        variance += share_variance(&meetings[group], shares[group], total_ns);
        if (shares[GROUP_SLOW] < least_share)
            break;
    }
    footprint_free(&footprint);
    double slow = shares[GROUP_SLOW], typical = shares[GROUP_TYPICAL];
    if (slow >= least_share && slow >= least_factor * typical &&
        slow - typical > critical_score * sqrt(variance))
        array_push(&why->overlaps,
                   (struct why_overlap){*other, slow, typical, meetings[GROUP_SLOW].count,
                                        meetings[GROUP_TYPICAL].count});
}

static int compare_overlaps(const void *left, const void *right)
{
    const struct why_overlap *a = left, *b = right;
    return COMPARE(b->slow_share - b->typical_share, a->slow_share - a->typical_share);
}

bool why_overlaps_find(const struct why_groups *groups, struct progress *progress, struct why *why)
{
    size_t count = why->profile->labels->count + why->profile->timers.count;
    double critical_score = statistics_critical_score(count - 1);
    struct instances other;
    for (size_t index = 0; footprint_next_subject(why->profile, &index, &other);) {
        if (!progress_report(progress, "looking for overlaps", index, count))
            return false;
        if (other.label != why->subject.label || other.timer != why->subject.timer)
            consider(groups, &other, critical_score, why);
    }
    array_sort(&why->overlaps, compare_overlaps);
    return true;
}
