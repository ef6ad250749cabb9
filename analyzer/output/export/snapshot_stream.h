/* One stream of a snapshot: the kept records of its threads, in time order. */
#pragma once

#include "analysis/thread_time.h"
#include "experiment/stream_writer.h"

struct snapshot_source {
    const struct selection *selection;
    struct thread_time samples;
    int64_t zero_ns;    /* the writer's monotonic time at the experiment's zero */
    bool *used_objects; /* by object; set for those that are written */
};

void snapshot_stream_write(const struct snapshot_source *source, uint32_t stream,
                           struct stream_writer *writer);
