#include "sampler/perf/ring_layout.h"

#include <assert.h>
#include <linux/capability.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "proc/proc.h"

#define KIB ((size_t)1024)
#define MIB (KIB * KIB)

/* A record is at most 64 KiB, registers and kernel frames included. */
#define LARGEST_RECORD (64 * KIB)
#define RECORD_OVERHEAD (KIB / 2)
/* How long the collector may be kept off the CPU without losing samples. Half of it is given up
 * before the window is. */
#define GRACE_NS (60 * NS_PER_MS)

/* Rings of samples. The ample one holds 16 with a window of 31 KiB. */
#define LARGEST_RING (16 * MIB)
#define AMPLE_RING (512 * KIB)
#define AMPLE_THREAD_RING (256 * KIB)
#define SMALLEST_THREAD_RING (32 * KIB)
#define SMALLEST_RING (16 * KIB)

static bool may_lock_any_amount(void)
{
    char *status = proc_read(getpid(), "status");
    uint64_t capabilities = status ? strtoull(proc_status_field(status, "CapEff"), NULL, 16) : 0;
    free(status);
    return capabilities >> CAP_IPC_LOCK & 1 || proc_setting("kernel/perf_event_paranoid", 0) < 0;
}

struct ring_limits ring_limits_read(unsigned neighbours)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    return (struct ring_limits){
        .own_bytes = may_lock_any_amount() ? SIZE_MAX : (size_t)limit.rlim_cur,
        .shared_bytes_per_cpu = (size_t)proc_setting("kernel/perf_event_mlock_kb", 516) * KIB,
        .machine_bytes = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)getpagesize(),
        .neighbours = neighbours,
    };
}

/* The kernel charges the user's shared amount first, and RLIMIT_MEMLOCK with the rest. So the last
 * of several collectors has only its own limit, unless the others kept to their shares. */
size_t ring_layout_allowance(const struct ring_needs *needs, const struct ring_limits *limits)
{
    size_t collectors = (size_t)limits->neighbours + 1;
    size_t ceiling =
        MIN(needs->cpus * 7 * MIB / 2 + needs->threads * MIB, limits->machine_bytes / 32);
    ceiling = MAX(MAX(ceiling, 32 * MIB) / collectors, 8 * MIB + needs->cpus * 2 * SMALLEST_RING);
    size_t share = limits->shared_bytes_per_cpu * needs->cpus / collectors;
    size_t own = MIN(limits->own_bytes, ceiling);
    return MIN(limits->neighbours ? MAX(own, share) : own + share, MAX(ceiling, share));
}

static size_t locked_bytes(const struct ring_needs *needs, struct ring_sizes sizes)
{
    size_t control_pages = !!sizes.sample_bytes + !!sizes.task_bytes + !!sizes.wait_bytes;
    return sizes.sample_bytes + sizes.task_bytes + sizes.wait_bytes +
           control_pages * needs->page_bytes;
}

size_t ring_layout_total(const struct ring_needs *needs, const struct ring_layout *layout)
{
    return needs->usable_cpus * locked_bytes(needs, layout->usable) +
           (needs->cpus - needs->usable_cpus) * locked_bytes(needs, layout->spare) +
           layout->threads * locked_bytes(needs, layout->thread);
}

struct size_range {
    size_t most_bytes, least_bytes; /* of samples */
    size_t least_task_bytes;
    size_t waits_from_bytes; /* a smaller ring of samples has no ring of waits beside it */
};

/* The largest sizes that lock no more than `room_bytes`, or else the smallest. A ring of samples is
 * halved only after the rings beside it have been cut down. */
static struct ring_sizes fit_sizes(const struct ring_needs *needs, struct size_range range,
                                   size_t room_bytes)
{
    struct ring_sizes sizes;
    size_t bytes = MAX(range.most_bytes, needs->page_bytes);
    do {
        bool waits = needs->exact_waits && bytes >= range.waits_from_bytes;
        size_t least_task_bytes = MAX(range.least_task_bytes, MIN(bytes / 8, 16 * KIB));
        for (unsigned cut = 0; cut < 3; cut++) {
            size_t task_bytes = MAX(MIN(bytes / 8, 256 * KIB) >> cut, least_task_bytes);
            size_t wait_bytes = MAX(MIN(bytes, 4 * MIB) >> MIN(cut, 1), needs->page_bytes);
            waits &= cut < 2 || bytes > range.waits_from_bytes;
            sizes = (struct ring_sizes){bytes, MAX(task_bytes, needs->page_bytes),
                                        waits ? wait_bytes : 0};
            if (locked_bytes(needs, sizes) <= room_bytes)
                return sizes;
        }
        bytes /= 2;
    } while (bytes >= MAX(range.least_bytes, needs->page_bytes));
    return sizes;
}

