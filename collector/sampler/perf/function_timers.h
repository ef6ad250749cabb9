/* Makes each call of a function an event of a timer, with hardware breakpoints.
 *
 * A function is looked for in every binary that a recorded process maps. Each hit costs the thread
 * microseconds, so a function that is called too often is timed in windows: once the budget is
 * spent, the calls under way are let finish, and the breakpoints stay off until it has recovered.
 * A call is timed if it begins in a window, however long it takes. */
#pragma once

#include "sampler/perf/breakpoints.h"
#include "sampler/perf/kernel_probes.h"

/* Set the first three members and zero the rest. */
struct function_timers {
    struct perf_tasks *tasks;
    struct breakpoints *breakpoints;
    struct kernel_probes *probes; /* which give way to them; or NULL */
    ARRAY(struct timed_function *) functions;
    int64_t stepped_ns;
    int64_t changed_ns; /* when a process last began to load code */
    bool probes_noted;
};

/* Stops them all, and reports what each has missed if `report`. */
void function_timers_clear(struct function_timers *timers, bool report);

bool function_timers_start(struct function_timers *timers, const char *name,
                           struct function_locator locator, struct error *error);
/* Returns whether it was being timed. */
bool function_timers_stop(struct function_timers *timers, const char *name);
enum function_search function_timers_search(const struct function_timers *timers, const char *name);

/* These take the records in time order. The first takes those of PERF_ROLE_TASKS. */
void function_timers_on_task(struct function_timers *timers, const struct perf_record *record);
void function_timers_on_hit(struct function_timers *timers, const struct ledger_thread *thread,
                            const struct perf_record *record, const struct target_capture *capture);
void function_timers_on_loss(struct function_timers *timers);

/* When `function_timers_step` is next needed, or SAMPLER_NEVER. */
int64_t function_timers_due_ns(const struct function_timers *timers);
/* Call it with the rings just drained. */
void function_timers_step(struct function_timers *timers, int64_t now_ns);
