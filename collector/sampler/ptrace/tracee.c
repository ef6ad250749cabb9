#include "sampler/ptrace/tracee.h"

#include <errno.h>
#include <pthread.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "proc/proc.h"
#include "proc/process_tree.h"
#include "sampler/sampler.h"

struct probe {
    pid_t tid;
    int code;
};

static void *seize_and_end(void *context)
{
    struct probe *probe = context;
    probe->code = ptrace(PTRACE_SEIZE, probe->tid, NULL, NULL) == 0 ? 0 : errno;
    return NULL;
}

/* Detaching takes a stop, which would wake a sleeping thread. A tracer that ends needs none. */
int tracee_probe(pid_t pid)
{
    struct probe probe = {proc_living_thread(pid), 0};
    if (!probe.tid)
        probe.tid = pid;
    pthread_t tracer;
    if (pthread_create(&tracer, NULL, seize_and_end, &probe) == 0)
        pthread_join(tracer, NULL);
    return probe.code;
}

/* A thread that runs exec takes its process's id, which can happen between any two of these calls.
 * An interrupt fails harmlessly unless the thread is our tracee. */
int tracee_interrupt(const struct timed_seize *seize, pid_t pid, pid_t tid)
{
    int code = timed_seize_thread(seize, tid);
    if (ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) == 0)
        return 0;
    if (!code || code == EAGAIN)
        ptrace(PTRACE_INTERRUPT, pid, NULL, NULL);
    return code; /* if it has just ended, an event will say so */
}

bool tracee_remind(pid_t tid)
{
    return ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) == 0;
}

static int64_t duration_ns(struct timeval time)
{
    return time.tv_sec * NS_PER_SECOND + time.tv_usec * NS_PER_US;
}

bool tracee_next_event(struct tracee_event *event, const struct sampler_listener *listener)
{
    /* A stop is only looked at. Collecting it would take its signal from the thread, which would
     * then never get it if we were killed before the release. */
    siginfo_t information = {0};
    if (waitid(P_ALL, 0, &information, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0 ||
        !information.si_pid)
        return false;
    *event = (struct tracee_event){information.si_pid, information.si_code == CLD_TRAPPED};
    if (event->stopped) {
        bool is_ptrace_event = information.si_status >> 8;
        event->signal = is_ptrace_event ? 0 : information.si_status;
        return true;
    }
    struct thread_facts facts;
    event->was_child = process_tree_owner(event->tid) == event->tid &&
                       thread_facts_read((struct thread_id){event->tid, event->tid}, &facts) &&
                       facts.parent == getpid();
    if (event->was_child)
        listener->before_reaping(listener->context);
    struct rusage usage;
    if (wait4(event->tid, &event->wait_status, WNOHANG | __WALL, &usage) != event->tid)
        return false;
    event->cpu_ns = duration_ns(usage.ru_utime) + duration_ns(usage.ru_stime);
    return true;
}

bool tracee_has_event(pid_t tid)
{
    siginfo_t information = {0};
    return waitid(P_PID, (id_t)tid, &information, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0 ||
           information.si_pid;
}

/* If the process has been stopped by job control meanwhile, the kernel keeps the thread stopped. */
void tracee_release(const struct tracee_event *event)
{
    ptrace(PTRACE_DETACH, event->tid, NULL, (void *)(intptr_t)event->signal);
}
