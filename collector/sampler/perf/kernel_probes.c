#include "sampler/perf/kernel_probes.h"

#include <sched.h>

#include "base/clock.h"
#include "sampler/perf/cost_budget.h"
#include "sampler/perf/probed_sites.h"
#include "sampler/perf/site_probe.h"
#include "sampler/perf/syscall_sites.h"

/* A thread may lose this much of its CPU time, and less if it is seldom in the kernel. */
#define COST_SHARE 0.014
#define COST_PER_KERNEL_SHARE 0.15
#define LEAST_KERNEL_SHARE 0.02
#define COLLECTOR_SHARE 0.04                   /* of the time, as perf_tasks_charge_ns counts it */
#define COLLECTOR_SAVINGS_NS (150 * NS_PER_MS) /* the first searches take the most */
/* Among more waiting threads than this, the collector needs its whole share for the samples. */
enum { MAX_QUEUED_PER_CPU = 8 };
/* Costs, in hits of a breakpoint. Most of a probe's is the interrupts that set and remove it. */
enum { SYSCALL_PROBE_HITS = 8, FAULT_PROBE_HITS = 5, PREEMPTION_HITS = 9, SWITCHES_PER_HIT = 6 };
#define LEAST_HIT_NS 2500

#define SHORTEST_INTERVAL_NS NS_PER_MS
#define USUAL_INTERVAL_NS (8 * NS_PER_MS) /* at which the collector wakes in any case */
#define IDLE_NS (100 * NS_PER_MS)
#define RECORD_LAG_NS (300 * NS_PER_US)
/* The most CPU time that a probe stands for. The dearer a hit, the further apart the probes are. */
enum { MAX_WEIGHT_HITS = 32000 };
#define BRIEF_BURST_NS (300 * NS_PER_US)
enum { PROBES = 3, MAX_BLIND_TRIES = 24, CALL_SWITCHES = 24 };

#define FAULT_DELAY_NS (30 * NS_PER_US)
#define FAULT_WINDOW_NS (12 * NS_PER_MS)
#define FAULT_SLOWDOWN 0.1     /* of a fault during a window */
#define FAULT_COST_SHARE 0.007 /* that this may cost a thread */
#define MAX_FAULT_SCALE 14

#define UNEXPLAINED_SHARE 0.25 /* of a thread's kernel time, above which the search is pressing */
#define ADOPTION_INTERVAL_NS (20 * NS_PER_MS)
#define SEARCH_MEMORY_NS (3.0 * NS_PER_SECOND)
enum { USUAL_SEARCHES = 100, SEARCH_SWITCHES = 8, SEARCH_TICKS = 3, SEARCHES_PER_TICK = 40 };
#define ANY_SYSCALL UINT64_MAX

struct probed_thread {
    struct ledger_thread *thread;
    struct kernel_callers callers;
    struct cost_budget budget; /* by `probed_ns` */
    int64_t probed_ns;         /* CPU time during which it was worth probing */
    int64_t seen_ran_ns;
    double burst_ns; /* how long it usually keeps a CPU */
    struct site_probe probes[PROBES];
    struct probed_sites sites;
    double search_turn; /* how many searches it may pay for */
    int64_t adopted_ns; /* when it last took over the sites that others use */
    uint32_t searches;  /* since one last found a site */
    bool listed;        /* as worth probing */
};

struct kernel_probes {
    struct perf_tasks *tasks;
    struct breakpoints *breakpoints;
    const struct pinned_readers *readers;
    struct syscall_sites sites;
    ARRAY(struct probed_thread *) listed; /* those that are worth probing */
    size_t first;                         /* they take turns at the head of the list */
    struct cost_budget collector_budget;
    struct cost_budget search_reserve;     /* a start for threads whose sites are not yet known */
    struct breakpoint_group fault_holders; /* open during a window for fault probes */
    int64_t fault_window_ns;               /* when that began, or the next one will */
    int64_t fault_opened_ns,
        fault_open_ns;  /* between two windows: the last one's start and length */
    double fault_scale; /* from the time in windows to all the time */
    int64_t hit_ns;     /* 0 until the first probe */
    double searches;    /* lately; the more there were, the less is expected of the next */
    int64_t tick_ns;    /* the scheduler's ticks fall on multiples of it */
    int64_t due_ns, probed_ns, surveyed_ns;
    bool crowded;    /* by threads that wait for a CPU */
    bool preempting; /* the latest wake-up took a thread's CPU */
    unsigned short random_state[3];
};

