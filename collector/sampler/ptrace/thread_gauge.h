/* Readings of one thread from /proc, cheap enough to take hundreds of times a second. */
#pragma once

#include "proc/process_tree.h"

struct thread_usage {
    int64_t cpu_ns;     /* of a running thread, it lags by up to a scheduler tick */
    int64_t waiting_ns; /* for a CPU; it grows when a wait ends */
    uint64_t runs;      /* how often it has been given a CPU */
    int64_t system_ns;  /* the part in the kernel, as the scheduler's ticks have found it */
};

struct thread_reading {
    struct thread_facts facts;
    struct thread_usage usage;
    bool ran;             /* since the reading before */
    bool before_exec;     /* forked, and still running its parent's program */
    uint64_t image_stamp; /* changes at exec */
};

struct thread_gauge {
    struct thread_id thread;
    bool keeps_open;
    int stat_fd;
    int schedule_fd;
    struct thread_reading last;
};

/* With `keeps_open`, it holds up to two descriptors between readings. */
struct thread_gauge thread_gauge_for(struct thread_id thread, bool keeps_open);
void thread_gauge_close(struct thread_gauge *gauge);

/* Brings `last` up to date; false if the thread is gone. */
bool thread_gauge_read(struct thread_gauge *gauge);
/* Reads the scheduler's figures alone, which lack `system_ns`, and leaves `last` as it is. False if
 * there are none. */
bool thread_gauge_usage(struct thread_gauge *gauge, struct thread_usage *usage);
