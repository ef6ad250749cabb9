/* Which threads and processes there are: takes hold of them, and follows them through their forks,
 * execs and exits. It keeps the ledger, the target and the listener informed. */
#pragma once

#include "sampler/perf/perf_records.h"
#include "sampler/perf/perf_watches.h"

struct perf_tasks {
    struct sampler_output output;
    struct perf_watches watches;
    struct ledger ledger;
    struct lineage attached;  /* of every thread that no launch accounts for */
    struct id_map processes;  /* how many threads live, by pid */
    struct id_map left_out;   /* threads that have no events, by tid */
    size_t refused_processes; /* children that we may not attach to */
    size_t refused_threads;   /* for want of descriptors */
    int64_t surveyed_ns;
    bool launched;
    bool surveyed;
    bool escape_noticed;
};

/* Opens the rings, and events on every thread of the processes and of their descendants. */
bool perf_tasks_open(struct perf_tasks *tasks, const struct sampler_options *options,
                     struct error *error);
void perf_tasks_free(struct perf_tasks *tasks);

/* Takes hold of a child that is held before its exec. */
bool perf_tasks_launch(struct perf_tasks *tasks, pid_t pid, int64_t period_ns, struct error *error);
/* Lets go of the launched commands whose threads the ledger has forgotten. */
void perf_tasks_retire_launches(struct perf_tasks *tasks);

/* Learns from /proc what the records have not told: at attach, and after some were lost. */
void perf_tasks_survey(struct perf_tasks *tasks, int64_t time_ns);
/* The thread that wrote a record, or NULL if it is not to be followed. */
struct ledger_thread *perf_tasks_thread(struct perf_tasks *tasks, const struct perf_record *record);
/* Takes in a record of PERF_ROLE_TASKS, other than a switch. */
void perf_tasks_update(struct perf_tasks *tasks, const struct perf_record *record, unsigned cpu);

void perf_tasks_notice(const struct perf_tasks *tasks, const char *format, ...) PRINTF_LIKE(2, 3);
