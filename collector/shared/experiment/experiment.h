/* An experiment's folder and its metadata:
 *
 *     experiment          version, time zero, job
 *     streams/NAME/       one for each collector (stream_store.h)
 *     labels, labels.*    the label journal
 *     binaries/KEY        archived binaries (experiment_archive_key, binary_copy.h)
 *     output              what a command launched by `hotspan top` printed
 *     totals              where the ranks of a job add up their summary
 *
 * Everything inside is reached from `folder_fd`, so a renamed folder stays usable. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "experiment/records.h"

/* Marks an archived binary that was rebuilt from a process's memory. */
#define EXPERIMENT_COPIED_CODE_SECTION ".text.from_memory"
#define EXPERIMENT_BINARIES "binaries"
#define EXPERIMENT_LABELS "labels"
#define EXPERIMENT_OUTPUT "output"
#define EXPERIMENT_TOTALS "totals"

struct experiment {
    char *path; /* as the user gave it */
    int folder_fd;
    struct clock_anchor zero;
    char job[128]; /* the MPI job that made it, or "" */
    /* Between create and publish: the folder that holds it, and its hidden name there. */
    int parent_fd;
    char *staging_name;
};

/* Reads both clocks and the boot id. */
struct clock_anchor clock_anchor_now(void);
/* The time from `zero` to `later`: monotonic within one boot, else by the wall clock. */
int64_t clock_anchor_distance_ns(const struct clock_anchor *zero, const struct clock_anchor *later);

/* With `path` NULL, opens the newest experiment in the current folder. */
struct experiment *experiment_open(const char *path, struct error *error);

/* An experiment that has been replaced, and is kept under a hidden name until it is known that the
 * new one is worth having. A zeroed one holds nothing. */
struct experiment_backup {
    int parent_fd;
    char *name;
};

struct experiment_plan {
    const char *path;                 /* NULL for the next test.N.er */
    bool force;                       /* replace an experiment, and nothing else, at `path` */
    const char *job;                  /* or NULL */
    struct experiment_backup *backup; /* takes what `force` replaces; with NULL that is removed */
};

/* Makes the folder under a hidden name, so that it can be filled before anyone sees it.
 * Fails with `system_code` EEXIST if the path is taken. */
struct experiment *experiment_create(const struct experiment_plan *plan, struct error *error);
/* One that is never published, in a private folder under TMPDIR. Messages call it `path`. */
struct experiment *experiment_create_temporary(const char *path, struct error *error);
/* Leaves a process behind that removes the folder if this one ends without publishing or closing
 * it. `experiment` may be NULL. */
void experiment_remove_if_killed(const struct experiment *experiment);
/* Stores time zero and gives the folder its name in one step; `path` is final after this.
 * Fails with EEXIST if another took the path meanwhile. With `force`, an experiment of the same
 * job is never replaced, and neither is one that is being recorded. */
bool experiment_publish(struct experiment *experiment, const struct experiment_plan *plan,
                        const struct clock_anchor *zero, struct error *error);
/* Also removes an experiment that was created and never published. */
void experiment_close(struct experiment *experiment);

/* Each leaves the backup empty, and does nothing if it is. Restoring removes the experiment that
 * has the name `path`, and returns whether the old one has that name again. */
bool experiment_backup_restore(struct experiment_backup *backup, const char *path);
void experiment_backup_remove(struct experiment_backup *backup);

/* The permissions that a copy must not give; see file_withheld_mode. */
mode_t experiment_withheld_mode(const struct experiment *experiment);

/* Now, in nanoseconds from time zero. */
int64_t experiment_now_ns(const struct experiment *experiment);

struct experiment_status {
    bool recording; /* some collector is still at work */
    bool ended;     /* none is, and `duration_ns` is known */
    int64_t duration_ns;
};

/* The same for one collector, given its folder under `streams/`. */
struct experiment_status experiment_stream_status(int stream_fd);
/* Cheap: its cost does not grow with the recording's length. */
struct experiment_status experiment_status(const struct experiment *experiment);

struct archive_key {
    char text[132];
};

/* The file name of an object's copy under `binaries/`: its build id, or else a hash of its path,
 * size and time. Always plain hex, whatever the record holds. */
struct archive_key experiment_archive_key(const struct object_record *object);