static struct probed_site *find_site(const struct probed_thread *probed, uint64_t address)
{
    return probed_sites_find(&probed->sites, address);
}

static struct probed_site *adopt_site(struct probed_thread *probed, uint64_t address)
{
    if (!find_site(probed, address))
        probed->searches = 0;
    return probed_sites_adopt(&probed->sites, address, probed->probed_ns);
}

static double scale_of(const struct kernel_probes *probes, uint64_t address)
{
    return site_is_fault(address) ? probes->fault_scale : 1;
}

/* For a site where the thread has been seen to spend time. */
static struct probed_site *share_site(struct kernel_probes *probes, struct probed_thread *probed,
                                      uint64_t address, int64_t time_ns)
{
    if (!site_is_fault(address))
        syscall_sites_mark_used(&probes->sites, probes->tasks->output.target,
                                probed->thread->id.pid, address, time_ns);
    struct probed_site *site = adopt_site(probed, address);
    site->used = true;
    return site;
}

static void close_probe(struct kernel_probes *probes, struct probed_thread *probed,
                        struct site_probe *probe)
{
    struct probed_site *site = probe->armed_ns ? find_site(probed, probe->address) : NULL;
    if (site && !probe->searching && probe->representative)
        probed_sites_count(&probed->sites, site, probe->inside);
    else if (site && !probe->searching)
        site->probed_to_ns -= (int64_t)((double)probe->weight_ns / scale_of(probes, site->address));
    breakpoints_close(probes->breakpoints, &probe->group);
    *probe = (struct site_probe){0};
}

static void close_probes(struct kernel_probes *probes, struct probed_thread *probed)
{
    for (struct site_probe *probe = probed->probes; probe < probed->probes + PROBES; probe++)
        close_probe(probes, probed, probe);
}

static void on_kernel_tick(void *context, struct ledger_thread *thread,
                           const struct sample_record *tick)
{
    struct kernel_probes *probes = context;
    struct probed_thread *probed = thread->probed;
    if (!probed) {
        probed = thread->probed = memory_zeroed(1, sizeof *probed);
        probed->thread = thread;
        probed->callers =
            (struct kernel_callers){probes->tasks->output.writer, tick->cpu_ns, thread->samples};
        probed->callers.unplaced_share = 1;
        probed->adopted_ns = tick->time_ns - NS_PER_SECOND;
        probed->budget.savings_ns = NS_PER_MS;
        probed->burst_ns = BRIEF_BURST_NS;
        adopt_site(probed, SITE_MINOR_FAULT);
        adopt_site(probed, SITE_MAJOR_FAULT);
    }
    probed->callers.period_ns = tick->cpu_ns;
    kernel_callers_silent_tick(&probed->callers, tick);
    for (struct site_probe *probe = probed->probes; probe < probed->probes + PROBES; probe++)
        probe->silent_ticks += probe->armed_ns && tick->time_ns > probe->armed_ns;
    if (!probed->listed && probed->callers.ticks > 1 &&
        probed->callers.kernel_share >= LEAST_KERNEL_SHARE) {
        probed->listed = true;
        probed->seen_ran_ns = thread->ran_ns;
        array_push(&probes->listed, probed);
    }
}

static void unlist(struct kernel_probes *probes, struct probed_thread *probed)
{
    close_probes(probes, probed);
    for (size_t at = 0; probed->listed; at++)
        if (probes->listed.items[at] == probed) {
            probes->listed.items[at] = probes->listed.items[--probes->listed.count];
            probed->listed = false;
        }
}

static void on_forget(void *context, struct ledger_thread *thread)
{
    struct probed_thread *probed = thread->probed;
    if (!probed)
        return;
    unlist(context, probed);
    kernel_callers_finish(&probed->callers);
    array_free(&probed->sites);
    free(probed);
    thread->probed = NULL;
}

