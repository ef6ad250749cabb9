/* One probe: whether a thread was in the kernel, through one site, at one instant.
 *
 * It is two events that are switched on together, at the entry to the kernel and at the exit. If
 * the exit fires first, the thread was inside, and the record has its stack. For a system call they
 * are breakpoints on the instruction and after it; for a page fault they are the kernel's own
 * counts of faults begun and completed. The entry's first hit switches both off.
 *
 * Most kernels do not preempt a fault, so a thread that has been preempted has always just finished
 * any. Its probe is delayed: it asks about an instant a little after the thread resumes. Faults are
 * cheap enough to trace until then, but for their stacks, so the first one's stands for them all.
 */
#pragma once

#include "sampler/perf/breakpoints.h"
#include "sampler/perf/kernel_callers.h"

/* A zeroed one is closed. */
struct site_probe {
    struct breakpoint_group group; /* the entry, then the exit */
    uint64_t address;              /* see probed_sites.h */
    unsigned cpu;
    int64_t armed_ns;                /* 0 while it is off */
    int64_t delay_ns;                /* from then to the instant in question */
    int64_t weight_ns;               /* the CPU time that it stands for */
    int64_t ran_ns;                  /* the thread's at that instant */
    uint64_t caller;                 /* until its catch is taken */
    uint32_t silent_ticks, switches; /* since it was armed */
    bool primed;                     /* its entry has been given its limit of hits */
    bool representative;             /* the instant was a random one of the thread's CPU time */
    bool outside;                    /* the thread has since been seen in its own code */
    bool astray;                     /* the thread went to another CPU first */
    bool hit, inside;
    bool searching;    /* it only asks whether the site is in use */
    bool from_reserve; /* its cost is not the thread's to pay */
};

/* Opens it on the thread's latest CPU. Only a probe for faults can have a delay. */
bool site_probe_open(struct site_probe *probe, struct breakpoints *breakpoints,
                     const struct ledger_thread *thread, uint64_t address, int64_t delay_ns);
void site_probe_arm(struct site_probe *probe, const struct ledger_thread *thread);
/* Disarms it again if the thread was off its CPU, which costs the thread nothing. Returns whether
 * it stays armed. */
bool site_probe_confirm(struct site_probe *probe, const struct perf_watches *watches,
                        const struct ledger_thread *thread);

/* Returns whether the switch came while it was armed, and so had breakpoints to load or clear. */
bool site_probe_on_switch(struct site_probe *probe, const struct ledger_thread *thread,
                          int64_t time_ns);
/* For a sample in the thread's own code. */
void site_probe_on_sample(struct site_probe *probe, int64_t time_ns);
/* Takes in the record if it is the probe's own. Returns whether it shows that the site is in use.
 */
bool site_probe_on_hit(struct site_probe *probe, const struct perf_record *record,
                       bool just_returned, const struct stack_record *stack,
                       struct kernel_callers *callers);
/* Whether it has just caught the thread inside, with a stack. */
static inline bool site_probe_has_catch(const struct site_probe *probe)
{
    return probe->inside && probe->caller;
}
/* The thread's clock must have been brought up to `time_ns`. */
struct kernel_catch site_probe_take_catch(struct site_probe *probe,
                                          const struct ledger_thread *thread, int64_t time_ns);

/* The events of a brief fault leave out about a quarter of it. */
#define BRIEF_FAULT_SCALE 1.33
