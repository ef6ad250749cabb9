/* A view turns a selection into a table. Each is defined in a file of its own, as
 * `const struct view NAME_view`, and listed in catalog.h and catalog.c. */
#pragma once

#include "analysis/comparison.h"
#include "views/path_maps.h"
#include "views/table.h"

enum view_by { BY_NOTHING, BY_RANK, BY_PID, BY_THREAD, BY_TEXT };
enum view_format { FORMAT_TEXT, FORMAT_CSV, FORMAT_JSON };

/* A zeroed request asks for the defaults. Everything in it is borrowed. */
struct view_request {
    const char *function; /* as typed: see view_request_function */
    /* Where the function was picked from a row, its id plus one; it then overrides the name. */
    uint32_t function_id_plus_one;
    const char *label;                  /* a label or timer, for instances_find */
    const char *slow;                   /* for selector_parse, or NULL */
    const char *base;                   /* a filter, or NULL */
    const char *base_experiment;        /* a path, or NULL */
    const struct profile *base_profile; /* that experiment, opened by the session */
    enum comparison_per per;
    enum view_by by;
    enum metric metric;
    bool names_metric; /* it was asked for, and is not just the default */
    bool inverted, fold_recursion;
    bool without_idle;       /* wall time leaves out idle waits, unless compared or grouped */
    double least_share;      /* the tree leaves out rows below this share, from 0 to 1 */
    const char *sort;        /* view_build applies these two */
    size_t limit;            /* 0 if none was asked for; SIZE_MAX for all rows */
    enum view_format format; /* for whoever prints the table */
    const struct path_maps *path_maps; /* or NULL */
    struct progress *progress;         /* or NULL */
};

/* The parts of a request that a view heeds. */
enum view_option {
    VIEW_FUNCTION = 1 << 0, /* required, and the operand of the view's command */
    VIEW_LABEL = 1 << 1,    /* the operand too; a view that needs one says so itself */
    VIEW_SLOW = 1 << 2,
    VIEW_BASE = 1 << 3, /* with base_experiment */
    VIEW_PER = 1 << 4,
    VIEW_BY = 1 << 5,
    VIEW_METRIC = 1 << 6,
    VIEW_INVERTED = 1 << 7, /* with fold_recursion */
    VIEW_LEAST_SHARE = 1 << 8,
    VIEW_BY_TEXT = 1 << 9, /* BY_TEXT, which VIEW_BY does not cover */
};

/* What it needs of the data. view_build refuses, with the reason, where that is missing. */
enum view_need {
    NEEDS_SYMBOLS = 1 << 0, /* functions, files or lines */
    NEEDS_STACKS = 1 << 1,  /* callers */
    NEEDS_TIMES = 1 << 2,
    NEEDS_STATES = 1 << 3,
    NEEDS_ALL_SEGMENTS = 1 << 4, /* it looks at what lies outside the filter's times */
    NEEDS_EVENTS = 1 << 5,       /* it counts events, which terms about stacks leave alone */
    NEEDS_LINES = 1 << 6,        /* with NEEDS_SYMBOLS: names alone are not enough */
    NEEDS_THREADS = 1 << 7,
    NEEDS_BINARIES = 1 << 8, /* to know which one a frame is in */
    NEEDS_RANKS = 1 << 9,
};

/* How the screen treats it. A view with none of these is a plain table. */
enum view_behaviour {
    VIEW_LISTS_CODE = 1 << 0,         /* the rows are the lines of one function */
    VIEW_LISTS_INSTRUCTIONS = 1 << 1, /* with VIEW_LISTS_CODE */
    VIEW_LISTS_CAUSES = 1 << 2,       /* of a label's slow intervals, under a chart of them */
    VIEW_LISTS_NAMES = 1 << 3,        /* labels or timers, which are marked if in the filter */
    VIEW_SUMS_INSTANCES = 1 << 4, /* a row stands for its timer, not for the instance it names */
    VIEW_COUNTS_WAITING = 1 << 5, /* pages opened from its rows count wall time */
    VIEW_READS_AS_TEXT = 1 << 6,  /* shown as `report` prints it, with no cursor */
};

struct view {
    const char *name;
    const char *summary; /* one line, with no full stop */
    unsigned options;    /* enum view_option */
    unsigned needs;      /* enum view_need */
    /* Fills an empty table, in the view's natural order. The caller frees it, on failure too. */
    bool (*build)(const struct selection *selection, const struct view_request *request,
                  struct table *table, struct error *error);
    unsigned behaviour; /* enum view_behaviour */
};

/* Every view; ends with NULL. */
extern const struct view *const view_catalog[];
/* Fails as ERROR_MALFORMED, with a suggestion. */
const struct view *view_find(const char *name, struct error *error);

/* Builds, sorts and limits. A table without rows always has an `if_empty`.
 * On failure the table is left empty. */
bool view_build(const struct view *view, const struct selection *selection,
                const struct view_request *request, struct table *table, struct error *error);

/* The metric that the view's table is in. */
static inline enum metric view_metric(const struct view *view, const struct view_request *request)
{
    return view->options & VIEW_METRIC ? request->metric : METRIC_CPU;
}

/* The function that the request means: see function_find. */
bool view_request_function(const struct selection *selection, const struct view_request *request,
                           uint32_t *function, struct error *error);
/* What the request asks of a comparison. */
static inline struct comparison_request view_request_comparison(const struct view_request *request)
{
    return (struct comparison_request){request->base, request->base_profile, request->per,
                                       request->metric};
}

/* Why the selection holds no samples, as a sentence for the caller to free. */
char *view_explain_empty(const struct selection *selection);
