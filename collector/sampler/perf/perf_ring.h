/* A ring of perf_event records. That of a CPU hangs on an idle event of the collector's own, so it
 * outlasts every thread that writes to it. */
#pragma once

#include <linux/perf_event.h>

#include "base/buffer.h"
#include "sampler/perf/perf_records.h"

struct perf_ring {
    int fd;
    unsigned cpu;                         /* PERF_ANY_CPU if it is a thread's */
    struct perf_event_mmap_page *control; /* NULL while closed */
    const uint8_t *data;
    size_t size;
    uint64_t head; /* as of the last perf_ring_refresh */
    uint64_t tail;
    uint64_t full_head; /* where the kernel stood when it was found full, if that is still ahead */
    int64_t clock_offset_ns; /* from the kernel's monotonic clock to our time namespace's */
    struct buffer unwrapped;
};

/* poll finds it ready each time that `wake_bytes` have come. Fails with the cause in errno. With a
 * size of 0 it stays empty, and its descriptor is -1. */
bool perf_ring_open(struct perf_ring *ring, unsigned cpu, size_t size, size_t wake_bytes);
/* The ring of an event, whose descriptor it takes over. That may be -1 from a failure. */
bool perf_ring_map(struct perf_ring *ring, int fd, unsigned cpu, size_t size);
void perf_ring_close(struct perf_ring *ring);
/* Has an event of the same CPU write to the ring. Fails with the cause in errno. */
bool perf_ring_connect(const struct perf_ring *ring, int event_fd);

/* The kernel's head at this moment. */
uint64_t perf_ring_written(const struct perf_ring *ring);
void perf_ring_refresh(struct perf_ring *ring);

/* The record at `position`, which lasts until the next call. False at the head. */
bool perf_ring_read(struct perf_ring *ring, uint64_t position, enum perf_role role,
                    struct perf_record *record);
/* Starts fetching both ends of the record at the tail, and the start of the next. */
void perf_ring_prefetch(const struct perf_ring *ring, size_t record_bytes);
/* Hands everything before `position` back to the kernel. */
void perf_ring_release(struct perf_ring *ring, uint64_t position);
