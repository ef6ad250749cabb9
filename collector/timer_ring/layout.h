/* The shared memory through which a process hands events to collectors. Programs carry this layout
 * for as long as they are not rebuilt, so it never changes: a different one takes a new
 * RING_VERSION, and collectors go on reading the old. hotspan-ring(5) describes the protocol.
 *
 * A ring is one sealed memfd per process: a header, then a pool of chunks. Each thread fills a
 * chunk of its own and then takes the lowest free one, so memory follows the backlog and not the
 * number of threads. Up to RING_READERS collectors read at once. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#define RING_FILE_NAME "hotspan-ring"
#define RING_MAGIC UINT64_C(0x676e69726e707368) /* "hspnring" */

enum {
    RING_VERSION = 1,
    RING_READERS = 4,
    RING_MAX_TIMERS = 1 << 14, /* id 0 stands for every timer beyond the limits */
    RING_MAX_NAME_BYTES = 1024,
    RING_TEXT_BYTES = 1 << 20,
    RING_REQUESTS = 1 << 14,
    RING_CHUNK_EVENTS = 255,
    RING_MAX_CHUNKS = 8192,
    /* Reader N holds a lock on byte N of the file, and the process one on this byte. The kernel
     * drops them at death or exec, which is how each side learns that the other is gone. */
    RING_WRITER_LOCK = RING_READERS,
};

enum ring_clock { RING_CLOCK_MONOTONIC = 0, RING_CLOCK_TSC = 1 };

/* The parts of `ring_header.readers`. */
enum {
    RING_ACTIVE = (1 << RING_READERS) - 1, /* a bit for each reader */
    RING_OFFERED_SHIFT = 4,                /* likewise: the ring is still on its way to it */
    RING_JOINS_ONE = 1 << 8,               /* counts joins, so that none looks like another */
    RING_JOINS = 0xff << 8,
    RING_GENERATION_SHIFT = 16, /* counts the times that recording began */
};

/* The parts of a chunk's state. It is free when not open, and unread by no active reader. */
enum {
    RING_CHUNK_UNREAD = RING_ACTIVE,
    RING_CHUNK_OPEN = 1 << 4,
    RING_SEQUENCE_SHIFT = 8, /* the order in which chunks were taken */
};

enum { RING_EVENT_FLAGS_SHIFT = 24 };

struct ring_event {
    uint64_t start_ticks;
    uint64_t stop_ticks;
    int64_t value;            /* for a timer, in ticks, and only with EVENT_TOTAL */
    int32_t tid;              /* in the process's own PID namespace */
    uint32_t timer_and_flags; /* the flags are those of enum event_flag */
};

struct ring_chunk {
    _Atomic uint32_t count;
    uint32_t unused[7];
    struct ring_event events[RING_CHUNK_EVENTS];
};

struct ring_timer {
    uint32_t name_offset;
    uint16_t name_bytes;
    uint8_t kind;  /* enum timer_kind */
    uint8_t units; /* enum timer_units */
};

/* A call of hotspan_pause or hotspan_resume. The newest overwrite the oldest. */
struct ring_request {
    _Atomic uint64_t number; /* counted from 1, and stored last */
    _Atomic uint64_t ticks_and_resume;
};

/* Where a collector takes delivery of rings. */
struct ring_contact {
    char address[64]; /* of an abstract Unix socket */
    char token[36];   /* shows that the sender descends from a target; may be "" */
    uint32_t uid;     /* the collector's */
};

struct ring_header {
    /* These two keep their places in every version. */
    uint64_t magic;
    uint32_t version;

    uint32_t clock; /* enum ring_clock */
    uint32_t chunk_count;
    int32_t pid;            /* in the process's own PID namespace */
    uint64_t pid_namespace; /* its inode, or 0 if unknown */
    _Atomic uint32_t ready; /* every offer has been sent; readers may join on their own */
    _Atomic uint32_t readers;
    _Atomic uint32_t timer_count;

    _Alignas(64) _Atomic uint64_t next_sequence;
    _Atomic uint32_t search_from; /* no free chunk is expected below this one */
    _Atomic uint32_t chunks_touched;
    _Alignas(64) _Atomic uint64_t dropped;
    _Atomic uint64_t request_count;

    _Alignas(64) struct ring_contact contacts[RING_READERS];
    _Atomic uint64_t chunk_states[RING_MAX_CHUNKS];
    struct ring_timer timers[RING_MAX_TIMERS];
    struct ring_request requests[RING_REQUESTS];
    char text[RING_TEXT_BYTES];
    _Alignas(4096) struct ring_chunk chunks[];
};

_Static_assert(sizeof(struct ring_chunk) == 8192 && offsetof(struct ring_header, readers) == 36 &&
                   offsetof(struct ring_header, chunk_states) == 608 &&
                   offsetof(struct ring_header, chunks) == 1511424,
               "the layout is fixed");

static inline size_t ring_bytes(uint32_t chunk_count)
{
    return sizeof(struct ring_header) + (size_t)chunk_count * sizeof(struct ring_chunk);
}

static inline uint32_t ring_offered_bit(unsigned slot)
{
    return 1U << (slot + RING_OFFERED_SHIFT);
}

/* The `readers` word once `slot` has been taken, and once it has been given up. */
static inline uint32_t ring_readers_with(uint32_t readers, unsigned slot)
{
    if (!(readers & RING_ACTIVE))
        readers += 1U << RING_GENERATION_SHIFT;
    uint32_t joins = (readers + RING_JOINS_ONE) & RING_JOINS;
    return (readers & ~(RING_JOINS | ring_offered_bit(slot))) | joins | 1U << slot;
}

static inline uint32_t ring_readers_without(uint32_t readers, unsigned slot)
{
    return readers & ~(1U << slot | ring_offered_bit(slot));
}
