/* Turns other files into a stream: hotspan's own stream, gmon.out, folded stacks, pprof,
 * perf.data and the text of `perf script`, each recognised by its content. hotspan-import(1) says
 * what is read of them. */
#pragma once

#include "base/progress.h"
#include "experiment/stream_writer.h"

struct import_source {
    int fd;              /* stays the caller's */
    const char *name;    /* for messages */
    const char *program; /* the binary that a gmon.out is of, or NULL */
    struct progress *progress;
};

struct import_target {
    struct stream_sink sink;
    /* May be NULL. Called once, when what has been written is worth keeping: at the start of a
     * stream, which may go on for long, and otherwise after the whole input has proved sound. */
    bool (*accept)(void *context, const struct clock_anchor *zero, struct error *error);
    /* May be NULL. Offers a binary for the archive; the descriptor is borrowed. */
    bool (*archive)(void *context, const struct object_record *object, int fd, struct error *error);
    void *context;
};

bool import_run(const struct import_source *source, const struct import_target *target,
                struct error *error);

/* Whether a seekable file is a stream already, and needs no importing. */
bool import_is_stream(int fd);
