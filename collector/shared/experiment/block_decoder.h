/* A block's payload as arrays of records. Ids are the segment's own. They refer to this block's
 * entries or to earlier ones, never to later ones; lanes are the block's. Times lie within the
 * block's range. */
#pragma once

#include "experiment/block.h"
#include "experiment/records.h"
#include "experiment/sections.h"

struct block_location {
    uint64_t address;
    const char *name; /* or NULL */
    uint32_t object;
    uint32_t line;
    const char *file; /* or NULL */
};

struct block_stack {
    uint32_t parent;
    uint32_t location; /* or, if `copied`, the earlier stack whose location it has too */
    bool copied;
};

struct block_lane {
    struct thread_id thread;
    uint16_t cpu;
    uint64_t samples;
    int64_t cpu_ns;
    unsigned time_shift;
    bool estimated;
    int64_t last_sample_ns;
};

struct block_thread_name {
    uint32_t lane;
    const char *name;
};

/* A sample, or the place of a wait. */
struct block_sample {
    int64_t time_ns;
    uint32_t lane;
    uint32_t stack;
};

/* A sample of anything but CPU time. */
struct block_metric_sample {
    struct block_sample sample;
    uint32_t metric; /* in the block's `metrics` */
    uint64_t count;
    int64_t value;
};

struct block_state {
    int64_t time_ns;
    uint32_t lane;
    uint32_t state; /* enum thread_state, perhaps with STATE_CARRIED_OVER */
};

struct block_wait_object {
    int64_t time_ns;
    uint32_t lane;
    struct wait_record record;
};

struct block_wake_latency {
    int64_t from_ns, until_ns, ns;
    uint32_t lane;
};

struct block_calls {
    uint32_t stack;
    uint64_t count;
};

/* Strings point into the payload. A zeroed one is ready, and can be used for block after block. */
struct block_records {
    bool has_stream_header;
    struct stream_header stream_header;
    uint32_t first_ids[TABLE_COUNT]; /* of the four tables that follow */
    ARRAY(struct object_record) objects;
    ARRAY(struct timer_record) timers;
    ARRAY(struct block_location) locations;
    ARRAY(struct block_stack) stacks;
    ARRAY(struct block_lane) lanes;
    ARRAY(struct block_thread_name) thread_names;
    ARRAY(struct block_sample) samples;
    ARRAY(struct metric_record) metrics;
    ARRAY(struct block_metric_sample) metric_samples;
    ARRAY(struct block_state) states;
    ARRAY(struct block_sample) waits;
    ARRAY(struct block_wait_object) wait_objects;
    ARRAY(struct block_wake_latency) wake_latencies;
    ARRAY(struct event_record) events;
    ARRAY(struct process_record) processes;
    ARRAY(struct block_calls) calls;
    ARRAY(const char *) notes;
    uint64_t counters[COUNTER_COUNT];
    ARRAY(uint32_t) branch_tips;
};

/* False if the payload breaks a rule of the format; then none of it may be used. */
bool block_decode(const struct block_header *header, const void *payload, size_t length,
                  struct block_records *records);
void block_records_free(struct block_records *records);
