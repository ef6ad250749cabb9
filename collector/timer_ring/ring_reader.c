#include "timer_ring/ring_reader.h"

#include <errno.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "timer_ring/ring_lock.h"
#include "timer_ring/tsc.h"

enum { JOIN_ATTEMPTS = 100 };

#define READ_ONCE(field) (*(const volatile typeof(field) *)&(field))

bool ring_reader_recognizes(int folder_fd, const char *path)
{
    static const char expected[] = "/memfd:" RING_FILE_NAME " (deleted)";
    char target[sizeof expected];
    return readlinkat(folder_fd, path, target, sizeof target) == sizeof expected - 1 &&
           memcmp(target, expected, sizeof expected - 1) == 0;
}

enum ring_refusal ring_reader_open_memory(struct ring_reader *reader, void *memory, size_t bytes)
{
    struct ring_header *header = memory;
    *reader = (struct ring_reader){.fd = -1};
    if (bytes < offsetof(struct ring_header, clock) || READ_ONCE(header->magic) != RING_MAGIC)
        return RING_NOT_A_RING;
    if (READ_ONCE(header->version) > RING_VERSION)
        return RING_TOO_NEW;
    if (bytes < ring_bytes(0))
        return RING_NOT_A_RING;
    uint32_t chunk_count = READ_ONCE(header->chunk_count), clock = READ_ONCE(header->clock);
    if (chunk_count > RING_MAX_CHUNKS || bytes != ring_bytes(chunk_count) ||
        (clock != RING_CLOCK_MONOTONIC && !(TSC_EXISTS && clock == RING_CLOCK_TSC)))
        return RING_NOT_A_RING;
    reader->header = header;
    reader->chunk_count = chunk_count;
    reader->clock = clock;
    reader->pid = READ_ONCE(header->pid);
    reader->pid_namespace = READ_ONCE(header->pid_namespace);
    return RING_ACCEPTED;
}

/* Locks need an open file of our own. Nothing is opened that might be a device, block, or be a
 * file that the process could not write itself. */
static int reopen(int fd)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    struct statfs system;
    struct stat status;
    if (ring_reader_recognizes(AT_FDCWD, path) && fstatfs(fd, &system) == 0 &&
        system.f_type == TMPFS_MAGIC && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
        (status.st_mode & S_IWOTH) && status.st_nlink == 0)
        return open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK);
    errno = EINVAL;
    return -1;
}

static enum ring_refusal refusal_for(int code)
{
    return code == EMFILE || code == ENFILE || code == ENOMEM ? RING_NO_RESOURCES : RING_NOT_A_RING;
}

static enum ring_refusal map_ring(struct ring_reader *reader, int fd)
{
    /* A file that could shrink under the mapping would kill us with SIGBUS. */
    int seals = fcntl(fd, F_GET_SEALS);
    struct stat status;
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd, &status) != 0)
        return RING_NOT_A_RING;
    size_t bytes = MIN((size_t)status.st_size, ring_bytes(RING_MAX_CHUNKS));
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED)
        return refusal_for(errno);
    enum ring_refusal refusal = ring_reader_open_memory(reader, memory, bytes);
    if (refusal) {
        munmap(memory, bytes);
        return refusal;
    }
    /* In a child, the mapping would keep our lock alive. */
    madvise(memory, bytes, MADV_DONTFORK);
    madvise(memory, bytes, MADV_DONTDUMP);
    reader->fd = fd;
    reader->inode = status.st_ino;
    return RING_ACCEPTED;
}

enum ring_refusal ring_reader_open(struct ring_reader *reader, int fd)
{
    *reader = (struct ring_reader){.fd = -1};
    int own_fd = reopen(fd);
    if (own_fd < 0)
        return refusal_for(errno);
    enum ring_refusal refusal = map_ring(reader, own_fd);
    if (refusal)
        close(own_fd);
    return refusal;
}

void ring_reader_close(struct ring_reader *reader)
{
    if (reader->joined) {
        atomic_fetch_and(&reader->header->readers, ring_readers_without(~0U, reader->slot));
        atomic_store(&reader->header->search_from, 0);
    }
    if (reader->fd >= 0) {
        munmap(reader->header, ring_bytes(reader->chunk_count));
        close(reader->fd);
    }
    array_free(&reader->progress);
    array_free(&reader->turns);
    *reader = (struct ring_reader){.fd = -1};
}

bool ring_reader_is_ready(const struct ring_reader *reader)
{
    return atomic_load(&reader->header->ready);
}

static bool lock_slot(struct ring_reader *reader, unsigned slot)
{
    reader->slot = slot;
    return reader->fd < 0 || ring_lock_set(reader->fd, slot, true);
}

static bool switch_on(struct ring_reader *reader, const struct ring_contact *contact)
{
    struct ring_header *header = reader->header;
    header->contacts[reader->slot] = *contact;
    uint32_t readers = atomic_load(&header->readers);
    for (int attempt = 0; attempt < JOIN_ATTEMPTS && !reader->joined; attempt++)
        reader->joined = atomic_compare_exchange_strong(&header->readers, &readers,
                                                        ring_readers_with(readers, reader->slot));
    return reader->joined;
}

static void skip_the_past(struct ring_reader *reader)
{
    struct ring_event events[RING_CHUNK_EVENTS];
    ring_reader_begin_round(reader);
    while (ring_reader_next_batch(reader, events))
        continue;
    reader->since_ticks =
        reader->clock == RING_CLOCK_TSC ? tsc_read() : (uint64_t)clock_monotonic_ns();
    reader->drops_seen = atomic_load(&reader->header->dropped);
    reader->requests_seen = atomic_load(&reader->header->request_count);
}

