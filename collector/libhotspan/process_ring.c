#include "libhotspan/process_ring.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

#include "libhotspan/ancestry.h"
#include "libhotspan/timer_table.h"
#include "timer_ring/rendezvous.h"

/* Stand-ins for the `readers` word: with no ring, and in a child that has yet to make its own. */
static _Atomic uint32_t nobody_reads, somebody_may_read = RING_ACTIVE;

struct process_ring process_ring = {.readers = &nobody_reads};

/* What a thread puts aside while it holds the lock. */
struct interruptions {
    sigset_t signals;
    int cancel_state;
    int saved_errno;
};

static struct {
    pthread_once_t once;
    pthread_mutex_t lock;
    struct interruptions holder;
    atomic_bool tried;
    atomic_bool open;
    bool knows_clock;
    void (*_Atomic forget)(void);
    struct ring_contact from_environment; /* its address is "" if there is none */
    struct ring_contact from_parent[RING_READERS];
    unsigned from_parent_count;
} setup = {.once = PTHREAD_ONCE_INIT, .lock = PTHREAD_MUTEX_INITIALIZER};

/* With signals blocked, a handler can never find the lock held by its own thread. */
static void lock_setup(void)
{
    struct interruptions holder = {.saved_errno = errno};
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &holder.signals);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &holder.cancel_state);
    pthread_mutex_lock(&setup.lock);
    setup.holder = holder;
}

static void unlock_setup(void)
{
    struct interruptions holder = setup.holder;
    pthread_mutex_unlock(&setup.lock);
    pthread_setcancelstate(holder.cancel_state, NULL);
    pthread_sigmask(SIG_SETMASK, &holder.signals, NULL);
    errno = holder.saved_errno;
}

/* Most children only go on to exec, so the new ring waits until it is needed. */
static void leave_parents_ring(void)
{
    if (setup.open) {
        setup.from_parent_count = ring_writer_contacts(&process_ring.writer, setup.from_parent);
        process_ring.readers = &somebody_may_read;
        ring_writer_close(&process_ring.writer);
        setup.open = setup.tried = false;
        if (setup.forget)
            setup.forget();
    }
    unlock_setup();
}

static void initialize(void)
{
    const char *value = secure_getenv(RENDEZVOUS_VARIABLE);
    struct ring_contact contact;
    if (value && rendezvous_parse(value, &contact))
        setup.from_environment = contact;
    pthread_atfork(lock_setup, unlock_setup, leave_parents_ring);
}

/* Before the program can clear its environment, or first call us from a signal handler. */
__attribute__((constructor(101))) static void initialize_early(void)
{
    pthread_once(&setup.once, initialize);
}

static bool open_ring(void)
{
    struct ring_writer *writer = &process_ring.writer;
    if (!setup.knows_clock)
        process_ring.uses_tsc = tsc_is_trusted();
    setup.knows_clock = true;
    if (!ring_writer_open(writer, process_ring.uses_tsc ? RING_CLOCK_TSC : RING_CLOCK_MONOTONIC,
                          RING_MAX_CHUNKS))
        return false;
    for (uint32_t id = 1; id <= timer_table_last_id(); id++)
        ring_writer_define(writer, timer_table_get(id));
    for (unsigned i = 0; i < setup.from_parent_count; i++)
        ring_writer_offer(writer, &setup.from_parent[i]);
    if (setup.from_environment.address[0])
        ring_writer_offer(writer, &setup.from_environment);
    ancestry_offer_ring(writer);
    ring_writer_publish(writer);
    return true;
}

static bool prepare(bool despite_failure)
{
    if (setup.open || (setup.tried && !despite_failure))
        return setup.open;
    initialize_early();
    lock_setup();
    if (!setup.open && (!setup.tried || despite_failure)) {
        bool open = open_ring();
        process_ring.readers = open ? &process_ring.writer.header->readers : &nobody_reads;
        setup.open = open;
        setup.tried = true;
    }
    unlock_setup();
    return setup.open;
}

bool process_ring_prepare(void)
{
    return prepare(false);
}

bool process_ring_insist(void)
{
    return prepare(true);
}

void process_ring_on_fork(void (*forget)(void))
{
    setup.forget = forget;
}

static uint32_t add_timer(const struct timer_record *timer)
{
    uint32_t id = timer_table_add(timer);
    if (id && setup.open)
        ring_writer_define(&process_ring.writer, timer_table_get(id));
    if (id)
        timer_table_publish(id);
    return id;
}

uint32_t process_ring_define(const struct timer_record *timer)
{
    process_ring_prepare();
    uint32_t id = timer_table_find(timer);
    if (id)
        return id;
    lock_setup();
    id = timer_table_find(timer);
    if (!id)
        id = add_timer(timer);
    unlock_setup();
    return id;
}
