/* What an experiment holds and lacks, read from its streams without building a profile. It lets a
 * label that can select nothing be pointed out when it is made. */
#pragma once

#include "base/id_map.h"
#include "experiment/experiment.h"

struct dropped_stretch {
    int64_t start_ns, stop_ns;
};

struct dropped_stretches {
    ARRAY_OF(struct dropped_stretch); /* in order, and apart */
};

/* Adds the stretches that --keep has dropped from any stream. It reads no stream that is whole. */
void coverage_find_dropped(const struct experiment *experiment, struct dropped_stretches *dropped);
/* Removes the threads and processes that were recorded. The keys are id_map_key(pid, tid), where 0
 * stands for any. It stops reading once none is left. */
void coverage_remove_recorded(const struct experiment *experiment, struct id_map *tasks);
