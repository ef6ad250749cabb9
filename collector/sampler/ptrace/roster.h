/* The processes and threads that the ptrace sampler follows. It tells the sampler's output of their
 * coming and going, and writes the CPU time that their samples leave unexplained. */
#pragma once

#include <time.h>

#include "base/id_map.h"
#include "sampler/ptrace/pacing.h"
#include "sampler/sampler.h"

struct followed_process {
    pid_t pid;
    pid_t parent;
    int64_t period_ns;
    bool held; /* launched, and not yet past its exec */
    bool refused;
    unsigned thread_count;
    uint64_t image_stamp;
    clockid_t clock;
    /* Of the process's CPU time, and of that of the children that it has waited for: how much is
     * in the stream, is in a thread's pacing, or was used before we looked. */
    int64_t explained_ns;
    int64_t children_explained_ns;
    int64_t clock_ns; /* the latest reading */
};

struct followed_thread {
    struct followed_process *process;
    struct thread_gauge gauge;
    struct pacing pacing;
    char name[sizeof((struct thread_facts *)0)->name];
    enum thread_state state;
    bool wait_is_placed;
    bool interrupted;  /* its stop is awaited */
    unsigned refusals; /* in a row */
    unsigned retries;
    int64_t retry_ns; /* 0 unless it is to be stopped again then */
    int64_t placed_ns;
    int64_t read_ns;
    int64_t ran_ns;     /* when it was last seen to have run */
    int64_t blocked_ns; /* when it was last seen blocked */
};

/* Fill in `output` and `children`, and zero the rest. */
struct roster {
    struct sampler_output output;
    bool children;
    bool paused;
    ARRAY(struct followed_process *) processes;
    ARRAY(struct followed_thread *) threads;
    struct id_map process_places;
    struct id_map thread_places;
    size_t open_gauges;
    int64_t overstated_ns; /* by which samples have exceeded the CPU time of ended threads */
    int64_t own_children_explained_ns;
};

void roster_free(struct roster *roster);

struct followed_process *roster_process(const struct roster *roster, pid_t pid);
struct followed_thread *roster_thread(const struct roster *roster, pid_t tid);

enum arrival {
    ARRIVAL_FOUND, /* it was there before the recording, and its past does not count */
    ARRIVAL_BORN,
    ARRIVAL_HELD,
};

/* Adds the process with all of its threads; NULL if it is gone. */
struct followed_process *roster_add_process(struct roster *roster, pid_t pid, int64_t period_ns,
                                            enum arrival arrival);
void roster_add_thread(struct roster *roster, struct followed_process *process, pid_t tid,
                       enum arrival arrival);
/* Adds those that are not yet known. */
void roster_add_threads(struct roster *roster, struct followed_process *process,
                        enum arrival arrival);

/* Takes a new reading, and notices a new name or program. False if the thread has ended. */
bool roster_read_thread(struct roster *roster, struct followed_thread *thread, int64_t now_ns);
/* The last in `threads` takes its place. The process goes with its last thread. */
void roster_end_thread(struct roster *roster, struct followed_thread *thread);
/* A child of our own has been reaped, having used `cpu_ns` with its descendants. */
void roster_account_reaped(struct roster *roster, pid_t pid, int64_t cpu_ns);

/* Writes the CPU time of threads and children too brief to be seen and, with `wholly`, that which
 * the living threads have used since their last samples. While paused, it is dropped instead. */
void roster_settle(struct roster *roster, bool wholly);
