/* A timer ring that its process scribbles on, between the collector's calls. The input is a list of
 * steps: a byte below COUNT_OF(parts) stores a word in that part of the ring, and others read. */
#include "fuzz/harness.h"
#include "timer_ring/ring_reader.h"

enum { CHUNKS = 4, STEP_KINDS = 16 };

#define PART(member, bytes)                         \
    {                                               \
        offsetof(struct ring_header, member), bytes \
    }
static const struct {
    size_t offset, bytes;
} parts[] = {
    PART(magic, 48),
    PART(next_sequence, 16),
    PART(dropped, 16),
    PART(chunk_states, 8 * (CHUNKS + 1)),
    PART(timers, 64),
    PART(requests, 64),
    PART(text, 64),
    PART(chunks, 128),
    {offsetof(struct ring_header, chunks) + (CHUNKS - 1) * sizeof(struct ring_chunk), 128},
};

/* Only the parts are ever written, so the rest need not be cleared again. */
static struct ring_header *fresh_ring(void)
{
    static struct ring_header *ring;
    if (!ring) {
        ring = aligned_alloc(_Alignof(struct ring_header), ring_bytes(CHUNKS));
        REQUIRE(ring);
        memset(ring, 0, ring_bytes(CHUNKS));
    }
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        memset((char *)ring + parts[i].offset, 0, parts[i].bytes);
    ring->magic = RING_MAGIC;
    ring->version = RING_VERSION;
    ring->chunk_count = CHUNKS;
    ring->chunks_touched = CHUNKS;
    ring->next_sequence = CHUNKS;
    ring->timer_count = RING_MAX_TIMERS;
    return ring;
}

static void scribble(struct ring_header *ring, unsigned part, struct cursor *input)
{
    size_t place = cursor_u8(input) * sizeof(uint32_t) % parts[part].bytes;
    uint32_t word = cursor_u32(input);
    memcpy((char *)ring + parts[part].offset + place, &word, sizeof word);
}

static void look_up_timer(const struct ring_reader *reader, uint32_t id)
{
    struct timer_record timer;
    char name[RING_MAX_NAME_BYTES + 1];
    if (ring_reader_timer(reader, id, &timer, name))
        REQUIRE(strlen(timer.name) <= RING_MAX_NAME_BYTES && timer.units <= UNITS_REAL);
}

static void read_round(struct ring_reader *reader)
{
    struct ring_event events[RING_CHUNK_EVENTS];
    size_t total = 0;
    ring_reader_begin_round(reader);
    for (size_t count; (count = ring_reader_next_batch(reader, events)); total += count)
        look_up_timer(reader, events[0].timer_and_flags);
    REQUIRE(total <= (size_t)CHUNKS * RING_CHUNK_EVENTS);

    uint64_t ticks;
    bool resume;
    for (size_t count = 0; ring_reader_next_request(reader, &ticks, &resume); count++)
        REQUIRE(count < RING_REQUESTS);
    ring_reader_take_drops(reader);
    ring_reader_was_dismissed(reader);
}

static bool attach(struct ring_reader *reader, struct ring_header *ring, unsigned slot)
{
    static const struct ring_contact contact;
    return ring_reader_open_memory(reader, ring, ring_bytes(CHUNKS)) == RING_ACCEPTED &&
           (ring_reader_accept(reader, slot, &contact) || ring_reader_join(reader, &contact));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct ring_header *ring = fresh_ring();
    struct ring_reader reader = {.fd = -1};
    for (struct cursor input = cursor_over(data, size); cursor_left(&input);) {
        unsigned step = cursor_u8(&input) % STEP_KINDS;
        if (step < COUNT_OF(parts)) {
            scribble(ring, step, &input);
        } else if (reader.joined && step + 1 < STEP_KINDS) {
            read_round(&reader);
            look_up_timer(&reader, step - COUNT_OF(parts));
        } else {
            ring_reader_close(&reader);
            attach(&reader, ring, cursor_u8(&input));
        }
    }
    ring_reader_close(&reader);
    return 0;
}
