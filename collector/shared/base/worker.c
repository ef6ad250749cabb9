#include "base/worker.h"

#include <sched.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/array.h"

size_t worker_count(size_t wanted)
{
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? MIN(wanted, (size_t)CPU_COUNT(&cpus))
                                                         : wanted;
}

bool worker_start(pthread_t *worker, void *(*work)(void *context), void *context)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    bool started = pthread_create(worker, NULL, work, context) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

bool worker_pin(unsigned cpu)
{
    cpu_set_t *only = memory_zeroed(1, CPU_ALLOC_SIZE(cpu + 1));
    CPU_SET_S(cpu, CPU_ALLOC_SIZE(cpu + 1), only);
    bool pinned = sched_setaffinity(0, CPU_ALLOC_SIZE(cpu + 1), only) == 0;
    free(only);
    return pinned;
}

/* The first version of sched_setattr(2)'s argument, which glibc long left undeclared. */
struct scheduling {
    uint32_t size;
    uint32_t policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime_ns;
    uint64_t deadline_ns;
    uint64_t period_ns;
};

enum { RESET_ON_FORK = 1, FAVOURED_NICE = -10 };

void worker_hurry(int64_t slice_ns)
{
    int nice = getpriority(PRIO_PROCESS, 0);
    if (sched_getscheduler(0) != SCHED_OTHER || nice < 0)
        return;
    struct scheduling scheduling = {
        .size = sizeof scheduling,
        .policy = SCHED_OTHER,
        .flags = RESET_ON_FORK,
        .nice = nice ? nice : FAVOURED_NICE,
        .runtime_ns = (uint64_t)slice_ns,
    };
    if (syscall(SYS_sched_setattr, 0, &scheduling, 0) == 0)
        return;
    scheduling.nice = nice;
    syscall(SYS_sched_setattr, 0, &scheduling, 0);
}
