#include "sampler/perf/perf_ring.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "sampler/perf/perf_events.h"

/* Registers, and more frames than a kernel stack can hold. */
enum { MOST_BYTES_BEFORE_WINDOW = 9 << 10 };
enum { PREFETCH_BYTES = 256, CACHE_LINE_BYTES = 64 };

bool perf_ring_open(struct perf_ring *ring, unsigned cpu, size_t size, size_t wake_bytes)
{
    if (size)
        return perf_ring_map(ring, perf_events_open_ring_holder(cpu, wake_bytes), cpu, size);
    *ring = (struct perf_ring){.fd = -1, .cpu = cpu};
    return true;
}

bool perf_ring_map(struct perf_ring *ring, int fd, unsigned cpu, size_t size)
{
    size_t page_bytes = (size_t)getpagesize();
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

bool perf_ring_connect(const struct perf_ring *ring, int event_fd)
{
    return ring->fd < 0 || ioctl(event_fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) == 0;
}

uint64_t perf_ring_written(const struct perf_ring *ring)
{
    return ring->size ? __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE) : 0;
}

void perf_ring_refresh(struct perf_ring *ring)
{
    ring->head = perf_ring_written(ring);
}

static void copy_out(const struct perf_ring *ring, uint64_t position, void *out, size_t length)
{
    size_t offset = position & (ring->size - 1), first = MIN(length, ring->size - offset);
    memcpy(out, ring->data + offset, first);
    memcpy((uint8_t *)out + first, ring->data, length - first);
}

/* A sample ends with its window and how much of that is filled. The rest need not be copied. */
static struct cursor unwrap(struct perf_ring *ring, uint64_t position,
                            struct perf_event_header header)
{
    uint64_t last_word;
    size_t length = header.size - sizeof last_word;
    array_reserve(&ring->unwrapped, header.size);
    copy_out(ring, position + length, &last_word, sizeof last_word);
    memcpy(ring->unwrapped.items + length, &last_word, sizeof last_word);
    if (header.type == PERF_RECORD_SAMPLE && last_word < length)
        length = MIN(length, MOST_BYTES_BEFORE_WINDOW + last_word);
    copy_out(ring, position, ring->unwrapped.items, length);
    return cursor_over(ring->unwrapped.items, header.size);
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
    return unwrap(ring, position, header);
}

bool perf_ring_read(struct perf_ring *ring, uint64_t position, enum perf_role role,
                    struct perf_record *record)
{
    bool read = perf_record_open(record_bytes(ring, position), role, ring->cpu, record);
    record->time_ns += ring->clock_offset_ns;
    return read;
}

void perf_ring_prefetch(const struct perf_ring *ring, size_t record_bytes)
{
    size_t mask = ring->size - 1;
    __builtin_prefetch(&ring->control->data_tail, 1);
    __builtin_prefetch(ring->data + ((ring->tail + record_bytes - sizeof(uint64_t)) & mask));
    __builtin_prefetch(ring->data + ((ring->tail + record_bytes + CACHE_LINE_BYTES / 2) & mask));
    for (size_t at = 0; at < MIN(record_bytes, PREFETCH_BYTES); at += CACHE_LINE_BYTES)
        __builtin_prefetch(ring->data + ((ring->tail + at) & mask));
}

void perf_ring_release(struct perf_ring *ring, uint64_t position)
{
    ring->tail = position;
    __atomic_store_n(&ring->control->data_tail, position, __ATOMIC_RELEASE);
}
