#include "timer_ring/ring_writer.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "timer_ring/rendezvous.h"
#include "timer_ring/ring_lock.h"

#define CHECK_EVERY_NS (100 * NS_PER_MS)

/* Out of the way of programs that count on getting low numbers, or that dup2 onto them. */
enum { PREFERRED_FD = 200 };

/* Growing a memfd beyond the limit on file size would raise SIGXFSZ. */
static uint32_t chunks_allowed(uint32_t wanted)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur >= ring_bytes(wanted))
        return wanted;
    if (limit.rlim_cur < ring_bytes(0))
        return 0;
    return (uint32_t)((limit.rlim_cur - ring_bytes(0)) / sizeof(struct ring_chunk));
}

static int create_file(void)
{
    int fd = memfd_create(RING_FILE_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0)
        return -1;
    int moved = fcntl(fd, F_DUPFD_CLOEXEC, PREFERRED_FD);
    if (moved < 0)
        moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(fd);
    return moved;
}

static struct ring_header *map_file(int fd, size_t bytes)
{
    if (ftruncate(fd, (off_t)bytes) != 0 ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0)
        return NULL;
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED)
        return NULL;
    madvise(memory, bytes, MADV_DONTDUMP);
    return memory;
}

bool ring_writer_open(struct ring_writer *writer, enum ring_clock clock, uint32_t chunk_count)
{
    *writer = (struct ring_writer){.chunk_count = chunks_allowed(chunk_count)};
    if (!writer->chunk_count || (writer->fd = create_file()) < 0)
        return false;
    struct stat status;
    if (fstat(writer->fd, &status) != 0 ||
        !(writer->header = map_file(writer->fd, ring_bytes(writer->chunk_count)))) {
        close(writer->fd);
        return false;
    }
    writer->device = status.st_dev;
    writer->inode = status.st_ino;
    ring_lock_set(writer->fd, RING_WRITER_LOCK, true);

    struct ring_header *header = writer->header;
    header->version = RING_VERSION;
    header->clock = clock;
    header->chunk_count = writer->chunk_count;
    header->pid = getpid();
    header->pid_namespace = rendezvous_pid_namespace();
    atomic_store(&header->timer_count, 1);
    header->magic = RING_MAGIC;
    return true;
}

static bool still_owns_descriptor(const struct ring_writer *writer)
{
    struct stat status;
    return fstat(writer->fd, &status) == 0 && status.st_dev == writer->device &&
           status.st_ino == writer->inode;
}

void ring_writer_close(struct ring_writer *writer)
{
    if (!writer->header)
        return;
    munmap(writer->header, ring_bytes(writer->chunk_count));
    writer->header = NULL;
    if (still_owns_descriptor(writer))
        close(writer->fd);
}

void ring_writer_define(struct ring_writer *writer, const struct timer_record *timer)
{
    struct ring_header *header = writer->header;
    uint32_t id = atomic_load(&header->timer_count) % RING_MAX_TIMERS;
    size_t length = strlen(timer->name);
    memcpy(header->text + writer->text_bytes, timer->name, length);
    header->timers[id] =
        (struct ring_timer){writer->text_bytes, (uint16_t)length, timer->kind, timer->units};
    writer->text_bytes += (uint32_t)length;
    atomic_store(&header->timer_count, id + 1);
}

/* A slot that nobody has; RING_READERS if there is none, or if `collector` has one already. */
static unsigned slot_for(const struct ring_writer *writer, pid_t collector)
{
    uint32_t readers = atomic_load(&writer->header->readers);
    unsigned free_slot = RING_READERS;
    for (unsigned slot = RING_READERS; slot--;) {
        if (!(readers & 1U << slot))
            free_slot = slot;
        else if (collector && writer->offered_to[slot] == collector)
            return RING_READERS;
    }
    return free_slot;
}

void ring_writer_offer(struct ring_writer *writer, const struct ring_contact *contact)
{
    struct ring_header *header = writer->header;
    pid_t collector;
    int connection = rendezvous_connect(contact, &collector);
    if (connection < 0)
        return;
    struct rendezvous_offer offer = {.slot = slot_for(writer, collector)};
    if (offer.slot < RING_READERS) {
        uint32_t bits = 1U << offer.slot | ring_offered_bit(offer.slot);
        memcpy(offer.token, contact->token, sizeof offer.token);
        writer->offered_to[offer.slot] = collector;
        header->contacts[offer.slot] = *contact;
        atomic_fetch_or(&header->readers, bits);
        if (!rendezvous_send(connection, writer->fd, &offer))
            atomic_fetch_and(&header->readers, ~bits);
    }
    close(connection);
}

