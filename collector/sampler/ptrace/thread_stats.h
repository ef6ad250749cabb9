/* Readings of one thread from /proc, cheap enough to take hundreds of times a second. */
#pragma once

#include "proc/proc.h"
#include "proc/process_tree.h"

struct thread_usage {
    struct proc_schedule schedule;
    int64_t system_ns; /* the CPU time in the kernel, as the scheduler's ticks have found it */
};

struct thread_reading {
    struct thread_facts facts;
    struct thread_usage usage;
    bool ran;             /* since the reading before */
    uint64_t image_stamp; /* changes at exec */
    uint64_t mapped_bytes;
};

struct thread_stats {
    struct thread_id thread;
    bool keeps_open;
    int stat_fd;
    int schedule_fd;
    struct thread_reading last;
    /* As of the last `thread_stats_locate`. */
    uint64_t voluntary_switches;
    uint64_t forced_switches;
};

enum thread_place {
    PLACE_NOT_READY, /* asleep, stopped or gone */
    PLACE_ON_CPU,
    PLACE_WOKEN, /* it waits for a CPU, still inside the call in which it slept */
    PLACE_PREEMPTED,
    PLACE_QUEUED, /* one of those two */
};

/* With `keeps_open`, it holds up to two descriptors between readings. */
struct thread_stats thread_stats_for(struct thread_id thread, bool keeps_open);
void thread_stats_close(struct thread_stats *stats);

/* Brings `last` up to date; false if the thread is gone. */
bool thread_stats_read(struct thread_stats *stats);
/* The current `waiting_ns`, or 0. It leaves `last` as it is. */
int64_t thread_stats_waiting_ns(struct thread_stats *stats);
/* Where the thread is at this instant. `previous` is the last answer for it. */
enum thread_place thread_stats_locate(struct thread_stats *stats, enum thread_place previous);
/* For a thread that waits for the caller's CPU: how long ago it left it, or 0 if that is unknown.
 */
int64_t thread_stats_time_off_cpu_ns(const struct thread_stats *stats);