struct kernel_probes *kernel_probes_create(struct perf_tasks *tasks,
                                           struct breakpoints *breakpoints,
                                           const struct pinned_readers *readers)
{
    int64_t now_ns = clock_monotonic_ns();
    struct kernel_probes *probes = memory_zeroed(1, sizeof *probes);
    *probes = (struct kernel_probes){
        .tasks = tasks,
        .breakpoints = breakpoints,
        .readers = readers,
        .collector_budget = {COLLECTOR_SHARE, COLLECTOR_SAVINGS_NS, COLLECTOR_SAVINGS_NS, now_ns},
        .search_reserve = {0.0005, 2500 * NS_PER_US, 2500 * NS_PER_US, now_ns},
        .fault_scale = 1,
        .due_ns = SAMPLER_NEVER,
        .random_state = {(unsigned short)now_ns, (unsigned short)(now_ns >> 16)},
    };
    tasks->ledger.observer = (struct ledger_observer){on_kernel_tick, on_forget, probes};
    return probes;
}

void kernel_probes_destroy(struct kernel_probes *probes)
{
    if (!probes)
        return;
    array_each (thread, &probes->tasks->ledger.threads)
        on_forget(probes, *thread);
    probes->tasks->ledger.observer = (struct ledger_observer){0};
    breakpoints_close(probes->breakpoints, &probes->fault_holders);
    syscall_sites_clear(&probes->sites);
    array_free(&probes->listed);
    free(probes);
}

void kernel_probes_withdraw(struct kernel_probes *probes)
{
    array_each (probed, &probes->listed)
        close_probes(probes, *probed);
}

void kernel_probes_on_sample(struct kernel_probes *probes, struct ledger_thread *thread,
                             const struct registers *registers, const struct sample_record *sample)
{
    struct probed_thread *probed = thread->probed;
    if (!probed)
        return;
    bool counted_twice = false;
    bool returned =
        syscall_site_just_returned(probes->tasks->output.target, thread->id.pid, registers);
    if (returned) {
        uint64_t address = registers->values[REGISTER_IP] - architecture.syscall_bytes;
        counted_twice = probed->listed && find_site(probed, address);
        share_site(probes, probed, address, sample->time_ns);
    } else {
        for (size_t at = 0; at < PROBES; at++)
            site_probe_on_sample(&probed->probes[at], sample->time_ns);
    }
    path_activity_note(&probed->callers.activity, &sample->stack, (uint32_t)probed->callers.ticks,
                       sample->time_ns);
    kernel_callers_sample(&probed->callers, counted_twice ? &sample->stack : NULL, sample->time_ns);
}

static int64_t cost_ns(const struct kernel_probes *probes, uint64_t address)
{
    return probes->hit_ns * (site_is_fault(address) ? FAULT_PROBE_HITS : SYSCALL_PROBE_HITS);
}

static void pay_for(struct kernel_probes *probes, struct probed_thread *probed,
                    const struct site_probe *probe, int64_t amount_ns)
{
    cost_budget_spend(probe->from_reserve ? &probes->search_reserve : &probed->budget, amount_ns);
    if (probe->searching && !probe->from_reserve)
        probed->search_turn -= (double)amount_ns / (double)cost_ns(probes, ANY_SYSCALL);
}

void kernel_probes_on_switch(struct kernel_probes *probes, struct ledger_thread *thread,
                             int64_t time_ns)
{
    struct probed_thread *probed = thread->probed;
    if (!probed || !probed->listed)
        return;
    if (thread->state == THREAD_BLOCKED)
        probed->burst_ns += ((double)(time_ns - thread->ran_from_ns) - probed->burst_ns) / 16;
    for (struct site_probe *probe = probed->probes; probe < probed->probes + PROBES; probe++)
        if (site_probe_on_switch(probe, thread, time_ns))
            pay_for(probes, probed, probe, probes->hit_ns / SWITCHES_PER_HIT);
}

