/* Spreads unwinding over threads, once so many CPUs are busy that one would come near its limit.
 *
 * Before a pass over the records, the sampler's thread and its helpers take one ring of samples
 * after another and walk their stacks. The pass itself stays on one thread and in time order, and
 * uses a walk only if the process's mappings have not changed since. A stack that the stream has
 * already is then found by its digest, so that its frames need not travel between caches. With
 * fewer busy CPUs, no thread is started.
 *
 * This takes more CPU time in all, and so is slower if the helpers get no CPUs of their own. Passes
 * are therefore timed both ways, and the slower way is only tried now and then. */
#pragma once

#include "sampler/perf/perf_merge.h"

struct parallel_walks;

/* `watches` must outlive it. Destroying accepts NULL. */
struct parallel_walks *parallel_walks_create(const struct perf_watches *watches);
void parallel_walks_destroy(struct parallel_walks *walks);

/* Call it after perf_merge_begin. */
void parallel_walks_run(struct parallel_walks *walks, const struct perf_merge *merge,
                        struct target *target);
/* The walk of the source's present record; its stack has no depth if there is none. */
struct early_walk parallel_walks_take(struct parallel_walks *walks,
                                      const struct merge_source *source);
void parallel_walks_end_pass(struct parallel_walks *walks);
