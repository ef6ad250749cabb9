/* Events that follow one thread on every CPU, into rings of its own.
 *
 * Events that are inherited must be opened once for each CPU, so attaching to many threads on many
 * CPUs would take a descriptor for each pair of them, and leave part of a period on as many clocks.
 * A thread watch has neither cost. But what its thread starts does not inherit it, its rings are
 * small, and no pinned reader serves them. A thread that turns out to need any of that is promoted:
 * it gets inherited events, and loses these at its first sample from them. */
#pragma once

#include "base/array.h"
#include "sampler/perf/perf_ring.h"
#include "sampler/perf/ring_layout.h"

enum promotion {
    PROMOTION_NONE,
    PROMOTION_WANTED, /* a ring has overflowed, or a stack was cut */
    PROMOTION_NEEDED, /* it starts others, or runs an interpreter */
};

struct thread_watch {
    struct thread_id thread;
    struct perf_ring rings[PERF_ROLE_COUNT]; /* each is mapped from its event */
    enum promotion promotion;
    int64_t promoted_ns; /* when the inherited events were all open, or 0 */
};

/* Its events begin disabled. Returns NULL with the cause in errno. */
struct thread_watch *thread_watch_open(struct thread_id thread, struct perf_config config,
                                       struct ring_sizes sizes, int64_t clock_offset_ns);
void thread_watch_close(struct thread_watch *watch);
void thread_watch_enable(const struct thread_watch *watch, enum perf_role role, bool enabled);

static inline void thread_watch_ask(struct thread_watch *watch, enum promotion promotion)
{
    watch->promotion = MAX(watch->promotion, promotion);
}