void kernel_probes_on_hit(struct kernel_probes *probes, struct ledger_thread *thread,
                          const struct perf_record *record, const struct registers *registers,
                          const struct stack_record *stack)
{
    struct probed_thread *probed = thread->probed;
    bool returned =
        syscall_site_just_returned(probes->tasks->output.target, thread->id.pid, registers);
    for (size_t at = 0; probed && at < PROBES; at++) {
        struct site_probe *probe = &probed->probes[at];
        if (site_probe_on_hit(probe, record, returned, stack, &probed->callers))
            adopt_site(probed, probe->address)->used = true;
        if (!site_probe_has_catch(probe))
            continue;
        ledger_catch_up(&probes->tasks->ledger, thread, record->time_ns);
        struct kernel_catch caught = site_probe_take_catch(probe, thread, record->time_ns);
        share_site(probes, probed, probe->address, record->time_ns)->long_calls |=
            caught.ran_ns >= probed->callers.period_ns;
        kernel_callers_catch(&probed->callers, &caught);
    }
}

/* Closes the probes that have nothing more to tell. A search waits for some kernel time to pass,
 * and for longer as searches fail, in case the calls are long. */
static void close_finished(struct kernel_probes *probes, struct probed_thread *probed)
{
    for (struct site_probe *probe = probed->probes; probe < probed->probes + PROBES; probe++) {
        uint32_t patience =
            probe->outside ? 0 : SEARCH_TICKS + probed->searches / SEARCHES_PER_TICK;
        bool finished = probe->searching ? probe->silent_ticks > patience : probe->outside;
        /* Each switch costs more while it is armed, and a thread that blocks makes calls. */
        finished |= probed->burst_ns < BRIEF_BURST_NS &&
                    probe->switches > (probe->searching ? SEARCH_SWITCHES : CALL_SWITCHES);
        if (probe->group.count &&
            (finished || probe->hit || probe->astray || probed->thread->cpu != probe->cpu))
            close_probe(probes, probed, probe);
    }
}

/* Of two probes that are under way, that of a site with long calls is the likelier to be inside
 * one, and next the older. */
static bool gives_way(const struct probed_thread *probed, const struct site_probe *probe,
                      const struct site_probe *other)
{
    const struct probed_site *site = find_site(probed, probe->address);
    const struct probed_site *other_site = find_site(probed, other->address);
    int order = COMPARE(site && site->long_calls, other_site && other_site->long_calls);
    return order ? order < 0 : probe->armed_ns > other->armed_ns;
}

static size_t free_pairs(const struct kernel_probes *probes)
{
    return probes->breakpoints->hit_ns < 0
               ? 0
               : (BREAKPOINT_SLOTS - probes->breakpoints->reserved_slots) / 2;
}

/* The last probe is for faults, and each of the others takes two slots. */
static struct site_probe *room_for(struct kernel_probes *probes, struct probed_thread *probed,
                                   uint64_t address, int64_t displace_before_ns)
{
    size_t first = site_is_fault(address) ? PROBES - 1 : 0,
           end = site_is_fault(address) ? PROBES : free_pairs(probes);
    struct site_probe *displaced = NULL;
    for (struct site_probe *probe = probed->probes + first; probe < probed->probes + end; probe++) {
        if (!probe->group.count)
            return probe;
        if (probe->armed_ns < displace_before_ns &&
            (!displaced || gives_way(probed, probe, displaced)))
            displaced = probe;
    }
    if (displaced)
        close_probe(probes, probed, displaced);
    return displaced;
}

static struct site_probe *find_probe(struct probed_thread *probed, uint64_t address)
{
    for (struct site_probe *probe = probed->probes; probe < probed->probes + PROBES; probe++)
        if (probe->group.count && probe->address == address)
            return probe;
    return NULL;
}

static bool open_probe(struct kernel_probes *probes, struct probed_thread *probed,
                       struct site_probe *probe, uint64_t address, bool held)
{
    int64_t delay_ns = held && site_is_fault(address)
                           ? FAULT_DELAY_NS + nrand48(probes->random_state) % FAULT_DELAY_NS
                           : 0;
    if (!site_probe_open(probe, probes->breakpoints, probed->thread, address, delay_ns)) {
        cost_budget_spend(&probed->budget, cost_ns(probes, address));
        return false;
    }
    pinned_readers_follow(probes->readers, perf_watches_place(&probes->tasks->watches, probe->cpu),
                          probe->group.fds[1]);
    return true;
}