bool ring_reader_join(struct ring_reader *reader, const struct ring_contact *contact)
{
    for (unsigned slot = 0; slot < RING_READERS; slot++) {
        if (atomic_load(&reader->header->readers) & ring_offered_bit(slot) ||
            !lock_slot(reader, slot))
            continue;
        skip_the_past(reader);
        return switch_on(reader, contact);
    }
    return false;
}

bool ring_reader_accept(struct ring_reader *reader, unsigned slot,
                        const struct ring_contact *contact)
{
    return slot < RING_READERS && atomic_load(&reader->header->readers) & ring_offered_bit(slot) &&
           lock_slot(reader, slot) && switch_on(reader, contact);
}

bool ring_reader_has_writer(const struct ring_reader *reader)
{
    return ring_lock_is_held(reader->fd, RING_WRITER_LOCK);
}

bool ring_reader_was_dismissed(const struct ring_reader *reader)
{
    return !(atomic_load(&reader->header->readers) & 1U << reader->slot);
}

static int compare_turns(const void *left, const void *right)
{
    const struct ring_turn *a = left, *b = right;
    return COMPARE(a->sequence, b->sequence);
}

void ring_reader_begin_round(struct ring_reader *reader)
{
    struct ring_header *header = reader->header;
    /* A chunk taken after this point may follow one that we see only in part. */
    uint64_t end_sequence = atomic_load(&header->next_sequence);
    uint32_t touched = atomic_load(&header->chunks_touched);
    touched = MIN(touched, reader->chunk_count);
    if (reader->progress.count < touched)
        array_resize(&reader->progress, touched);
    reader->turns.count = reader->next_turn = 0;
    for (uint32_t chunk = 0; chunk < touched; chunk++) {
        uint64_t state = atomic_load(&header->chunk_states[chunk]);
        if (state & 1U << reader->slot && state >> RING_SEQUENCE_SHIFT < end_sequence)
            array_push(&reader->turns, (struct ring_turn){state >> RING_SEQUENCE_SHIFT, chunk});
    }
    array_sort(&reader->turns, compare_turns);
}

static size_t read_chunk(struct ring_reader *reader, struct ring_turn turn,
                         struct ring_event *events)
{
    struct ring_header *header = reader->header;
    struct ring_progress *progress = &reader->progress.items[turn.chunk];
    if (progress->sequence != turn.sequence)
        *progress = (struct ring_progress){turn.sequence, 0};

    _Atomic uint64_t *state = &header->chunk_states[turn.chunk];
    const struct ring_chunk *chunk = &header->chunks[turn.chunk];
    bool finished = !(atomic_load(state) & RING_CHUNK_OPEN);
    uint32_t count = atomic_load(&chunk->count);
    if (count > RING_CHUNK_EVENTS || count < progress->events_read)
        count = progress->events_read;
    size_t fresh = count - progress->events_read;
    memcpy(events, chunk->events + progress->events_read, fresh * sizeof *events);
    progress->events_read = count;

    /* A chunk from before we joined may have been reused while we copied it. The update orders the
     * copy before this look at the state. */
    uint64_t after = atomic_fetch_or(state, 0);
    if (after >> RING_SEQUENCE_SHIFT != turn.sequence || !(after & 1U << reader->slot))
        return 0;
    if (finished) {
        atomic_fetch_and(state, ~(UINT64_C(1) << reader->slot));
        atomic_store(&header->search_from, 0);
    }
    return fresh;
}

size_t ring_reader_next_batch(struct ring_reader *reader,
                              struct ring_event events[RING_CHUNK_EVENTS])
{
    size_t count = 0;
    while (!count && reader->next_turn < reader->turns.count)
        count = read_chunk(reader, reader->turns.items[reader->next_turn++], events);
    return count;
}

bool ring_reader_next_request(struct ring_reader *reader, uint64_t *ticks, bool *resume)
{
    struct ring_header *header = reader->header;
    uint64_t count = atomic_load(&header->request_count);
    if (count == reader->requests_seen)
        return false;
    if (count - reader->requests_seen > RING_REQUESTS)
        reader->requests_seen = count - RING_REQUESTS / 2;
    struct ring_request *request = &header->requests[reader->requests_seen % RING_REQUESTS];
    if (atomic_load(&request->number) != reader->requests_seen + 1)
        return false;
    reader->requests_seen++;
    uint64_t word = atomic_load(&request->ticks_and_resume);
    *ticks = word >> 1;
    *resume = word & 1;
    return true;
}

uint64_t ring_reader_take_drops(struct ring_reader *reader)
{
    uint64_t before = reader->drops_seen;
    reader->drops_seen = atomic_load(&reader->header->dropped);
    return reader->drops_seen > before ? reader->drops_seen - before : 0;
}

bool ring_reader_timer(const struct ring_reader *reader, uint32_t id, struct timer_record *timer,
                       char name[RING_MAX_NAME_BYTES + 1])
{
    const struct ring_header *header = reader->header;
    if (id == 0 || id >= RING_MAX_TIMERS || id >= atomic_load(&header->timer_count))
        return false;
    struct ring_timer entry = READ_ONCE(header->timers[id]);
    if (entry.name_bytes > RING_MAX_NAME_BYTES ||
        entry.name_offset > (uint32_t)RING_TEXT_BYTES - entry.name_bytes ||
        entry.kind > TIMER_PROBE || entry.units > UNITS_REAL)
        return false;
    memcpy(name, header->text + entry.name_offset, entry.name_bytes);
    name[entry.name_bytes] = '\0';
    *timer = (struct timer_record){name, entry.kind, entry.units};
    return true;
}
