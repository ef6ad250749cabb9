/* One stream of a snapshot: the kept records of its threads, in time order. */
#pragma once

#include "analysis/thread_time.h"
#include "experiment/stream_writer.h"

struct snapshot_source {
    const struct selection *selection;
    struct thread_time samples;
    int64_t zero_ns;      /* the writer's monotonic time at the experiment's zero */
    bool *used_locations; /* by location; set for those that are written */
    bool redact;          /* arguments, hosts, paths waited on, peers and texts are left out */
};

/* A command line or a title without its arguments, for the caller to free. */
char *snapshot_stream_program(const char *command);

void snapshot_stream_write(const struct snapshot_source *source, uint32_t stream,
                           struct stream_writer *writer);
