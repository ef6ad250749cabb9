/* Which threads and processes there are: takes hold of them, and follows them through their forks,
 * execs and exits. It keeps the ledger, the target and the listener informed. */
#pragma once

#include "sampler/perf/perf_records.h"
#include "sampler/perf/perf_watches.h"

struct perf_tasks {
    struct sampler_output output;
    struct perf_watches watches;
    struct ledger ledger;
    struct lineage attached;           /* of every thread that no launch accounts for */
    struct id_map processes;           /* how many threads live, by pid */
    struct id_map left_out;            /* threads that have no events, by tid */
    size_t refused_processes;          /* children that we may not attach to */
    size_t refused_threads;            /* for want of descriptors */
    ARRAY(struct thread_id) unwatched; /* started by threads that have no events to inherit */
    int64_t surveyed_ns;
    double contention; /* how often lately the collector woke to find a thread waiting for a CPU */
    bool launched;
    bool surveyed;
    bool escape_noticed;
    bool miss_noticed;
};

/* The threads that the options name, as they are now. The caller frees the list. */
struct pid_list perf_tasks_list_threads(const struct sampler_options *options);
/* Opens the rings, and events on every thread of the processes and of their descendants. */
bool perf_tasks_open(struct perf_tasks *tasks, const struct sampler_options *options,
                     struct error *error);
void perf_tasks_free(struct perf_tasks *tasks);

/* Takes hold of a child that is held before its exec. */
bool perf_tasks_launch(struct perf_tasks *tasks, pid_t pid, int64_t period_ns, struct error *error);
/* Lets go of the launched commands whose threads the ledger has forgotten. */
void perf_tasks_retire_launches(struct perf_tasks *tasks);

/* After each pass over the records: promotes and closes thread watches, and attaches to what their
 * threads have started. */
void perf_tasks_review_watches(struct perf_tasks *tasks, int64_t time_ns);

/* Learns from /proc how a thread stands. NULL if it has ended, which is then noted. */
struct ledger_thread *perf_tasks_survey_thread(struct perf_tasks *tasks, struct thread_id id,
                                               int64_t time_ns);
/* Learns from /proc what the records have not told: at attach, and after some were lost. */
void perf_tasks_survey(struct perf_tasks *tasks, int64_t time_ns);
/* The thread that wrote a record, or NULL if it is not to be followed. */
struct ledger_thread *perf_tasks_thread(struct perf_tasks *tasks, const struct perf_record *record);
/* Takes in a record of PERF_ROLE_TASKS, other than a switch. */
void perf_tasks_update(struct perf_tasks *tasks, const struct perf_record *record);
/* The same, after that, if the record is from a thread watch. */
void perf_tasks_update_own(struct perf_tasks *tasks, struct thread_watch *watch,
                           const struct perf_record *record);

/* Call it each time that the collector has woken and read the records. */
void perf_tasks_note_contention(struct perf_tasks *tasks);
/* What a budget is charged for the collector's CPU time since `began_ns`, a reading of its thread's
 * clock. That time is the target's loss if it has no CPU to spare, and more so the fewer it has. */
int64_t perf_tasks_charge_ns(const struct perf_tasks *tasks, int64_t began_ns);

void perf_tasks_notice(const struct perf_tasks *tasks, const char *format, ...) PRINTF_LIKE(2, 3);
