/* What makes the slow intervals of a label or timer slow: the analysis behind the `why` view.
 * hotspan-latency(7) explains the method. */
#pragma once

#include "analysis/distribution.h"
#include "analysis/time_state.h"
#include "analysis/wait_group.h"

enum { WHY_BINS = 24 };

/* What the tests make of a row's extra time. */
enum why_outcome {
    WHY_CAUSE,
    WHY_NOISE,      /* no larger than chance makes it */
    WHY_ORDINARY,   /* no larger than picking the longest of any intervals makes it */
    WHY_MINOR,      /* real, but a small part of the gap, or a saving */
    WHY_BACKGROUND, /* goes on at the same rate when no slow interval is open */
};

/* A function, a wait or a state, with its time in both groups. */
struct why_row {
    const char *name;
    uint32_t under;   /* the caller that a person would name with it, or NO_ID */
    bool needs_under; /* the name says too little alone */
    enum time_state state;
    enum why_outcome outcome;
    enum wait_purpose purpose;
    struct wait_summary wait; /* of a blocked row, in the slow intervals */
    bool is_relayed;          /* it waits for work that has a row of its own */
    bool is_estimate;
    uint32_t function;         /* or NO_ID */
    uint32_t stack;            /* its main one, or NO_ID */
    struct function_list path; /* from the root to `function` */
    /* Means for one interval. The error is half the width of a 95% confidence interval. */
    int64_t slow_ns, typical_ns, extra_ns, error_ns;
    size_t slow_count; /* of the slow intervals in which it was seen */
    uint32_t worst;    /* the instance with most of it, or NO_ID */
};

/* Another label or timer that covers far more of the slow intervals than of the typical ones. */
struct why_overlap {
    struct instances other;
    double slow_share, typical_share; /* of their time */
    size_t slow_count, typical_count; /* of the intervals that it touches */
};

/* The intervals of both groups that have one text, such as a URL. */
struct why_text {
    const char *text;
    size_t slow_count, typical_count;
    double slow_ns;  /* in all */
    bool marks_slow; /* the sentence names it */
};

struct why_bin {
    uint64_t count, slow_count, typical_count;
};

/* Valid until the profile is next refreshed. */
struct why {
    const struct profile *profile;
    struct instances subject;
    bool by_stack_or_cpu; /* as in the selection */
    bool enough_data;
    char *sentence; /* the answer; without enough data, what is missing and what to do */

    size_t count, slow_count, typical_count; /* closed intervals that pass the filter */
    int64_t slow_ns, typical_ns, gap_ns;     /* mean durations, and their difference */
    int64_t resolution_ns;                   /* how far off each interval may lie, or 0 */
    int64_t oversampled_ns;   /* by how much a slow one's samples exceed its running time */
    uint32_t slowest;         /* an instance, or NO_ID */
    size_t overlapping_count; /* intervals that share time and threads with another */
    bool is_handed_over;      /* a timer that one thread starts and another stops */
    bool many_threads;        /* an interval covers several threads */

    struct histogram_scale scale; /* of durations */
    struct why_bin bins[WHY_BINS];
    ARRAY(struct why_row) rows; /* largest first, and the background last */
    ARRAY(struct why_overlap) overlaps;
    ARRAY(struct why_text) texts; /* the most common among the slow first */
};

struct why_request {
    const char *label;         /* a label or timer, for instances_find; or NULL */
    const char *slow;          /* for selector_parse, or NULL */
    struct progress *progress; /* or NULL */
};

/* Too little data is no failure.
 * The caller frees `why` in either case. */
bool why_analyze(const struct selection *selection, const struct why_request *request,
                 struct why *why, struct error *error);
void why_free(struct why *why);
