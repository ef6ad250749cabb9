/* Where a recording goes: a new experiment, the one that its MPI job shares, or standard output.
 * Every file in the experiment is touched from here or from the archive, as its owner. */
#pragma once

#include "hotspan-collect/archive.h"
#include "hotspan-collect/mpi_job.h"
#include "hotspan-collect/outlet.h"
#include "hotspan-collect/retention.h"

struct destination {
    const struct record_request *request;
    const struct mpi_job *job;
    struct owner owner;
    bool root_only_place; /* the owner may not write to the folder around the experiment */
    int64_t written_bytes;
    struct outlet outlet;
    struct experiment *experiment; /* NULL for standard output, as is what follows */
    struct experiment_backup backup;
    struct stream_store *store;
    struct stream_sink store_sink;
    struct archive *archive;
    struct label_editor *labels;
    struct retention retention;
    struct clock_anchor zero;
};

/* A new experiment stays hidden until it is published. An EEXIST in the error means that the name
 * is taken. The destination must be closed even if this fails. */
bool destination_open(struct destination *destination, const struct record_request *request,
                      const struct mpi_job *job, struct error *error);
void destination_close(struct destination *destination);

/* Opens the file for the command's output. */
int destination_open_output(struct destination *destination, struct error *error);
struct stream_sink destination_sink(struct destination *destination);
bool destination_publish(struct destination *destination, const struct clock_anchor *zero,
                         struct error *error);
/* Removes the experiment that --force has replaced, or puts it back in place of the new one.
 * Returns whether one was put back. */
bool destination_settle_backup(struct destination *destination, bool restore);

/* Times are monotonic. */
bool destination_label(struct destination *destination, const char *name, int64_t start_ns,
                       int64_t stop_ns, struct error *error);
bool destination_discard_old(struct destination *destination, int64_t now_ns, struct error *error);
void destination_finish(struct destination *destination, int64_t end_ns);

/* The experiment's name, or "-". */
const char *destination_name(const struct destination *destination);
/* What this collector has put there and left there. */
int64_t destination_bytes(const struct destination *destination);
