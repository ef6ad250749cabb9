/* Decodes the records that the events of perf_events.h write. Pointers lead into the record. */
#pragma once

#include "base/cursor.h"
#include "sampler/perf/perf_events.h"
#include "target/target.h"

#define PERF_ANY_CPU UINT32_MAX

/* What every record has. */
struct perf_record {
    uint32_t type; /* PERF_RECORD_* */
    uint16_t misc;
    uint16_t size;
    struct thread_id thread; /* the one that was running */
    int64_t time_ns;
    uint64_t event_id; /* 0 from PERF_ROLE_TASKS */
    struct cursor body;
    unsigned cpu;
};

/* `bytes` is one whole record, aligned to 8 bytes, from a ring of that CPU or of PERF_ANY_CPU. */
bool perf_record_open(struct cursor bytes, enum perf_role role, unsigned cpu,
                      struct perf_record *record);

struct perf_sample {
    int64_t count_ns; /* the thread's time on this CPU so far, or -1 */
    struct target_capture capture;
};

bool perf_record_sample(const struct perf_record *record, const struct perf_features *features,
                        struct perf_sample *sample);
/* A sample of a counter, which stands for `*period` events. */
bool perf_record_counter_sample(const struct perf_record *record,
                                const struct perf_features *features, uint64_t *period,
                                struct perf_sample *sample);
/* PERF_RECORD_MMAP2 */
bool perf_record_mapping(const struct perf_record *record, struct target_mapping *mapping);
/* PERF_RECORD_FORK and PERF_RECORD_EXIT */
bool perf_record_task(const struct perf_record *record, struct thread_id *thread,
                      struct thread_id *parent);
/* PERF_RECORD_COMM */
bool perf_record_name(const struct perf_record *record, struct thread_id *thread,
                      const char **name);
/* The count of PERF_RECORD_READ, or the number of records in PERF_RECORD_LOST. */
uint64_t perf_record_amount(const struct perf_record *record);
