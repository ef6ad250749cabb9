/* Inside this folder: the steps of `why`, in the order in which why.c takes them.
 *
 *     groups.c           sorts the intervals into a slow and a typical group
 *     breakdown.c        sums each group's time by row
 *     function_choice.c  picks the function that names a row of CPU time
 *     significance.c     tests each row's difference, and finds the labels that overlap
 *     sentence.c         writes the sentence */
#pragma once

#include "analysis/statistics.h"
#include "analysis/why/why.h"
#include "query/interval_set.h"

enum group { GROUP_SLOW, GROUP_TYPICAL, GROUP_COUNT };

/* Where an interval covers several threads, whatever they do all the time takes longer in a longer
 * interval. So each row's rate is also measured in three sets of time. */
enum window {
    WINDOW_DURING_SLOW,  /* some slow interval is open */
    WINDOW_OUTSIDE_SLOW, /* none is, but other intervals come and go */
    WINDOW_AFTER_SLOW,   /* the instant after each slow interval */
    WINDOW_COUNT,
};

struct why_groups {
    /* Instances by start time: all of a group, or an even sample of one that overlaps heavily. */
    struct index_list members[GROUP_COUNT];
    double mean_ns[GROUP_COUNT];
    int64_t spread_ns; /* from the shortest typical interval to the longest */
    bool slow_are_slowest;
    struct interval_set windows[WINDOW_COUNT];
};

/* Also fills in what `why` says of the intervals themselves: counts, durations and texts. */
struct why_groups why_groups_pick(const struct selection *selection, const struct selector *slow,
                                  struct why *why);
void why_groups_free(struct why_groups *groups);

/* An interval of the subject. A timer that is handed over covers its whole process. */
static inline struct instance why_interval(const struct why *why, size_t index)
{
    struct instance instance = instances_get(&why->subject, index);
    if (why->is_handed_over) {
        instance.pid = why->profile->threads.items[instance.thread].id.pid;
        instance.thread = NO_ID;
    }
    return instance;
}

struct row_sums {
    struct why_row row; /* named and placed, with its counts; significance.c fills in the rest */
    struct moments ns[GROUP_COUNT];
    double worst_ns; /* in any one slow interval */
    struct rate_sums windows[WINDOW_COUNT];
    double wait_lengths[WINDOW_COUNT]; /* each wait's length, times its time in the window */
};

struct breakdown {
    ARRAY_OF(struct row_sums);
    struct moments window_lengths[WINDOW_COUNT];
    uint64_t slow_samples;
    double active_threads; /* that ran in a slow interval, on average */
    bool many_threads;
};

/* Whether its time is estimated from samples, rather than measured or left over. */
static inline bool why_row_is_sampled(const struct why_row *row)
{
    return row->state == TIME_USER || row->state == TIME_KERNEL;
}

/* The caller frees the sums, and their rows' paths. Returns false, with none, if interrupted. */
bool breakdown_sum(const struct selection *selection, const struct why *why,
                   const struct why_groups *groups, struct progress *progress,
                   struct breakdown *breakdown);

struct group_samples {
    const struct profile *profile;
    const struct weight *stacks[GROUP_COUNT]; /* by stack id: CPU time in all of the group */
    size_t interval_counts[GROUP_COUNT];
    const uint32_t *slow_counts; /* by function id: the slow intervals in which it was sampled */
};

struct function_choice {
    uint32_t function;
    bool is_wrapped; /* it does nearly all the work of a caller that was chosen first */
};

/* By stack id, for the caller to free. */
struct function_choice *function_choices_make(const struct group_samples *samples);

/* Moves the rows into `why`, tested and ranked. */
void significance_test_rows(struct breakdown *breakdown, const struct why_groups *groups,
                            struct why *why);
/* Fills `why->overlaps`. Returns false if it was interrupted. */
bool significance_find_overlaps(const struct why_groups *groups, struct progress *progress,
                                struct why *why);

/* For the caller to free. */
char *why_sentence_write(const struct why *why, bool slow_are_slowest);
/* Adds to `why->sentence` the texts that mark the slow intervals. Those need only durations, so
 * they are named even where nothing else can be. */
void why_sentence_add_texts(struct why *why);
