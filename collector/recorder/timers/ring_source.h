/* One process's ring as a source of stream events: gives them our times, thread ids and timer ids.
 */
#pragma once

#include "recorder/timers/recording_windows.h"
#include "recorder/timers/tid_map.h"
#include "recorder/timers/timer_rings.h"
#include "timer_ring/ring_reader.h"
#include "timer_ring/tsc_scale.h"

/* What all sources of a recording share. */
struct ring_setting {
    struct timer_rings_options options;
    struct tsc_scale scale;
    struct recording_windows windows;
    struct task_history history;
};

struct source_timer {
    bool known;
    enum timer_kind kind;
    uint32_t stream_id;
};

struct ring_source {
    struct ring_reader reader;
    pid_t pid;
    int64_t drained_ns;
    ARRAY(struct source_timer) timers; /* by the ring's ids */
    bool foreign;                      /* it lives in another PID namespace */
    struct tid_map tids;
    ARRAY(struct event_record) unplaced; /* from threads that `tids` does not know yet */
};

/* Takes over the reader, which has joined. */
struct ring_source ring_source_for(struct ring_reader reader, pid_t pid, bool foreign);
void ring_source_close(struct ring_source *source);

/* Unless `last`, some events may be left in `unplaced` for a later call. */
void ring_source_drain(struct ring_source *source, struct ring_setting *setting,
                       struct stream_writer *writer, bool last);
