/* The process's side of a ring. Everything here is async-signal-safe and never waits. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "experiment/records.h"
#include "timer_ring/layout.h"

enum { RING_PREFETCH_EVENTS = 16 };

struct ring_writer {
    struct ring_header *header; /* NULL unless open */
    uint32_t chunk_count;
    int fd; /* the program may have closed it, or put another file there */
    dev_t device;
    ino_t inode;
    uint32_t text_bytes;
    pid_t offered_to[RING_READERS];
    _Atomic int64_t next_check_ns;
};

/* A place to write. One thread at a time may use it; a zeroed cursor is ready. */
struct ring_cursor {
    struct ring_chunk *chunk;
    uint32_t room; /* events that still fit */
};

/* Opening, defining and offering are for one thread at a time. A limit on file size shrinks the
 * pool below `chunk_count`. */
bool ring_writer_open(struct ring_writer *writer, enum ring_clock clock, uint32_t chunk_count);
void ring_writer_close(struct ring_writer *writer);

/* Gives the timer the next id, counting from 1. The caller keeps within the layout's limits. */
void ring_writer_define(struct ring_writer *writer, const struct timer_record *timer);

/* Hands the ring to the collector at `contact`, if there is one and it has not got it yet, and
 * starts recording for it. Offers come before ring_writer_publish, which lets others join. */
void ring_writer_offer(struct ring_writer *writer, const struct ring_contact *contact);
void ring_writer_publish(struct ring_writer *writer);

/* Copies the contacts of the present readers, and returns their number. */
unsigned ring_writer_contacts(const struct ring_writer *writer,
                              struct ring_contact contacts[RING_READERS]);

/* Moves a full cursor to a free chunk. Now and then it also stops recording for dead readers. */
bool ring_writer_advance(struct ring_writer *writer, struct ring_cursor *cursor);
void ring_writer_count_drop(struct ring_writer *writer);

void ring_writer_request(struct ring_writer *writer, uint64_t ticks, bool resume);

/* The cursor must have room. */
static inline void ring_cursor_put(struct ring_cursor *cursor, struct ring_event event)
{
    struct ring_chunk *chunk = cursor->chunk;
    uint32_t index = RING_CHUNK_EVENTS - cursor->room--;
    /* The reader has had these lines last, and its cache may be far away. */
    if (cursor->room > RING_PREFETCH_EVENTS)
        __builtin_prefetch(&chunk->events[index + RING_PREFETCH_EVENTS], 1);
    chunk->events[index] = event;
    atomic_store_explicit(&chunk->count, index + 1, memory_order_release);
}
