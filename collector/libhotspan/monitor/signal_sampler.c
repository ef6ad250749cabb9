/* Sampling by SIGPROF, for where perf_event is denied. */
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/time.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "libhotspan/monitor/context_pc.h"
#include "libhotspan/monitor/pc_sampler.h"

/* CPU-time signals come on the kernel's tick, which no kernel has slower than this. */
enum { SAMPLES_PER_SECOND = 100, PERIOD_NS = NS_PER_SECOND / SAMPLES_PER_SECOND };

static struct {
    const struct histogram *_Atomic histogram;
    atomic_int handlers_running;
    struct sigaction programs_action;
    bool has_timer;
    timer_t timer;
} sampling;

static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)number;
    sampling.handlers_running++;
    const struct histogram *histogram = sampling.histogram;
    if (histogram)
        histogram_add(histogram, context_pc(context),
                      1 + (info->si_code == SI_TIMER ? (uint32_t)info->si_overrun : 0));
    sampling.handlers_running--;
}

/* A POSIX timer ends at exec, where an interval timer would live on and kill the new program. But
 * older kernels send its signal to the main thread, whichever thread used the time. */
static bool timers_signal_running_thread(void)
{
    struct utsname system;
    return uname(&system) == 0 && strverscmp(system.release, "6.4") >= 0;
}

static bool start_timer(void)
{
    sampling.has_timer = false;
    if (!timers_signal_running_thread()) {
        struct timeval period = {.tv_usec = PERIOD_NS / NS_PER_US};
        return setitimer(ITIMER_PROF, &(struct itimerval){period, period}, NULL) == 0;
    }
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGPROF};
    struct timespec period = {.tv_nsec = PERIOD_NS};
    sampling.has_timer = timer_create(CLOCK_PROCESS_CPUTIME_ID, &event, &sampling.timer) == 0;
    return sampling.has_timer &&
           timer_settime(sampling.timer, 0, &(struct itimerspec){period, period}, NULL) == 0;
}

static void restore_action(void)
{
    sampling.histogram = NULL;
    /* Ignoring it for a moment discards one that is pending, which could otherwise be fatal. */
    sigaction(SIGPROF, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
    sigaction(SIGPROF, &sampling.programs_action, NULL);
}

static bool start(const struct histogram *histogram)
{
    sampling.histogram = histogram;
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigfillset(&action.sa_mask);
    sigaction(SIGPROF, &action, &sampling.programs_action);
    if (start_timer())
        return true;
    int code = errno;
    restore_action();
    errno = code;
    return false;
}

static void stop(void)
{
    if (sampling.has_timer)
        timer_delete(sampling.timer);
    else
        setitimer(ITIMER_PROF, &(struct itimerval){{0}}, NULL);
    restore_action();
    while (sampling.handlers_running)
        sched_yield();
}

static void abandon(void)
{
    sampling.handlers_running = 0;
    restore_action();
}

const struct pc_sampler PC_SAMPLER_SIGNAL = {SAMPLES_PER_SECOND, start, stop, abandon};
