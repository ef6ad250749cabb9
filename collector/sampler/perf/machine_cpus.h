/* Which CPUs perf_event has to cover, and which of them the target can run on. */
#pragma once

#include "proc/cpu_list.h"
#include "proc/process_tree.h"

struct machine_cpus {
    struct cpu_list all; /* in rising order */
    ARRAY(bool) usable;  /* for each of `all`: the affinity of one of the threads includes it */
    size_t usable_count; /* at least 1 */
};

struct machine_cpus machine_cpus_find(const struct pid_list *tids);
void machine_cpus_free(struct machine_cpus *cpus);