/* Probes the site that is most due. The instant must not depend on what the thread is doing, so a
 * thread that keeps its CPU only briefly is probed blindly, and the probe is taken back, to be used
 * again, if the thread turns out to have been off the CPU. That costs the thread nothing. */
static void measure(struct kernel_probes *probes, struct probed_thread *probed, bool held,
                    int64_t woken_ns)
{
    const struct probed_site *due =
        probed_sites_most_due(&probed->sites, probed->probed_ns, free_pairs(probes) > 0,
                              probes->fault_holders.count ? probes->fault_scale : 0);
    uint64_t address = due ? due->address : 0;
    for (struct site_probe *spare = probed->probes; spare < probed->probes + PROBES; spare++)
        if (spare->group.count && !spare->armed_ns)
            address = spare->address;
    struct site_probe *probe = find_probe(probed, address);
    if (probe && held && site_is_fault(address)) {
        close_probe(probes, probed, probe);
        probe = NULL;
    }
    if (!probe && (!address || !(probe = room_for(probes, probed, address, woken_ns)) ||
                   !open_probe(probes, probed, probe, address, held)))
        return;
    if (!probe->armed_ns) {
        site_probe_arm(probe, probed->thread);
        if (!held && !site_probe_confirm(probe, &probes->tasks->watches, probed->thread))
            return;
    } else if (!held && probed->thread->state != THREAD_RUNNING) {
        return;
    }
    /* One that was armed before, and has not been hit, answers for this instant as well. */
    probe->representative = true;
    probe->searching = probe->from_reserve = false;
    pay_for(probes, probed, probe, cost_ns(probes, address));
    struct probed_site *site = find_site(probed, address);
    if (site) {
        double scale = scale_of(probes, address);
        probe->weight_ns +=
            (int64_t)MIN((double)(probed->probed_ns - site->probed_to_ns) * scale,
                         MIN(scale, 2) * (double)(MAX_WEIGHT_HITS * probes->hit_ns));
        site->probed_to_ns = probed->probed_ns;
    }
}

/* Threads and processes that run the same code mostly use the same sites. */
static void adopt_used_sites(struct kernel_probes *probes, struct probed_thread *probed,
                             int64_t now_ns)
{
    for (uint64_t used = 0;
         probed->sites.count < MAX_PROBED_SITES &&
         (used = syscall_sites_next_used(&probes->sites, probes->tasks->output.target,
                                         probed->thread->id.pid, used, probed->adopted_ns));)
        adopt_site(probed, used);
    probed->adopted_ns = now_ns;
}

static void search(struct kernel_probes *probes, struct probed_thread *probed)
{
    const struct kernel_callers *callers = &probed->callers;
    bool pressing = callers->unplaced_share > UNEXPLAINED_SHARE;
    bool from_reserve = pressing && cost_budget_allows(&probes->search_reserve);
    if (!from_reserve &&
        (probed->search_turn < 1 ||
         probed->budget.balance_ns < (pressing ? -3 : -1) * probed->budget.savings_ns))
        return;
    /* Unless kernel time is common, the moment to look is while the thread is in the kernel. */
    if (!callers->run && callers->kernel_share < 0.25 && probed->search_turn < 4)
        return;
    struct site_probe *probe = room_for(probes, probed, ANY_SYSCALL, 0);
    if (!probe)
        return;
    /* A thread that is hardly ever sampled has shown us none of its binaries. */
    uint64_t address = syscall_sites_next(&probes->sites, probes->tasks->output.target,
                                          probed->thread->id.pid, callers->kernel_share > 0.9);
    probes->searches++;
    probed->searches++;
    if (!address || find_site(probed, address) || find_probe(probed, address) ||
        !open_probe(probes, probed, probe, address, false))
        return;
    probe->searching = true;
    probe->from_reserve = from_reserve;
    site_probe_arm(probe, probed->thread);
    pay_for(probes, probed, probe, cost_ns(probes, address));
}

