/* <pmc.h>. User records are events of a probe, so they share the timers' ring and never wait. */
#include <errno.h>
#include <fcntl.h>
#include <pmc.h>
#include <pthread.h>
#include <sys/mman.h>

#include "libhotspan/pmc/log_thread.h"
#include "libhotspan/process_ring.h"
#include "libhotspan/timers.h"

/* A failed allocation ends the log, so it starts only with this much to spare.
 */
enum { HEADROOM_BYTES = 32 << 20 };

static struct {
    pthread_mutex_t lock; /* held for as long as a call waits for the reader */
    struct log_thread *_Atomic log;
    hotspan_probe *_Atomic probe;   /* NULL while not logging */
    struct log_thread *parents_log; /* its memory cannot be freed, but is not lost */
} pmc = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void forget_in_child(void)
{
    if (pmc.log) {
        log_thread_abandon(pmc.log);
        pmc.parents_log = pmc.log;
    }
    pmc.log = NULL;
    pmc.probe = NULL;
    pthread_mutex_init(&pmc.lock, NULL);
}

__attribute__((constructor(102))) static void guard_against_fork(void)
{
    pthread_atfork(NULL, NULL, forget_in_child);
}

__attribute__((destructor(102))) static void end_log_at_exit(void)
{
    if (pthread_mutex_trylock(&pmc.lock) != 0)
        return;
    pmc.probe = NULL;
    if (pmc.log)
        log_thread_stop_at_exit(pmc.log);
    pmc.log = NULL;
    pthread_mutex_unlock(&pmc.lock);
}

static bool has_headroom(void)
{
    void *memory =
        mmap(NULL, HEADROOM_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memory != MAP_FAILED && munmap(memory, HEADROOM_BYTES) == 0;
}

static int start(int fd)
{
    if (pmc.log)
        return EBUSY;
    int flags = fcntl(fd, F_GETFL);
    if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY)
        return EBADF;
    if (!process_ring_insist() || !has_headroom())
        return ENOMEM;
    hotspan_probe *probe = hotspan_probe_create("pmc_writelog", HOTSPAN_UNITS_COUNT);
    struct log_thread *log;
    int code = log_thread_start(fd, &log);
    if (!code) {
        pmc.log = log;
        pmc.probe = probe;
    }
    return code;
}

static int flush(int unused)
{
    (void)unused;
    return pmc.log ? log_thread_flush(pmc.log) : EINVAL;
}

static int stop(int hang_up)
{
    if (!pmc.log)
        return EINVAL;
    pmc.probe = NULL;
    return log_thread_stop(atomic_exchange(&pmc.log, NULL), hang_up);
}

static int result_of(int code)
{
    if (code)
        errno = code;
    return code ? -1 : 0;
}

static int call_locked(int (*action)(int), int argument)
{
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&pmc.lock);
    int code = action(argument);
    pthread_mutex_unlock(&pmc.lock);
    pthread_setcancelstate(cancel_state, NULL);
    return result_of(code);
}

int pmc_init(void)
{
    return 0;
}

int pmc_configure_logfile(int fd)
{
    return fd == -1 ? call_locked(stop, false) : call_locked(start, fd);
}

int pmc_writelog(uint32_t userdata)
{
    hotspan_probe *probe = pmc.probe;
    if (!probe)
        return result_of(EINVAL);
    return result_of(timers_try_probe(probe, userdata) ? 0 : ENOMEM);
}

int pmc_flush_logfile(void)
{
    return call_locked(flush, 0);
}

int pmc_close_logfile(void)
{
    return call_locked(stop, true);
}
