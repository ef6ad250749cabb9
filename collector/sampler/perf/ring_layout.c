#include "sampler/perf/ring_layout.h"

#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "proc/proc.h"

#define KIB ((size_t)1024)
#define MIB (KIB * KIB)

/* A record is at most 64 KiB, registers and kernel frames included. */
#define LARGEST_RECORD (64 * KIB)
#define RECORD_OVERHEAD (KIB / 2)
/* How long the collector may be kept off the CPU without losing samples. */
#define GRACE_NS (60 * NS_PER_MS)

static size_t shared_allowance_per_cpu(void)
{
    return (size_t)proc_setting("kernel/perf_event_mlock_kb", 516) * KIB;
}

/* The kernel gives each user an amount for every CPU, and each process its RLIMIT_MEMLOCK. */
size_t ring_layout_allowance(size_t cpus, unsigned neighbours)
{
    size_t ceiling = MAX(32 * MIB, cpus * 2 * MIB);
    struct rlimit limit = {0};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    if (geteuid() == 0 || limit.rlim_cur >= ceiling)
        return MAX(ceiling / (neighbours + 1), 8 * MIB);
    return MIN(ceiling, limit.rlim_cur + shared_allowance_per_cpu() * cpus / (neighbours + 1));
}

static struct ring_layout layout_around(const struct ring_needs *needs, size_t sample_bytes)
{
    size_t task_bytes = MAX(sample_bytes / 8, needs->page_bytes);
    return (struct ring_layout){
        .sample_bytes = sample_bytes,
        .task_bytes = MIN(task_bytes, MAX(256 * KIB, needs->page_bytes)),
        .wait_bytes = needs->exact_waits && sample_bytes >= MIB ? MIN(sample_bytes, 4 * MIB) : 0,
    };
}

size_t ring_layout_total(const struct ring_needs *needs, const struct ring_layout *layout)
{
    size_t control_pages = layout->wait_bytes ? 3 : 2;
    return needs->cpus * (layout->sample_bytes + layout->task_bytes + layout->wait_bytes +
                          control_pages * needs->page_bytes);
}

bool ring_layout_shrink(const struct ring_needs *needs, struct ring_layout *layout)
{
    if (layout->sample_bytes <= MAX(16 * KIB, needs->page_bytes))
        return false;
    *layout = layout_around(needs, layout->sample_bytes / 2);
    return true;
}

struct ring_layout ring_layout_fit(const struct ring_needs *needs, size_t allowance_bytes)
{
    size_t wanted_bytes = (size_t)(GRACE_NS / needs->period_ns) * LARGEST_RECORD;
    size_t sample_bytes = 2 * MIB;
    while (sample_bytes < MIN(wanted_bytes, 16 * MIB))
        sample_bytes *= 2;
    struct ring_layout layout = layout_around(needs, sample_bytes);
    while (ring_layout_total(needs, &layout) > allowance_bytes &&
           ring_layout_shrink(needs, &layout))
        continue;
    return layout;
}

/* The kernel sets aside the whole window in the ring, however little of it the stack fills. */
uint32_t ring_layout_window(size_t ring_bytes, int64_t period_ns)
{
    size_t record_bytes = ring_bytes / (size_t)MAX(GRACE_NS / period_ns, 16);
    /* A cut stack is lost for certain, a sample only if the collector is late. */
    size_t floor_bytes = MAX(MIN(32 * KIB, ring_bytes / 16), MIN(8 * KIB, ring_bytes / 4));
    record_bytes = MIN(MAX(record_bytes, floor_bytes), LARGEST_RECORD);
    return (uint32_t)((record_bytes - RECORD_OVERHEAD) & ~(size_t)7);
}