/* It errs low while there have been few probes, or the noisiest thread would set the windows. */
static double fault_share(const struct probed_thread *probed)
{
    const struct probed_site *site = find_site(probed, SITE_MINOR_FAULT);
    return MIN(site->inside_share * BRIEF_FAULT_SCALE * site->probes / (site->probes + 6.0),
               probed->callers.kernel_share);
}

/* Brings the thread's clock and budget up to date. Returns whether it is still worth probing. */
static bool update(struct kernel_probes *probes, struct probed_thread *probed, int64_t now_ns)
{
    struct ledger_thread *thread = probed->thread;
    const struct kernel_callers *callers = &probed->callers;
    ledger_catch_up(&probes->tasks->ledger, thread, now_ns - RECORD_LAG_NS);
    close_finished(probes, probed);
    int64_t ran_ns = thread->ran_ns - probed->seen_ran_ns;
    probed->probed_ns += ran_ns;
    probed->seen_ran_ns = thread->ran_ns;
    /* The windows for faults have their own cost. */
    probed->budget.share = MIN(COST_SHARE * MAX(1 - fault_share(probed), 0.3),
                               COST_PER_KERNEL_SHARE * callers->kernel_share);
    cost_budget_earn(&probed->budget, probed->probed_ns);
    if (!probes->fault_holders.count)
        array_each (site, &probed->sites)
            site->probed_to_ns += site_is_fault(site->address) ? ran_ns : 0;
    double search_share = callers->unplaced_share > UNEXPLAINED_SHARE ? 0.5
                          : callers->balance_ns < 0                   ? 0.15
                                                                      : 0.05;
    search_share *= USUAL_SEARCHES / (USUAL_SEARCHES + probes->searches);
    if (callers->unplaced_share > 0.1 && ran_ns &&
        now_ns - probed->adopted_ns > ADOPTION_INTERVAL_NS)
        adopt_used_sites(probes, probed, now_ns);
    probed->search_turn +=
        search_share * probed->budget.share * (double)ran_ns / (double)cost_ns(probes, ANY_SYSCALL);
    probed->search_turn = MIN(probed->search_turn, 8);
    return !thread->ended && callers->kernel_share >= LEAST_KERNEL_SHARE * 0.75;
}

/* While any fault event is open, the kernel does a little more at every fault on the machine, and
 * to open the first or close the last it patches its own code. So we hold some open, throughout or,
 * if a thread has many faults, for a window now and then. */
static void switch_fault_window(struct kernel_probes *probes, int64_t now_ns)
{
    static const struct perf_trap faults[] = {
        {TRAP_FAULT_BEGINS}, {TRAP_MINOR_FAULT_ENDS}, {TRAP_MAJOR_FAULT_ENDS}};
    if (!probes->fault_holders.count && now_ns >= probes->fault_window_ns) {
        /* The collector comes late to every window, which then stands for that time too. */
        if (probes->fault_open_ns)
            probes->fault_scale =
                MIN((double)(now_ns - probes->fault_opened_ns) / (double)probes->fault_open_ns,
                    2 * probes->fault_scale);
        probes->fault_open_ns = 0;
        breakpoints_open(probes->breakpoints, BREAKPOINT_USER_PROBES, faults, COUNT_OF(faults), 0,
                         probes->tasks->watches.rings[0].cpu, &probes->fault_holders);
        probes->fault_window_ns = now_ns;
    }
    int64_t open_ns = now_ns - probes->fault_window_ns;
    if (!probes->fault_holders.count || open_ns < FAULT_WINDOW_NS)
        return;
    double share = 0;
    array_each (probed, &probes->listed)
        share = MAX(share, fault_share(*probed));
    probes->fault_scale = MIN(share * FAULT_SLOWDOWN / FAULT_COST_SHARE, MAX_FAULT_SCALE);
    probes->fault_opened_ns = probes->fault_window_ns;
    probes->fault_window_ns = now_ns;
    if (probes->fault_scale < 2) {
        probes->fault_scale = 1;
        return;
    }
    probes->fault_open_ns = open_ns;
    array_each (probed, &probes->listed)
        close_probe(probes, *probed, &(*probed)->probes[PROBES - 1]);
    breakpoints_close(probes->breakpoints, &probes->fault_holders);
    probes->fault_window_ns +=
        (int64_t)((double)MIN(open_ns, 2 * FAULT_WINDOW_NS) * (probes->fault_scale - 1));
}

