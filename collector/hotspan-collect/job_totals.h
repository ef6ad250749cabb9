/* The figures that a recording ends with, added up over the ranks of a job so that one of them can
 * print a summary for all. The ranks share only the experiment's folder, and meet in a file there.
 */
#pragma once

#include "experiment/experiment.h"
#include "experiment/stream_writer.h"

struct job_totals {
    uint64_t ranks;
    uint64_t samples, truncated, events;
    uint64_t counters[COUNTER_COUNT];
    int64_t duration_ns; /* the longest */
    int64_t bytes;
};

/* Adds this rank's figures to the job's. In the last rank to end, it replaces them with the job's
 * and returns true. So it does, with the rank's own, where they cannot be shared. `size` may be -1.
 */
bool job_totals_add(const struct experiment *experiment, int32_t size, struct job_totals *totals);
