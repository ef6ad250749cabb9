/* A selection in other tools' formats; hotspan-export(1) says what each holds. */
#pragma once

#include <stdio.h>

#include "views/view.h"

/* In the order of the table. */
#define EXPORT_FORMAT_NAMES "folded|pprof|speedscope|trace|svg"

struct export_job {
    const struct selection *selection;
    enum metric metric;
    FILE *out;
    const struct comparison *comparison; /* or NULL */
    bool fold_recursion;
    const struct profile *profile; /* the selection's, with its recursion folded if that is asked */
};

struct export_format {
    const char *name;
    const char *endings[3]; /* of file names that imply it */
    bool binary;
    bool needs_times;
    bool compares; /* it can hold the two sides of a comparison */
    /* Failures to write are left in the stream's error flag. NULL if this build lacks it. */
    void (*write)(const struct export_job *job);
};

/* By name or, with `name` NULL, by the ending of `path`. */
const struct export_format *export_find(const char *name, const char *path, struct error *error);
/* Writes to `path`, or with NULL to standard output. A file is left as it was unless the new one
 * is whole. It heeds the request's metric, its base and fold_recursion. */
bool export_write(const struct export_format *format, const struct selection *selection,
                  const struct view_request *request, const char *path, struct error *error);

void export_folded(const struct export_job *job);
void export_pprof(const struct export_job *job);
void export_speedscope(const struct export_job *job);
void export_trace(const struct export_job *job);
void export_svg(const struct export_job *job);
