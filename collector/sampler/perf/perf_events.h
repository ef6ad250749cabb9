/* The events that the sampler asks of perf_event_open(2), and what this kernel grants of them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Each has a ring of its own on every CPU, so that a flood of one kind costs no other a record. */
enum perf_role {
    PERF_ROLE_SAMPLES, /* the thread's CPU clock */
    PERF_ROLE_TASKS,   /* forks, exits, names, mappings and switches; never paused */
    PERF_ROLE_WAITS,   /* a stack at each switch, which takes privilege */
    PERF_ROLE_COUNT,
};

struct perf_features {
    bool kernel;       /* samples in the kernel */
    bool counts;       /* samples carry their thread's own clock reading (Linux 6.12) */
    bool lost_totals;  /* an event can be asked how many records it lost (6.0) */
    bool threads_only; /* inheritance can leave out child processes (5.13) */
};

/* Fails, with the cause in errno, if we may have no event at all. */
bool perf_events_probe(struct perf_features *features);

struct perf_config {
    struct perf_features features;
    int64_t period_ns;
    uint32_t window_bytes;
    bool children;
    bool switches;
    bool start_at_exec;
};

/* These return a descriptor, or -1 with the cause in errno. The events begin disabled. */
int perf_events_open(enum perf_role role, const struct perf_config *config, pid_t tid,
                     unsigned cpu);
/* For one thread on any CPU. It is not inherited, its records name their CPU, and its own ring is
 * ready for poll each time that `wake_bytes` have come. */
int perf_events_open_on_thread(enum perf_role role, const struct perf_config *config, pid_t tid,
                               size_t wake_bytes);
/* Its samples have a period after their id, and no clock reading. */
int perf_events_open_counter(uint32_t type, uint64_t code, uint64_t frequency_hz,
                             const struct perf_config *config, pid_t tid, int cpu);
int perf_events_open_ring_holder(unsigned cpu, size_t wake_bytes);
/* An idle event that is not inherited; see swap_guards.h. */
int perf_events_open_swap_guard(pid_t tid);

enum trap_kind { TRAP_BREAKPOINT, TRAP_FAULT_BEGINS, TRAP_MINOR_FAULT_ENDS, TRAP_MAJOR_FAULT_ENDS };

/* An event that gives a sample each time that a thread reaches some point. */
struct perf_trap {
    enum trap_kind kind;
    uint64_t address;     /* of a breakpoint's instruction */
    uint32_t stack_bytes; /* to copy, up to the configured window */
    bool inherited;
};

/* It begins disabled, unless it joins the group of `leader_fd`. `cpu` may be -1 for any. */
int perf_events_open_trap(const struct perf_trap *trap, const struct perf_config *config, pid_t tid,
                          int cpu, int leader_fd);

/* Measures what a running clock adds to each switch of its thread on this machine. */
int64_t perf_events_switch_cost_ns(void);

/* Sums over the event and all that inherited it. */
struct perf_totals {
    int64_t count;
    uint64_t lost;
};

struct perf_totals perf_events_read(int fd);

/* Of a counter, with all that inherited it. It is enabled while its threads run on any CPU, and is
 * running while they are on its own and it has a place on the processor. */
struct perf_counter_totals {
    uint64_t count, enabled_ns, running_ns;
};

struct perf_counter_totals perf_events_read_counter(int fd);
