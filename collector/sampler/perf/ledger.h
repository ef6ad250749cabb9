/* The account of each thread's time: its states, its samples, and the CPU time that they leave
 * unexplained.
 *
 * A thread has a clock on each CPU, which ticks after every period that it runs there, or one
 * for all if it has a thread watch. Without privilege a tick that falls in the kernel gives no
 * sample. The ledger knows how long the thread ran, from switches and from the clock's readings,
 * and so when each silent tick fell. */
#pragma once

#include "base/id_map.h"
#include "experiment/stream_writer.h"
#include "sampler/perf/duty_cycle.h"

/* What a launched command's threads share. */
struct lineage {
    int64_t period_ns;
    int64_t seen_ns; /* the time on its clocks that the ledger has accounted for */
    size_t threads;
    int64_t ended_ns; /* when the latest of them ended */
};

struct tick_clock {
    unsigned cpu;
    uint64_t event_id; /* whose samples count, if the thread was given two events; 0 until known */
    int64_t seen_ns;
    int64_t since_tick_ns;
    int64_t due_ns; /* when `since_tick_ns` reached a period */
};

struct ledger_thread {
    struct thread_id id;
    char name[64];
    struct lineage *lineage;
    enum thread_state state; /* as it is; a paused ledger writes THREAD_ABSENT */
    int64_t since_ns;
    int64_t ran_from_ns; /* when it last got a CPU */
    unsigned cpu;        /* while running */
    int64_t counted_ns;  /* running time is on the clock up to here */
    bool ended;          /* it stays a moment longer, for the records that follow its end */
    bool surveyed;       /* the last look at /proc found it */
    uint64_t samples;
    int64_t ran_ns;               /* on all its clocks */
    struct probed_thread *probed; /* the observer's */
    ARRAY(struct tick_clock) clocks;
    int64_t doubt_until_ns; /* as the ledger's, for the ring of its thread watch */
    bool single_clock;      /* for all CPUs */
    /* For the stack of its present wait. */
    bool wants_stack;
    bool has_exact_stack; /* so a look need only find what it waits on */
    bool queued;          /* in `waiting` */
    bool hidden;          /* /proc will not show us where it waits */
    /* For the time from being woken to getting a CPU. All count from the last reading of the
     * kernel's total of its time in run queues. */
    int64_t run_queue_ns; /* that total */
    int64_t reading_ns;   /* when it was read; 0 if it is not known */
    int64_t preempted_ns; /* the part of the total's growth that switches explain */
    unsigned wake_count;
    int64_t excess_ns;    /* of the scheduler's total of its CPU time over `ran_ns` */
    int64_t switching_ns; /* its growth and the ticks' drift, as far as not yet written */
    bool reading_is_due;  /* in `scheduled` */
};

/* Takes over the writing of the ticks that fell in the kernel. */
struct ledger_observer {
    void (*kernel_tick)(void *context, struct ledger_thread *thread,
                        const struct sample_record *tick);
    /* The thread has ended, or runs another program. */
    void (*forget)(void *context, struct ledger_thread *thread);
    void *context; /* NULL if there is no observer */
};

struct ledger {
    struct stream_writer *writer;
    struct ledger_observer observer;
    bool states;         /* switches are reported */
    bool kernel_sampled; /* so a silent tick was not the kernel's */
    bool paused;
    bool blind;            /* switches are being lost, so those that do arrive are ignored */
    bool resting;          /* the clocks are off between two windows; see duty_cycle.h */
    double extra_weight;   /* of a tick, in periods beyond the first */
    int64_t window_end_ns; /* as planned, since the clocks may be turned off late; or 0 */
    struct run_totals totals;
    int64_t resumed_ns;
    int64_t doubt_until_ns; /* before this, a tick may be silent because its sample was lost */
    ARRAY(struct ledger_thread *) threads;
    struct id_map places;     /* in `threads`, by tid */
    ARRAY(int32_t) waiting;   /* threads that were `queued` for a stack, the oldest first */
    ARRAY(int32_t) scheduled; /* threads that got a CPU since their last reading, likewise */
    size_t preempted_count;   /* of the threads that wait for a CPU now */
};

void ledger_free(struct ledger *ledger);

/* NULL if there is none. */
struct ledger_thread *ledger_find(const struct ledger *ledger, int32_t tid);
/* A thread that is THREAD_ABSENT. It replaces any earlier one with that tid. */
struct ledger_thread *ledger_add(struct ledger *ledger, struct thread_id id,
                                 struct lineage *lineage);
void ledger_name(struct ledger *ledger, struct ledger_thread *thread, const char *name);
void ledger_exec(struct ledger *ledger, struct ledger_thread *thread);
void ledger_end(struct ledger *ledger, struct ledger_thread *thread, int64_t time_ns);

/* From now on the thread has one clock, or one for each CPU. They begin at 0. */
void ledger_replace_clocks(struct ledger_thread *thread, bool single, int64_t time_ns);

/* `cpu` matters for THREAD_RUNNING. */
void ledger_switch(struct ledger *ledger, struct ledger_thread *thread, enum thread_state state,
                   unsigned cpu, int64_t time_ns);

struct clock_reading {
    unsigned cpu;
    uint64_t event_id;
    int64_t time_ns;
    int64_t count_ns; /* -1 if unknown */
};

/* Accounts for a tick that gave a sample. Returns whether the sample is to be written. */
bool ledger_tick(struct ledger *ledger, struct ledger_thread *thread,
                 const struct clock_reading *reading);
/* The clock's last reading, as its thread ends. */
void ledger_last_reading(struct ledger *ledger, struct ledger_thread *thread,
                         const struct clock_reading *reading);
/* Writes CPU time that no sample explains. */
void ledger_unsampled(struct ledger *ledger, struct thread_id thread, int64_t time_ns,
                      int64_t cpu_ns);

/* The CPU time that a tick of the thread stands for, which is none if it fell outside a window. */
int64_t ledger_tick_ns(const struct ledger *ledger, const struct ledger_thread *thread,
                       int64_t time_ns);
/* Follows a turn of the cycle from `time_ns`, up to which the records must have been read. */
void ledger_set_duty(struct ledger *ledger, const struct duty_cycle *cycle, int64_t time_ns);
/* Takes the scheduler's total of the thread's CPU time, read `lead_ns` after the records that have
 * been read, which end at `time_ns`. Writes as kernel time what it has beyond the clocks'. */
void ledger_reconcile(struct ledger *ledger, struct ledger_thread *thread, int64_t total_ns,
                      int64_t time_ns, int64_t lead_ns);
void ledger_set_paused(struct ledger *ledger, bool paused, int64_t time_ns);
/* Writes the thread's silent ticks before `time_ns`, up to which its records must have been read.
 */
void ledger_catch_up(struct ledger *ledger, struct ledger_thread *thread, int64_t time_ns);
/* Writes the silent ticks before `time_ns`, and forgets the threads that had ended by then. */
void ledger_settle(struct ledger *ledger, int64_t time_ns);
/* Makes every thread THREAD_ABSENT, until the caller clears `blind` and gives their states. */
void ledger_go_blind(struct ledger *ledger, int64_t time_ns);
/* Ends and forgets every thread. */
void ledger_close(struct ledger *ledger, int64_t time_ns);
