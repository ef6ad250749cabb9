/* A collector's side of one ring. The process can write anything to it at any moment, so what is
 * read is copied first and checked afterwards, and no loop depends on the process to end. */
#pragma once

#include <sys/types.h>

#include "base/array.h"
#include "experiment/records.h"
#include "timer_ring/layout.h"

/* Why a file cannot be read as a ring. */
enum ring_refusal {
    RING_ACCEPTED,
    RING_NOT_A_RING,
    RING_TOO_NEW,
    RING_NO_RESOURCES, /* we lack the memory or a descriptor */
};

struct ring_progress {
    uint64_t sequence;
    uint32_t events_read;
};

struct ring_turn {
    uint64_t sequence;
    uint32_t chunk;
};

struct ring_reader {
    struct ring_header *header;
    uint32_t chunk_count;
    enum ring_clock clock;
    int32_t pid; /* as the process knows itself, in the namespace `pid_namespace` */
    uint64_t pid_namespace;
    ino_t inode;
    int fd; /* ours alone, or -1 for a ring in plain memory */
    bool joined;
    unsigned slot;
    uint64_t since_ticks; /* what began earlier was measured for another reader */
    uint64_t drops_seen;
    uint64_t requests_seen;
    ARRAY(struct ring_progress) progress; /* by chunk */
    ARRAY(struct ring_turn) turns;        /* the chunks of this round, oldest first */
    size_t next_turn;
};

/* Whether `path`, a link in /proc/PID/fd, leads to something named like a ring. */
bool ring_reader_recognizes(int folder_fd, const char *path);

/* `fd` may be an O_PATH descriptor, and stays the caller's. Only a sealed memfd is ever opened. */
enum ring_refusal ring_reader_open(struct ring_reader *reader, int fd);
/* For a ring that is already in memory, which stays the caller's. */
enum ring_refusal ring_reader_open_memory(struct ring_reader *reader, void *memory, size_t bytes);
/* Stops the recording for this reader. */
void ring_reader_close(struct ring_reader *reader);

/* Whether the process has sent all its offers. */
bool ring_reader_is_ready(const struct ring_reader *reader);
/* Starts recording from now on, if a slot is free. The process's children will use `contact`. */
bool ring_reader_join(struct ring_reader *reader, const struct ring_contact *contact);
/* Takes the slot that the process has been recording for since it made the ring. */
bool ring_reader_accept(struct ring_reader *reader, unsigned slot,
                        const struct ring_contact *contact);

/* False once the process has ended or executed another program. */
bool ring_reader_has_writer(const struct ring_reader *reader);
/* Whether the process has taken us for dead. */
bool ring_reader_was_dismissed(const struct ring_reader *reader);

/* A round gives the events so far, each thread's in order, a batch at a time until there is none.
 */
void ring_reader_begin_round(struct ring_reader *reader);
size_t ring_reader_next_batch(struct ring_reader *reader,
                              struct ring_event events[RING_CHUNK_EVENTS]);

bool ring_reader_next_request(struct ring_reader *reader, uint64_t *ticks, bool *resume);
/* The events dropped since the last call. */
uint64_t ring_reader_take_drops(struct ring_reader *reader);
/* False if `id` is not properly defined. The record's name is kept in `name`. */
bool ring_reader_timer(const struct ring_reader *reader, uint32_t id, struct timer_record *timer,
                       char name[RING_MAX_NAME_BYTES + 1]);
