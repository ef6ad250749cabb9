#include "sampler/perf/perf_ring.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "sampler/perf/perf_events.h"

bool perf_ring_open(struct perf_ring *ring, unsigned cpu, size_t size, size_t wake_bytes)
{
    size_t page_bytes = (size_t)getpagesize();
    int fd = perf_events_open_ring_holder(cpu, wake_bytes);
    if (fd < 0)
        return false;
    void *memory = mmap(NULL, page_bytes + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED) {
        int cause = errno;
        close(fd);
        errno = cause;
        return false;
    }
    *ring = (struct perf_ring){.fd = fd,
                               .cpu = cpu,
                               .control = memory,
                               .data = (uint8_t *)memory + page_bytes,
                               .size = size};
    return true;
}

void perf_ring_close(struct perf_ring *ring)
{
    if (ring->control) {
        munmap(ring->control, (size_t)getpagesize() + ring->size);
        close(ring->fd);
    }
    buffer_free(&ring->unwrapped);
    *ring = (struct perf_ring){0};
}

uint64_t perf_ring_written(const struct perf_ring *ring)
{
    return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

void perf_ring_refresh(struct perf_ring *ring)
{
    ring->head = perf_ring_written(ring);
}

static struct cursor record_bytes(struct perf_ring *ring, uint64_t position)
{
    struct perf_event_header header;
    if (position >= ring->head)
        return cursor_over(NULL, 0);
    size_t offset = position & (ring->size - 1);
    memcpy(&header, ring->data + offset, sizeof header); /* records are aligned, so it is whole */
    if (header.size < sizeof header || header.size > MIN(ring->head - position, ring->size))
        return cursor_over(NULL, 0);
    if (offset + header.size <= ring->size)
        return cursor_over(ring->data + offset, header.size);
    ring->unwrapped.count = 0;
    buffer_add(&ring->unwrapped, ring->data + offset, ring->size - offset);
    buffer_add(&ring->unwrapped, ring->data, header.size - (ring->size - offset));
    return cursor_over(ring->unwrapped.items, header.size);
}

bool perf_ring_read(struct perf_ring *ring, uint64_t position, enum perf_role role,
                    struct perf_record *record)
{
    bool read = perf_record_open(record_bytes(ring, position), role, record);
    record->time_ns += ring->clock_offset_ns;
    return read;
}

void perf_ring_release(struct perf_ring *ring, uint64_t position)
{
    ring->tail = position;
    __atomic_store_n(&ring->control->data_tail, position, __ATOMIC_RELEASE);
}
