/* The events of `record -e`. Each is opened on every watched thread and CPU, like the clock, and
 * writes into the clock's rings. The kernel adapts its period to a frequency, and every sample
 * carries its own. What is counted after a thread's last sample, or in lost ones, is [unsampled].
 *
 * Where more counters are wanted than the processor has, the kernel takes turns among them. Samples
 * are then scaled up by the share of the time in which theirs ran, and are marked as estimates. */
#pragma once

#include <pthread.h>

#include "base/id_map.h"
#include "sampler/perf/perf_events.h"
#include "sampler/perf/perf_ring.h"
#include "sampler/sampler.h"

struct perf_counter {
    struct counter_event event;
    enum metric metric;
    uint64_t sampled;                 /* the sum of its samples' periods */
    uint64_t closed_count;            /* by the events that are closed */
    struct perf_counter_totals turns; /* read since the scale was last worked out */
    double scale;
};

/* A zeroed one has no counters. The descriptors of one thread are by counter, then by CPU. */
struct perf_counters {
    ARRAY_OF(struct perf_counter);
    const struct perf_ring *rings; /* the clock's */
    size_t cpus;
    struct id_map pmu_types;
    uint64_t most_hz;
    struct id_map by_event_id;
    pthread_mutex_t *ids_lock; /* the pinned readers look up ids too */
};

/* Tries each event on this thread, and fails with why the machine cannot give one. */
bool perf_counters_check(const struct counter_events *events, const struct perf_features *features,
                         struct error *error);
/* The period at which the clock alone would fill a ring as fast as it does with these events. */
int64_t perf_counters_joint_period_ns(const struct counter_events *events, int64_t period_ns);

void perf_counters_init(struct perf_counters *counters, const struct counter_events *events,
                        const struct perf_ring *rings, size_t cpus);
void perf_counters_free(struct perf_counters *counters);
/* By CPU, the type of its PMU among those in the folder. Empty unless there are several kinds of
 * core. */
struct id_map perf_counters_pmu_types(const char *devices);

/* Fills a thread's `fds` with disabled events, or fails with the cause in errno. */
bool perf_counters_open(struct perf_counters *counters, const struct perf_config *config, pid_t tid,
                        int *fds);
/* Takes the last counts of a thread's events, before they are closed. */
void perf_counters_retire(struct perf_counters *counters, const int *fds);

/* Reads how long one thread's events have run. Once enough are read, `rescale` acts on that. */
void perf_counters_read_turns(struct perf_counters *counters, const int *fds);
void perf_counters_rescale(struct perf_counters *counters);

void perf_counters_add_metrics(struct perf_counters *counters, struct stream_writer *writer);
/* The counter that wrote a record, or NULL. Any thread may ask. */
struct perf_counter *perf_counters_find(const struct perf_counters *counters, uint64_t event_id);
/* Gives a sample of so many events its metric and its weight. */
void perf_counter_weigh(const struct perf_counter *counter, uint64_t events,
                        struct sample_record *sample);
/* Once all events are retired. */
void perf_counters_write_unsampled(const struct perf_counters *counters,
                                   struct stream_writer *writer, struct thread_id thread,
                                   int64_t time_ns);