void ring_writer_publish(struct ring_writer *writer)
{
    atomic_store(&writer->header->ready, 1);
}

unsigned ring_writer_contacts(const struct ring_writer *writer,
                              struct ring_contact contacts[RING_READERS])
{
    uint32_t readers = atomic_load(&writer->header->readers);
    unsigned count = 0;
    for (unsigned slot = 0; slot < RING_READERS; slot++)
        if (readers & 1U << slot)
            contacts[count++] = writer->header->contacts[slot];
    return count;
}

static bool reader_is_alive(const struct ring_writer *writer, uint32_t readers, unsigned slot)
{
    if (!(readers & ring_offered_bit(slot)) && still_owns_descriptor(writer))
        return ring_lock_is_held(writer->fd, slot);
    return rendezvous_is_listening(&writer->header->contacts[slot]);
}

static void dismiss_dead_readers(struct ring_writer *writer)
{
    struct ring_header *header = writer->header;
    for (unsigned slot = 0; slot < RING_READERS; slot++) {
        uint32_t readers = atomic_load(&header->readers);
        if (readers & 1U << slot && !reader_is_alive(writer, readers, slot) &&
            atomic_compare_exchange_strong(&header->readers, &readers,
                                           ring_readers_without(readers, slot)))
            atomic_store(&header->search_from, 0);
    }
}

static void check_readers_when_due(struct ring_writer *writer)
{
    int64_t now_ns = clock_read_ns(CLOCK_MONOTONIC_COARSE);
    int64_t due_ns = atomic_load_explicit(&writer->next_check_ns, memory_order_relaxed);
    if (now_ns < due_ns ||
        !atomic_compare_exchange_strong(&writer->next_check_ns, &due_ns, now_ns + CHECK_EVERY_NS) ||
        !due_ns)
        return;
    int saved_errno = errno, cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    dismiss_dead_readers(writer);
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
}

static bool claim_chunk(struct ring_header *header, uint32_t index)
{
    _Atomic uint64_t *state = &header->chunk_states[index];
    uint64_t seen = atomic_load(state);
    uint32_t in_use = RING_CHUNK_OPEN | (atomic_load(&header->readers) & RING_ACTIVE);
    if (seen & in_use || !atomic_compare_exchange_strong(state, &seen, RING_CHUNK_OPEN))
        return false;

    uint32_t touched = atomic_load(&header->chunks_touched);
    while (touched <= index &&
           !atomic_compare_exchange_weak(&header->chunks_touched, &touched, index + 1))
        continue;
    atomic_store_explicit(&header->chunks[index].count, 0, memory_order_relaxed);
    uint64_t sequence = atomic_fetch_add(&header->next_sequence, 1);
    atomic_store_explicit(state,
                          sequence << RING_SEQUENCE_SHIFT | RING_CHUNK_OPEN | RING_CHUNK_UNREAD,
                          memory_order_release);
    return true;
}

bool ring_writer_advance(struct ring_writer *writer, struct ring_cursor *cursor)
{
    struct ring_header *header = writer->header;
    if (cursor->chunk)
        atomic_fetch_and(&header->chunk_states[cursor->chunk - header->chunks],
                         ~(uint64_t)RING_CHUNK_OPEN);
    *cursor = (struct ring_cursor){0};
    check_readers_when_due(writer);

    uint32_t from = atomic_load(&header->search_from), index = from;
    while (index < writer->chunk_count && !claim_chunk(header, index))
        index++;
    if (index < writer->chunk_count)
        *cursor = (struct ring_cursor){&header->chunks[index++], RING_CHUNK_EVENTS};
    /* This fails if a reader has just freed chunks, whose news must stand. */
    if (index != from)
        atomic_compare_exchange_strong(&header->search_from, &from, index);
    return cursor->room;
}

void ring_writer_count_drop(struct ring_writer *writer)
{
    atomic_fetch_add(&writer->header->dropped, 1);
}

void ring_writer_request(struct ring_writer *writer, uint64_t ticks, bool resume)
{
    uint64_t index = atomic_fetch_add(&writer->header->request_count, 1);
    struct ring_request *request = &writer->header->requests[index % RING_REQUESTS];
    atomic_store(&request->ticks_and_resume, ticks << 1 | resume);
    atomic_store(&request->number, index + 1);
    check_readers_when_due(writer);
}
