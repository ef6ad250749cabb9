/* The rings on every CPU, and the events that feed them. A watch is the events opened on one
 * thread for every CPU, which all that it starts inherit. thread_watch.h has the other kind. */
#pragma once

#include "base/id_map.h"
#include "proc/process_tree.h"
#include "sampler/perf/ledger.h"
#include "sampler/perf/perf_counters.h"
#include "sampler/perf/perf_events.h"
#include "sampler/perf/perf_ring.h"
#include "sampler/perf/ring_layout.h"
#include "sampler/perf/swap_guards.h"
#include "sampler/perf/thread_watch.h"
#include "sampler/sampler.h"

struct perf_watch {
    struct thread_id thread;
    struct lineage lineage;
    int fds[]; /* for each ring, and then those of the counters; or -1 */
};

struct perf_watches {
    struct perf_config config;
    struct ring_needs needs;
    struct ring_layout layout;
    size_t cpus;
    size_t roles;               /* in use: PERF_ROLE_WAITS may not be */
    size_t advised_limit_bytes; /* of locked memory, if a higher one would help; otherwise 0 */
    bool enabled[PERF_ROLE_COUNT];
    struct perf_ring *rings; /* by role, then CPU */
    ARRAY(struct perf_watch *) all;
    ARRAY(struct thread_watch *) own;
    bool own_changed;                      /* for the reader of their rings to clear */
    int64_t closed_ringless_ns;            /* see perf_watches_ringless_ns */
    size_t added;                          /* how many watches there have been */
    uint64_t closed_lost[PERF_ROLE_COUNT]; /* by the watches that are gone */
    struct swap_guards guards;
    struct perf_counters counters; /* they are enabled with PERF_ROLE_SAMPLES */
    size_t next_to_read;           /* the watch whose counters are read next */
};

/* Opens the rings for watching those threads, as large as locked memory allows. `config.features`
 * must have been set. */
bool perf_watches_init(struct perf_watches *watches, const struct sampler_options *options,
                       const struct pid_list *tids, struct error *error);
void perf_watches_free(struct perf_watches *watches);
/* Closes the descriptors and nothing else. Async-signal-safe. */
void perf_watches_abandon(const struct perf_watches *watches);

static inline struct perf_ring *perf_watches_rings(const struct perf_watches *watches,
                                                   enum perf_role role)
{
    return watches->rings + role * watches->cpus;
}

/* Where that CPU is among the rings of a role. */
size_t perf_watches_place(const struct perf_watches *watches, unsigned cpu);
/* The ring that has the switches of a thread while it is on the CPU at `place`. */
struct perf_ring *perf_watches_switches_of(const struct perf_watches *watches, int32_t tid,
                                           size_t place);
/* Whether enough descriptors are left above this one. Otherwise errno is EMFILE. */
bool perf_watches_can_spare(int fd);

static inline int *perf_watch_counter_fds(const struct perf_watches *watches,
                                          struct perf_watch *watch)
{
    return watch->fds + watches->roles * watches->cpus;
}

/* The roles that are enabled begin at once, or at the thread's exec if it is `held`.
 * Fails with the cause in errno: EMFILE also if too few descriptors would be left. */
struct perf_watch *perf_watches_add(struct perf_watches *watches, struct thread_id thread,
                                    int64_t period_ns, bool held);
void perf_watches_remove(struct perf_watches *watches, size_t place);

/* The same for a thread watch. It also fails, with EPERM, if the layout has no room for it. */
struct thread_watch *perf_watches_add_own(struct perf_watches *watches, struct thread_id thread,
                                          int64_t period_ns);
void perf_watches_remove_own(struct perf_watches *watches, size_t place);
/* Whether a thread that could do with a thread watch can be given inherited events. At most a
 * `1 / parts` of the descriptors that are set aside for that may be in use. */
bool perf_watches_can_afford(const struct perf_watches *watches, size_t parts);

void perf_watches_enable(struct perf_watches *watches, enum perf_role role, bool enabled);
/* Brings up to date how the counters are scaled, from a few watches at a time. */
void perf_watches_rescale_counters(struct perf_watches *watches);
/* Whether the samples that so many threads can take in the interval leave most of a ring free. */
bool perf_watches_have_room(const struct perf_watches *watches, int64_t interval_ns,
                            size_t threads);
struct perf_totals perf_watch_totals(const struct perf_watches *watches,
                                     const struct perf_watch *watch, enum perf_role role);
/* All the records of that role that were ever lost; 0 on a kernel that cannot tell. */
uint64_t perf_watches_lost(const struct perf_watches *watches, enum perf_role role);
/* The CPU time so far on CPUs that have no rings. */
int64_t perf_watches_ringless_ns(const struct perf_watches *watches);
