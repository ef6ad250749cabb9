#include "sampler/perf/machine_cpus.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sched.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "sampler/perf/perf_events.h"

struct cpu_mask {
    cpu_set_t sets[MAX_CPUS / CPU_SETSIZE];
};

/* A container may have a made-up list mounted over the kernel's, as lxcfs does. It then numbers its
 * CPUs from 0, whichever they really are. */
static bool add_listed(const char *path, struct cpu_mask *mask)
{
    struct statfs system;
    struct cpu_list listed = {0};
    if (statfs(path, &system) == 0 && system.f_type == SYSFS_MAGIC)
        cpu_list_read(AT_FDCWD, path, &listed);
    array_each (cpu, &listed)
        CPU_SET_S(*cpu, sizeof *mask, mask->sets);
    bool any = listed.count;
    array_free(&listed);
    return any;
}

/* The kernel accepts an event for every CPU that it could ever have. */
static void add_possible(struct cpu_mask *mask)
{
    int fd;
    for (unsigned cpu = 0; cpu < MAX_CPUS && (fd = perf_events_open_ring_holder(cpu, 1)) >= 0;
         cpu++) {
        CPU_SET_S(cpu, sizeof *mask, mask->sets);
        close(fd);
    }
}

struct machine_cpus machine_cpus_find(const struct pid_list *tids)
{
    struct cpu_mask all = {0}, usable = {0}, one;
    array_each (tid, tids)
        if (sched_getaffinity(*tid, sizeof one, one.sets) == 0)
            CPU_OR_S(sizeof one, usable.sets, usable.sets, one.sets);
    if (!add_listed("/sys/devices/system/cpu/online", &all) &&
        !add_listed("/sys/devices/system/cpu/present", &all))
        add_possible(&all);
    CPU_SET_S((unsigned)MAX(sched_getcpu(), 0), sizeof all, all.sets);
    if (!CPU_COUNT_S(sizeof usable, usable.sets))
        usable = all;

    struct machine_cpus cpus = {0};
    for (unsigned cpu = 0; cpu < MAX_CPUS; cpu++) {
        bool is_usable = CPU_ISSET_S(cpu, sizeof usable, usable.sets);
        if (!is_usable && !CPU_ISSET_S(cpu, sizeof all, all.sets))
            continue;
        array_push(&cpus.all, cpu);
        array_push(&cpus.usable, is_usable);
        cpus.usable_count += is_usable;
    }
    return cpus;
}

void machine_cpus_free(struct machine_cpus *cpus)
{
    array_free(&cpus->all);
    array_free(&cpus->usable);
}
