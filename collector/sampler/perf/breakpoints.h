/* Groups of events that fire when a thread reaches an instruction or has a page fault, and the
 * hardware slots that breakpoints take. They need no privilege, change no byte of the target and
 * send it no signal. Their records go to the rings of PERF_ROLE_SAMPLES. */
#pragma once

#include "sampler/perf/perf_watches.h"

enum { BREAKPOINT_SLOTS = 4 }; /* of each thread */

enum breakpoint_user { BREAKPOINT_USER_NONE, BREAKPOINT_USER_PROBES, BREAKPOINT_USER_TIMERS };

struct closed_event {
    uint64_t id;
    int64_t time_ns;
};

/* Set `watches` and zero the rest. */
struct breakpoints {
    const struct perf_watches *watches;
    unsigned reserved_slots; /* by timers; probes make do with the rest */
    int64_t hit_ns;          /* 0 until measured, and -1 if they do not work here */
    int failure;             /* the errno behind that */
    struct id_map users;     /* by event id */
    struct id_map fds;       /* those that are open */
    ARRAY(struct closed_event) closed;
};

/* The first event leads: the others are off while it is. */
struct breakpoint_group {
    unsigned count; /* 0 while closed */
    int fds[BREAKPOINT_SLOTS];
    uint64_t ids[BREAKPOINT_SLOTS];
};

void breakpoints_free(struct breakpoints *breakpoints);
/* Closes the descriptors and nothing else. Async-signal-safe. */
void breakpoints_abandon(const struct breakpoints *breakpoints);

/* What one hit costs a thread on this machine, or -1. The first call finds that out. */
int64_t breakpoints_hit_ns(struct breakpoints *breakpoints);

/* Opens a group, switched off, for one thread on one CPU. Fails with the cause in errno: ENOSPC if
 * the slots are taken, as by a debugger. */
bool breakpoints_open(struct breakpoints *breakpoints, enum breakpoint_user user,
                      const struct perf_trap *traps, unsigned count, pid_t tid, unsigned cpu,
                      struct breakpoint_group *group);
void breakpoints_close(struct breakpoints *breakpoints, struct breakpoint_group *group);

/* Whose record this is. That stays known after a group is closed, until its records are read. */
enum breakpoint_user breakpoints_user(const struct breakpoints *breakpoints, uint64_t event_id);
void breakpoints_drained(struct breakpoints *breakpoints, int64_t until_ns);
