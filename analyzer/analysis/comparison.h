/* The two sides of a `diff`, brought to one scale, with their functions matched by name. */
#pragma once

#include "analysis/fold.h"
#include "base/string_pool.h"

enum comparison_per { PER_DEFAULT, PER_TOTAL, PER_SECOND, PER_INTERVAL };
enum side { SIDE_BASE, SIDE_NEW, SIDE_COUNT };

struct comparison_side {
    const struct selection *selection;
    struct stack_weights weights;
    double divisor;    /* 1, its seconds or its intervals */
    uint32_t *matches; /* by function id: a place in `functions` */
};

/* What counts as one function on both sides. */
struct matched_function {
    const char *name, *object;
    uint32_t id[SIDE_COUNT]; /* in each side's profile, or NO_ID */
};

enum { MATCH_UNPLACED = 0 }; /* the function that stands for waiting with no stack */

/* Valid until either profile or the selection next changes. */
struct comparison {
    struct comparison_side sides[SIDE_COUNT];
    enum comparison_per per; /* never PER_DEFAULT */
    ARRAY(struct matched_function) functions;
    struct string_pool names;
    struct selection *base;
};

struct comparison_request {
    const char *base;                   /* a filter, or NULL */
    const struct profile *base_profile; /* or NULL */
    enum comparison_per per;
    enum metric metric;
};

struct comparison *comparison_create(const struct selection *selection,
                                     struct comparison_request request, struct error *error);
void comparison_destroy(struct comparison *comparison);
/* For a tree of the comparison: see recursion.h. */
void comparison_fold_recursion(struct comparison *comparison);

/* How long the times are that a selection can keep something of. */
double comparison_seconds(const struct selection *selection);
/* `total`, `second` or `interval` */
const char *comparison_per_name(const struct comparison *comparison);

/* Under a metric that is no time, these are in its unit. */
struct change {
    int64_t base_ns, ns, delta_ns; /* for each second or interval, if that is what is compared */
    int64_t error_ns;              /* half the width of a 95% confidence interval */
    double score;                  /* the change in standard deviations, with its sign */
};

struct change comparison_change(const struct comparison *comparison,
                                const struct weight weights[SIDE_COUNT]);
/* Whether the weights hold enough samples to count among the comparisons made. */
bool comparison_is_testable(const struct comparison *comparison,
                            const struct weight weights[SIDE_COUNT]);
/* Whether it stands out from the noise, by a score from statistics_critical_score. */
bool change_is_significant(struct change change, double critical_score);