static void prepare(struct kernel_probes *probes)
{
    struct timespec tick = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    probes->tick_ns = MAX(tick.tv_nsec, NS_PER_MS);
    probes->hit_ns = MAX(breakpoints_hit_ns(probes->breakpoints), LEAST_HIT_NS);
    if (breakpoints_hit_ns(probes->breakpoints) < 0)
        stream_writer_note(probes->tasks->output.writer,
                           "time in system calls has no caller, since hardware breakpoints do not "
                           "work here; record with sudo");
}

/* A thread on our own CPU is held at a random instant only if our timer took the CPU from it. If we
 * ran late, it may have lost the CPU by waking another thread. */
static bool is_held_by_us(const struct kernel_probes *probes, const struct ledger_thread *thread,
                          int64_t woken_ns)
{
    return thread->state == THREAD_PREEMPTED && thread->since_ns >= probes->due_ns &&
           thread->since_ns - probes->due_ns < 120 * NS_PER_US &&
           woken_ns - thread->since_ns < 8 * probes->hit_ns;
}

/* The scheduler's tick also preempts at a random instant. */
static bool is_held_by_tick(const struct kernel_probes *probes, const struct ledger_thread *thread)
{
    return thread->state == THREAD_PREEMPTED && thread->since_ns > probes->probed_ns &&
           thread->since_ns % probes->tick_ns < 40 * NS_PER_US;
}

static bool is_idle(const struct probed_thread *probed, int64_t now_ns)
{
    return probed->thread->state != THREAD_RUNNING && now_ns - probed->thread->since_ns > IDLE_NS;
}

static void probe_threads(struct kernel_probes *probes, int64_t woken_ns)
{
    unsigned own_cpu = (unsigned)sched_getcpu(), blind_tries = 0;
    int64_t extra_ns = MAX(USUAL_INTERVAL_NS * 3 / 2 - (woken_ns - probes->probed_ns), 0);
    int64_t preemption_ns = PREEMPTION_HITS * probes->hit_ns * extra_ns / USUAL_INTERVAL_NS;
    probes->preempting = false;
    for (size_t at = 0; at < probes->listed.count; at++) {
        struct probed_thread *probed =
            probes->listed.items[(probes->first + at) % probes->listed.count];
        const struct ledger_thread *thread = probed->thread;
        bool running = thread->state == THREAD_RUNNING;
        bool held = thread->cpu == own_cpu && is_held_by_us(probes, thread, woken_ns);
        if (is_idle(probed, woken_ns))
            continue;
        if (held)
            cost_budget_spend(&probed->budget, preemption_ns);
        probes->preempting |= held;
        held |= is_held_by_tick(probes, thread);
        /* Waking is the dear part, and is paced by the debts. Windows for faults are made up for
         * in the time between them. */
        bool in_window = probes->fault_holders.count && probes->fault_scale > 1;
        int64_t overdraft_ns =
            held ? 2 * probed->budget.savings_ns : in_window * probed->budget.savings_ns / 2;
        bool allowed = probed->budget.balance_ns > -overdraft_ns;
        /* The hits of one probe would disturb the next, unless all begin at the same instant. */
        if (allowed && held)
            for (size_t count = 0; count < (probed->sites.count > 2 ? 2U : 1U); count++)
                measure(probes, probed, true, woken_ns);
        else if (allowed && thread->cpu != own_cpu &&
                 (probed->burst_ns < BRIEF_BURST_NS ? blind_tries++ < MAX_BLIND_TRIES : running))
            measure(probes, probed, false, woken_ns);
        for (int count = 0; count < 2 && (running || woken_ns - thread->since_ns < NS_PER_MS);
             count++)
            search(probes, probed);
    }
    probes->probed_ns = woken_ns;
    probes->first += MAX_BLIND_TRIES;
}

