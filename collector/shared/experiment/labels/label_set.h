/* The labels of an experiment as they stand: what the journal's records add up to. */
#pragma once

#include <stdint.h>

#include "base/array.h"
#include "experiment/labels/label_name.h"

/* The stop of an interval that has none yet. */
#define LABEL_OPEN INT64_MAX

/* [start_ns, stop_ns) from time zero. */
struct label_interval {
    int64_t start_ns;
    int64_t stop_ns;
    int32_t pid; /* 0, or the one process that it covers */
    int32_t tid; /* 0, or the one thread */
    uint64_t id; /* names it in an edit; never changes, whatever is added or moved */
    /* The URL, statement or the like that its log gave, or NULL. Within a set, equal texts have one
     * address. */
    const char *text;
};

struct label {
    char *name;
    char *comment;                          /* "" if none */
    ARRAY(struct label_interval) intervals; /* by start time; they may overlap */
    /* How coarse the times of its coarsest imported log were: one second, say, if each interval may
     * lie up to a second from where it is shown. Durations are not affected. 0 if they are exact.
     */
    int64_t resolution_ns;
};

struct label_set {
    ARRAY_OF(struct label); /* in the order that they were first made */
    uint64_t generation;    /* changes whenever any label does */
};

/* Without regard to case; NULL if there is none. */
const struct label *label_set_find(const struct label_set *labels, const char *name);
/* The same, with an error that suggests a name. */
const struct label *label_set_require(const struct label_set *labels, const char *name,
                                      struct error *error);
