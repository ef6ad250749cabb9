#include "libhotspan/thread_log.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

_Thread_local struct thread_log *thread_log_own;

static struct {
    pthread_once_t once;
    pthread_key_t exit_key;
    atomic_bool has_key;
    struct thread_log *_Atomic first; /* of all that were ever made */
    _Atomic uint32_t serials;
} logs = {.once = PTHREAD_ONCE_INIT};

static void release(void *log)
{
    thread_log_own = NULL;
    atomic_signal_fence(memory_order_seq_cst);
    ((struct thread_log *)log)->taken = false;
}

/* The cursors point into the parent's ring, and the other threads are gone. */
static void release_all_in_child(void)
{
    thread_log_own = NULL;
    for (struct thread_log *log = logs.first; log; log = log->next) {
        memset(log->cursors, 0, sizeof log->cursors);
        log->taken = false;
    }
    if (logs.has_key)
        pthread_setspecific(logs.exit_key, NULL);
}

static void initialize(void)
{
    logs.has_key = pthread_key_create(&logs.exit_key, release) == 0;
    process_ring_on_fork(release_all_in_child);
}

/* An early key is one of the few that glibc sets without allocating. */
__attribute__((constructor(101))) static void initialize_early(void)
{
    pthread_once(&logs.once, initialize);
}

/* A plug-in that holds the static library may be unloaded while threads live on. */
__attribute__((destructor(101))) static void forget_key(void)
{
    if (atomic_exchange(&logs.has_key, false))
        pthread_key_delete(logs.exit_key);
}

static struct thread_log *take_any(void)
{
    for (struct thread_log *log = logs.first; log; log = log->next)
        if (!log->taken && !atomic_exchange(&log->taken, true))
            return log;
    struct thread_log *log = mmap(NULL, sizeof *log, PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (log == MAP_FAILED)
        return NULL;
    madvise(log, sizeof *log, MADV_NOHUGEPAGE);
    log->taken = true;
    log->next = logs.first;
    while (!atomic_compare_exchange_weak(&logs.first, &log->next, log))
        continue;
    return log;
}

static void adopt(struct thread_log *log)
{
    log->serial = (uint64_t)(atomic_fetch_add(&logs.serials, 1) + 1) << 32;
    log->id = (struct thread_id){getpid(), (int32_t)syscall(SYS_gettid)};
    log->level = log->scope_count = 0;
    thread_log_own = log;
    if (logs.has_key)
        pthread_setspecific(logs.exit_key, log);
}

struct thread_log *thread_log_acquire(void)
{
    initialize_early();
    if (!process_ring_prepare() || !thread_log_is_wanted())
        return NULL;
    int saved_errno = errno;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    struct thread_log *log = thread_log_own;
    if (!log && (log = take_any()))
        adopt(log);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = saved_errno;
    return log;
}

bool thread_log_put_slowly(struct thread_log *log, uint32_t level, const struct ring_event *event)
{
    if (level < THREAD_LOG_LEVELS) {
        struct ring_cursor *cursor = &log->cursors[level];
        if (cursor->room || ring_writer_advance(&process_ring.writer, cursor)) {
            ring_cursor_put(cursor, *event);
            return true;
        }
    }
    ring_writer_count_drop(&process_ring.writer);
    return false;
}
