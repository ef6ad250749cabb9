#include "sampler/perf/site_probe.h"

#include <sys/ioctl.h>

#include "base/clock.h"
#include "sampler/perf/probed_sites.h"
#include "sampler/perf/syscall_sites.h"

enum { TRACED_FAULTS = 64 };
#define BRIEF_FAULT_NS (20 * NS_PER_US)
/* Tracing adds to the part of a brief fault that its events leave out: 1.7 to 2, by the machine. */
#define TRACED_FAULT_SCALE 1.85

bool site_probe_open(struct site_probe *probe, struct breakpoints *breakpoints,
                     const struct ledger_thread *thread, uint64_t address, int64_t delay_ns)
{
    *probe = (struct site_probe){.address = address, .cpu = thread->cpu, .delay_ns = delay_ns};
    struct perf_trap traps[] = {{TRAP_BREAKPOINT, address - architecture.syscall_breakpoint_lead},
                                {TRAP_BREAKPOINT, address + architecture.syscall_bytes, UINT32_MAX},
                                {0}};
    if (site_is_fault(address)) {
        traps[0].kind = TRAP_FAULT_BEGINS;
        traps[1].kind = traps[2].kind =
            address == SITE_MINOR_FAULT ? TRAP_MINOR_FAULT_ENDS : TRAP_MAJOR_FAULT_ENDS;
    }
    if (!breakpoints_open(breakpoints, BREAKPOINT_USER_PROBES, traps, delay_ns ? 3 : 2,
                          thread->id.tid, probe->cpu, &probe->group))
        return false;
    /* What follows a system call may also be reached by a jump, any number of times. */
    if (!site_is_fault(address) || delay_ns)
        ioctl(probe->group.fds[1], PERF_EVENT_IOC_REFRESH, 1);
    return true;
}

void site_probe_arm(struct site_probe *probe, const struct ledger_thread *thread)
{
    if (probe->primed)
        ioctl(probe->group.fds[0], PERF_EVENT_IOC_ENABLE, 0);
    else
        ioctl(probe->group.fds[0], PERF_EVENT_IOC_REFRESH, probe->delay_ns ? TRACED_FAULTS : 1);
    probe->primed = true;
    probe->armed_ns = clock_monotonic_ns();
    probe->ran_ns = thread->ran_ns + probe->delay_ns +
                    (thread->state == THREAD_RUNNING ? probe->armed_ns - thread->counted_ns : 0);
}

/* The latest switches are still in the ring. */
bool site_probe_confirm(struct site_probe *probe, const struct perf_watches *watches,
                        const struct ledger_thread *thread)
{
    struct perf_ring *ring =
        perf_watches_switches_of(watches, thread->id.tid, perf_watches_place(watches, probe->cpu));
    bool running = thread->state == THREAD_RUNNING;
    struct perf_record record;
    perf_ring_refresh(ring);
    for (uint64_t position = ring->tail; perf_ring_read(ring, position, PERF_ROLE_TASKS, &record) &&
                                         record.time_ns < probe->armed_ns;
         position += record.size)
        if (record.type == PERF_RECORD_SWITCH && record.thread.tid == thread->id.tid)
            running = !(record.misc & PERF_RECORD_MISC_SWITCH_OUT);
    if (!running) {
        ioctl(probe->group.fds[0], PERF_EVENT_IOC_DISABLE, 0);
        probe->armed_ns = 0;
    }
    return running;
}

bool site_probe_on_switch(struct site_probe *probe, const struct ledger_thread *thread,
                          int64_t time_ns)
{
    bool running = thread->state == THREAD_RUNNING;
    if (!probe->armed_ns || probe->hit || probe->astray)
        return false;
    if (time_ns < probe->armed_ns) {
        probe->representative = running && thread->cpu == probe->cpu;
        probe->ran_ns = thread->ran_ns + (running ? probe->armed_ns - time_ns : 0);
        return false;
    }
    if (thread->cpu != probe->cpu) {
        probe->astray = true;
        probe->representative &= probe->switches > 0;
        return false;
    }
    if (!probe->switches++ && probe->delay_ns)
        probe->delay_ns += time_ns - probe->armed_ns;
    return !site_is_fault(probe->address);
}

void site_probe_on_sample(struct site_probe *probe, int64_t time_ns)
{
    probe->outside |= probe->armed_ns && time_ns > probe->armed_ns + probe->delay_ns;
}

bool site_probe_on_hit(struct site_probe *probe, const struct perf_record *record,
                       bool just_returned, const struct stack_record *stack,
                       struct kernel_callers *callers)
{
    unsigned event = 0;
    while (event < probe->group.count && probe->group.ids[event] != record->event_id)
        event++;
    if (event == probe->group.count)
        return false;
    bool by_jump = event && !site_is_fault(probe->address) && !just_returned;
    bool decides =
        !probe->hit && (!probe->delay_ns || record->time_ns >= probe->armed_ns + probe->delay_ns);
    if (decides) {
        probe->hit = true;
        probe->inside = event && probe->armed_ns && !by_jump && !probe->outside && !probe->astray;
    }
    if (stack->depth && (decides || probe->delay_ns) && (probe->inside || !probe->hit))
        probe->caller = kernel_callers_identify(callers, stack, record->time_ns);
    return !by_jump;
}

struct kernel_catch site_probe_take_catch(struct site_probe *probe,
                                          const struct ledger_thread *thread, int64_t time_ns)
{
    struct kernel_catch caught = {
        .caller = probe->caller,
        .weight_ns = probe->representative ? probe->weight_ns : 0,
        .from_ns = probe->armed_ns + probe->delay_ns,
        .to_ns = time_ns,
        .ran_ns = thread->ran_ns - probe->ran_ns,
    };
    if (site_is_fault(probe->address) && caught.ran_ns < BRIEF_FAULT_NS)
        caught.weight_ns = (int64_t)((double)caught.weight_ns *
                                     (probe->delay_ns ? TRACED_FAULT_SCALE : BRIEF_FAULT_SCALE));
    probe->caller = 0;
    return caught;
}
