#include "sampler/ptrace/timed_seize.h"

#include <errno.h>
#include <setjmp.h>
#include <sys/ptrace.h>

#include "base/clock.h"

#define PATIENCE_NS (10 * NS_PER_MS)

static sigjmp_buf way_out;
static volatile sig_atomic_t seizing, child_signalled;

/* The kernel restarts the call after any handler that returns. */
static void on_signal(int number, siginfo_t *information, void *context)
{
    (void)number;
    (void)context;
    child_signalled = true;
    if (seizing && information->si_code == SI_TIMER)
        siglongjmp(way_out, 1);
}

/* The timer borrows SIGCHLD, since any other signal may be the one that pauses the recording. */
void timed_seize_init(struct timed_seize *seize)
{
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGCHLD};
    seize->has_timer = timer_create(CLOCK_MONOTONIC, &event, &seize->timer) == 0;
    sigaction(SIGCHLD, &(struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO},
              &seize->former_action);
}

void timed_seize_free(struct timed_seize *seize)
{
    if (seize->has_timer)
        timer_delete(seize->timer);
    /* Setting the default action discards a signal that is pending. */
    sigaction(SIGCHLD, &seize->former_action, NULL);
    raise(SIGCHLD);
}

/* It repeats, since a signal can merge with one from a child. */
static void set_timer(const struct timed_seize *seize, long interval_ns)
{
    struct timespec interval = {0, interval_ns};
    if (seize->has_timer)
        timer_settime(seize->timer, 0, &(struct itimerspec){interval, interval}, NULL);
}

static int seize_unless_late(pid_t tid, const sigset_t *child)
{
    if (sigsetjmp(way_out, false))
        return EAGAIN;
    seizing = true;
    pthread_sigmask(SIG_UNBLOCK, child, NULL);
    int code = ptrace(PTRACE_SEIZE, tid, NULL, NULL) == 0 ? 0 : errno;
    pthread_sigmask(SIG_BLOCK, child, NULL);
    return code;
}

int timed_seize_thread(const struct timed_seize *seize, pid_t tid)
{
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    child_signalled = false;
    set_timer(seize, PATIENCE_NS);
    int code = seize_unless_late(tid, &child);
    seizing = false;
    set_timer(seize, 0);
    if (child_signalled)
        raise(SIGCHLD); /* for whoever waits for it */
    return code;
}