static size_t fit_threads(const struct ring_needs *needs, size_t room_bytes,
                          struct ring_layout *layout)
{
    struct size_range range = {AMPLE_RING, SMALLEST_THREAD_RING, 16 * KIB, 128 * KIB};
    if (!needs->threads)
        return 0;
    layout->thread = fit_sizes(needs, range, room_bytes / needs->threads);
    size_t each_bytes = locked_bytes(needs, layout->thread);
    assert(each_bytes);
    layout->threads = MIN(needs->threads, room_bytes / each_bytes);
    return layout->threads * each_bytes;
}

struct ring_layout ring_layout_fit(const struct ring_needs *needs, size_t allowance_bytes)
{
    struct ring_layout layout = {0};
    size_t room_bytes = allowance_bytes - fit_threads(needs, allowance_bytes / 2, &layout);
    size_t wanted_bytes = (size_t)(GRACE_NS / needs->period_ns) * LARGEST_RECORD;
    struct size_range range = {2 * MIB, SMALLEST_RING, 0, AMPLE_RING};
    while (range.most_bytes < MIN(wanted_bytes, LARGEST_RING))
        range.most_bytes *= 2;
    layout.usable = fit_sizes(needs, range, room_bytes / needs->usable_cpus);

    size_t spare_cpus = needs->cpus - needs->usable_cpus;
    size_t least_spare_bytes = spare_cpus * locked_bytes(needs, fit_sizes(needs, range, 0));
    if (!spare_cpus || least_spare_bytes >= room_bytes)
        return layout;
    size_t each_bytes = (room_bytes - least_spare_bytes) / needs->usable_cpus;
    struct ring_sizes reduced = fit_sizes(needs, range, each_bytes);
    if (locked_bytes(needs, reduced) > each_bytes ||
        reduced.sample_bytes < layout.usable.sample_bytes / 2)
        return layout;
    layout.usable = reduced;
    room_bytes -= needs->usable_cpus * locked_bytes(needs, reduced);
    /* Memory that may never be used is kept to 16 MiB, or to an ample ring for each CPU. */
    range.most_bytes = reduced.sample_bytes;
    while (range.most_bytes > AMPLE_RING && range.most_bytes * spare_cpus > 16 * MIB)
        range.most_bytes /= 2;
    layout.spare = fit_sizes(needs, range, room_bytes / spare_cpus);
    return layout;
}

bool ring_layout_is_cramped(const struct ring_needs *needs, const struct ring_layout *layout)
{
    return layout->usable.sample_bytes < AMPLE_RING ||
           (needs->threads && layout->thread.sample_bytes < AMPLE_THREAD_RING);
}

size_t ring_layout_advised_limit(const struct ring_needs *needs, const struct ring_limits *limits)
{
    /* It must do even if other recordings have taken the shared amount. */
    struct ring_limits raised = *limits;
    raised.shared_bytes_per_cpu = 0;
    for (raised.own_bytes = 8 * MIB; raised.own_bytes < limits->machine_bytes;
         raised.own_bytes *= 2) {
        struct ring_layout layout = ring_layout_fit(needs, ring_layout_allowance(needs, &raised));
        if (!ring_layout_is_cramped(needs, &layout))
            return raised.own_bytes > limits->own_bytes ? raised.own_bytes : 0;
    }
    return 0;
}

uint32_t ring_layout_window(size_t ring_bytes, int64_t period_ns)
{
    ring_bytes = MAX(ring_bytes, SMALLEST_RING);
    size_t record_bytes = ring_bytes / (size_t)MAX(GRACE_NS / 2 / period_ns, 32);
    /* A cut stack is lost for certain, a sample only if the collector is late. */
    size_t floor_bytes = MAX(MIN(32 * KIB, ring_bytes / 16), MIN(8 * KIB, ring_bytes / 4));
    record_bytes = MIN(MAX(record_bytes, floor_bytes), LARGEST_RECORD);
    return (uint32_t)((record_bytes - RECORD_OVERHEAD) & ~(size_t)7);
}