static bool may_probe(const struct kernel_probes *probes)
{
    return !probes->tasks->ledger.paused && !probes->crowded;
}

static void schedule(struct kernel_probes *probes, int64_t now_ns)
{
    int64_t wait_ns = 0, active = 0;
    array_each (entry, &probes->listed) {
        const struct probed_thread *probed = *entry;
        if (is_idle(probed, now_ns))
            continue;
        bool searching = probed->callers.unplaced_share > UNEXPLAINED_SHARE &&
                         cost_budget_allows(&probes->search_reserve);
        wait_ns += searching ? 0 : MIN(cost_budget_wait_ns(&probed->budget), 4 * USUAL_INTERVAL_NS);
        active++;
    }
    if (!active || !may_probe(probes)) {
        kernel_probes_withdraw(probes);
        breakpoints_close(probes->breakpoints, &probes->fault_holders);
        probes->due_ns = SAMPLER_NEVER;
        return;
    }
    if (probes->fault_holders.count && probes->fault_scale > 1 && !probes->preempting)
        wait_ns = 0;
    wait_ns = MAX(MIN(wait_ns / active, 3 * USUAL_INTERVAL_NS), SHORTEST_INTERVAL_NS * 3 / 2);
    wait_ns = MAX(wait_ns, cost_budget_wait_ns(&probes->collector_budget));
    probes->due_ns = now_ns + wait_ns / 2 + nrand48(probes->random_state) % wait_ns;
}

bool kernel_probes_are_searching(const struct kernel_probes *probes, int64_t now_ns)
{
    double excess = 0;
    array_each (entry, &probes->listed) {
        const struct kernel_callers *callers = &(*entry)->callers;
        if (!is_idle(*entry, now_ns))
            excess += callers->kernel_share * callers->unplaced_share - UNEXPLAINED_SHARE;
    }
    return excess > 0 && free_pairs(probes);
}

int64_t kernel_probes_due_ns(const struct kernel_probes *probes)
{
    return probes->due_ns;
}

/* A thread that stays in the kernel writes no record, so its ticks have to be fetched. */
static void survey(struct kernel_probes *probes, int64_t now_ns)
{
    struct ledger *ledger = &probes->tasks->ledger;
    probes->searches *= 1 - MIN((double)(now_ns - probes->surveyed_ns) / SEARCH_MEMORY_NS, 1);
    probes->surveyed_ns = now_ns;
    array_each (thread, &ledger->threads) {
        ledger_catch_up(ledger, *thread, now_ns - RECORD_LAG_NS);
        if ((*thread)->probed)
            kernel_callers_release(&(*thread)->probed->callers, now_ns, (*thread)->probed->listed);
    }
    probes->crowded = ledger->preempted_count > MAX_QUEUED_PER_CPU * probes->tasks->watches.cpus;
}

void kernel_probes_step(struct kernel_probes *probes, int64_t woken_ns)
{
    if (woken_ns - probes->surveyed_ns >= USUAL_INTERVAL_NS / 2)
        survey(probes, woken_ns);
    bool due = woken_ns >= probes->due_ns;
    if (!due && probes->due_ns == SAMPLER_NEVER && may_probe(probes))
        array_each (probed, &probes->listed)
            if (!is_idle(*probed, woken_ns))
                probes->due_ns = woken_ns + SHORTEST_INTERVAL_NS / 2;
    if (!due)
        return;
    if (!probes->hit_ns)
        prepare(probes);
    int64_t began_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    for (size_t at = probes->listed.count; at-- > 0;)
        if (!update(probes, probes->listed.items[at], woken_ns))
            unlist(probes, probes->listed.items[at]);
    switch_fault_window(probes, woken_ns);
    if (may_probe(probes))
        probe_threads(probes, woken_ns);
    int64_t now_ns = clock_monotonic_ns();
    cost_budget_earn(&probes->search_reserve, now_ns);
    cost_budget_earn(&probes->collector_budget, now_ns);
    cost_budget_spend(&probes->collector_budget, perf_tasks_charge_ns(probes->tasks, began_ns));
    schedule(probes, now_ns);
}
