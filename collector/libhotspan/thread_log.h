/* What each thread keeps while it records: its place in the ring, and its measurements in progress.
 * A thread that ends leaves its log, half-filled chunk and all, to the next that needs one.
 * Everything here is async-signal-safe and keeps errno. */
#pragma once

#include "libhotspan/process_ring.h"

/* A signal handler may interrupt a write, so each level of interruption has a cursor of its own. */
enum { THREAD_LOG_LEVELS = 4, THREAD_LOG_SCOPES = 64 };

struct measurement {
    uint64_t stamp; /* whose it is, and how far it has come */
    uint64_t first_ticks;
    uint64_t last_ticks; /* of the latest start or pause */
    uint64_t start_value;
    uint64_t total;
};

/* A HOTSPAN_SCOPE that has begun. It may since have been left by longjmp. */
struct open_scope {
    uint64_t ticks;
    uint32_t id;
    uintptr_t stack_pointer; /* of the function that it is in */
    void *return_address;    /* into that function */
};

struct thread_log {
    uint64_t serial; /* unlike that of any earlier owner; in the upper 32 bits */
    struct thread_id id;
    _Atomic uint32_t level;
    struct ring_cursor cursors[THREAD_LOG_LEVELS];
    atomic_bool taken;
    struct thread_log *next;
    uint32_t scope_count;
    struct open_scope scopes[THREAD_LOG_SCOPES];      /* the outermost ones */
    struct measurement measurements[RING_MAX_TIMERS]; /* only the pages in use take memory */
};

extern _Thread_local struct thread_log *thread_log_own
    __attribute__((tls_model("initial-exec"), visibility("hidden")));

/* The calling thread's log. NULL if nobody turns out to be recording, or memory is short. */
struct thread_log *thread_log_acquire(void);
bool thread_log_put_slowly(struct thread_log *log, uint32_t level, const struct ring_event *event);

static inline bool thread_log_is_wanted(void)
{
    return process_ring_readers() & RING_ACTIVE;
}

static inline struct thread_log *thread_log_get(void)
{
    struct thread_log *log = thread_log_own;
    return __builtin_expect(log != NULL, 1) ? log : thread_log_acquire();
}

/* False if the event was dropped, and counted. */
__attribute__((always_inline)) static inline bool thread_log_put(struct thread_log *log,
                                                                 struct ring_event event)
{
    uint32_t level = atomic_load_explicit(&log->level, memory_order_relaxed);
    atomic_store_explicit(&log->level, level + 1, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    bool kept = true;
    if (__builtin_expect(level == 0 && log->cursors[0].room, 1)) {
        ring_cursor_put(&log->cursors[0], event);
    } else {
        struct ring_event copy = event; /* so that the usual path keeps the event in registers */
        kept = thread_log_put_slowly(log, level, &copy);
    }
    atomic_signal_fence(memory_order_seq_cst);
    atomic_store_explicit(&log->level, level, memory_order_relaxed);
    return kept;
}
