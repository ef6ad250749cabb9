/* Inside this folder: the time that a label, a timer or a plain stretch covers, thread by thread.
 */
#pragma once

#include "base/id_map.h"
#include "query/instances.h"
#include "query/interval_set.h"

/* A label may cover a thread through its process, its id, and both. A timer covers its own thread
 * and that thread's OpenMP workers. */
enum { COVERAGE_WAYS = 3 };

struct thread_coverage {
    uint32_t count;
    uint32_t sets[COVERAGE_WAYS];
};

/* A zeroed coverage is empty and ready. */
struct coverage {
    struct interval_set everyone;
    ARRAY(struct interval_set) sets; /* each for some threads only */
    struct id_map set_ids;
    bool by_thread_id; /* a timer's: the keys are the profile's threads, not pids and tids */
    ARRAY(struct thread_coverage) threads;
    uint32_t worker_count; /* the profile's, when `threads` was filled */
};

/* Adds the instances that `picked` lists from its place `from` on. */
void coverage_add(struct coverage *coverage, const struct instances *instances,
                  const struct index_list *picked, size_t from);
/* Must follow coverage_add, and any refresh that may have added threads. */
void coverage_meet_threads(struct coverage *coverage, const struct profile *profile);
void coverage_free(struct coverage *coverage);

/* Lowers `*until_ns` to the next time at which the answer may change. */
bool coverage_at(const struct coverage *coverage, uint32_t thread, int64_t time_ns,
                 int64_t *until_ns);
/* Sets bit i of the zeroed `bits` if sample `first + i` is covered, for i below `count`. */
void coverage_mark_samples(const struct coverage *coverage, const struct profile_samples *samples,
                           size_t first, size_t count, uint64_t *bits);
/* Adds the time in which any thread is covered. */
void coverage_add_times(const struct coverage *coverage, struct interval_set *times);
