/* This process's ring. It is made when the first timer is, and made anew when a forked child first
 * uses one. Everything here is async-signal-safe and keeps errno. */
#pragma once

#include <time.h>

#include "base/clock.h"
#include "timer_ring/ring_writer.h"
#include "timer_ring/tsc.h"

struct process_ring {
    /* The ring's `readers` word, or a stand-in for it. */
    _Atomic uint32_t *_Atomic readers;
    bool uses_tsc;
    struct ring_writer writer;
};

extern struct process_ring process_ring __attribute__((visibility("hidden")));

/* Makes the ring unless that has been tried. Returns whether there is one. */
bool process_ring_prepare(void);
/* Likewise, but tries again after a failure. */
bool process_ring_insist(void);

/* Has `forget` called in a forked child, with signals blocked, as it leaves the parent's ring. */
void process_ring_on_fork(void (*forget)(void));

/* The timer's id, or 0 if it is beyond the limits. */
uint32_t process_ring_define(const struct timer_record *timer);

/* With no RING_ACTIVE bit set, there is nothing to do. Otherwise there may be, once
 * process_ring_prepare has been called. */
static inline uint32_t process_ring_readers(void)
{
    return atomic_load_explicit(atomic_load_explicit(&process_ring.readers, memory_order_acquire),
                                memory_order_relaxed);
}

static inline uint64_t process_ring_ticks(void)
{
    return __builtin_expect(process_ring.uses_tsc, 1) ? tsc_read() : (uint64_t)clock_monotonic_ns();
}
