/* Writes a selection out as an experiment of its own, with the same time zero and labels. */
#pragma once

#include "query/selection.h"

/* In the order of SNAPSHOT_BINARIES_NAMES. */
enum snapshot_binaries {
    SNAPSHOT_ARCHIVED, /* those that the original has archived */
    SNAPSHOT_ALL,      /* also the rest, and their debug files; the profile must have symbols */
    SNAPSHOT_NO_BINARIES,
};

#define SNAPSHOT_BINARIES_NAMES "auto|all|none"

struct snapshot_plan {
    struct experiment_plan output; /* a folder, or by its name a tar file */
    enum snapshot_binaries binaries;
    bool redact; /* see hotspan-snapshot(1) */
};

/* `progress` may be NULL. */
bool snapshot_write(const struct selection *selection, const struct snapshot_plan *plan,
                    struct progress *progress, struct error *error);
