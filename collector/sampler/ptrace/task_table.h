/* The processes and threads that the ptrace sampler follows. It tells the sampler's output of their
 * coming and going, and writes the CPU time that their samples leave unexplained. */
#pragma once

#include <time.h>

#include "base/id_map.h"
#include "sampler/ptrace/pacing.h"
#include "sampler/sampler.h"
#include "unwind/registers.h"

struct followed_process {
    pid_t pid;
    pid_t parent;
    int64_t period_ns;
    bool held;       /* launched, and not yet past its exec */
    bool refused;    /* it gives no samples, and that has been counted */
    bool left_alone; /* a stop has done it harm */
    bool checks_leaks;
    uint64_t leak_search_bytes; /* of its address space, when that was last looked for */
    pid_t leak_checker;         /* the helper task that is about to trace it, or 0 */
    int64_t spared_until_ns;    /* of its CPU clock: it is repeating an exec */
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
    struct thread_stats stats;
    struct pacing pacing;
    char name[sizeof((struct thread_facts *)0)->name];
    enum thread_state state;
    bool wait_is_placed;
    bool interrupted;        /* its stop is awaited */
    bool left_alone;         /* it makes a call that a stop could harm */
    unsigned refusals;       /* in a row */
    enum thread_place place; /* when it was last considered for a sample */
    /* While it waits at this pc, it is finishing a call that it made with these registers. */
    uint64_t finishing_pc;
    struct registers finishing_registers;
    int64_t placed_ns;
    int64_t read_ns;
    int64_t ran_ns; /* when it was last seen to have run */
};

/* Fill in `output` and `children`, and zero the rest. */
struct task_table {
    struct sampler_output output;
    bool children;
    bool paused;
    ARRAY(struct followed_process *) processes;
    ARRAY(struct followed_thread *) threads;
    struct id_map process_places;
    struct id_map thread_places;
    size_t open_stats;
    int64_t overstated_ns; /* by which samples have exceeded the CPU time of ended threads */
    int64_t own_children_explained_ns;
};

void task_table_free(struct task_table *tasks);

struct followed_process *task_table_process(const struct task_table *tasks, pid_t pid);
struct followed_thread *task_table_thread(const struct task_table *tasks, pid_t tid);

enum arrival {
    ARRIVAL_FOUND, /* it was there before the recording, and its past does not count */
    ARRIVAL_BORN,
    ARRIVAL_HELD,
};

/* Adds the process with all of its threads; NULL if it is gone. */
struct followed_process *task_table_add_process(struct task_table *tasks, pid_t pid,
                                                int64_t period_ns, enum arrival arrival);
void task_table_add_thread(struct task_table *tasks, struct followed_process *process, pid_t tid,
                           enum arrival arrival);
/* Adds those that are not yet known. */
void task_table_add_threads(struct task_table *tasks, struct followed_process *process,
                            enum arrival arrival);

/* Takes a new reading, and notices a new name or program. False if the thread has ended. */
bool task_table_read_thread(struct task_table *tasks, struct followed_thread *thread,
                            int64_t now_ns);
/* The last in `threads` takes its place. The process goes with its last thread. */
void task_table_end_thread(struct task_table *tasks, struct followed_thread *thread);
/* A child of our own has been reaped, having used `cpu_ns` with its descendants. */
void task_table_account_reaped(struct task_table *tasks, pid_t pid, int64_t cpu_ns);

/* Writes the CPU time of threads and children too brief to be seen and, with `wholly`, that which
 * the living threads have used since their last samples. While paused, it is dropped instead. */
void task_table_settle(struct task_table *tasks, bool wholly);
