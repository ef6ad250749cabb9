#include "unit/testing.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "timer_ring/rendezvous.h"
#include "timer_ring/ring_reader.h"
#include "timer_ring/ring_writer.h"

enum { CHUNKS = 16, CAPACITY = CHUNKS * RING_CHUNK_EVENTS, THREADS = 4, EVENTS_EACH = 100000 };

static struct ring_writer writer;
static const struct ring_contact NO_CONTACT;

static int open_writer(void **state)
{
    (void)state;
    return !ring_writer_open(&writer, RING_CLOCK_MONOTONIC, CHUNKS);
}

static int close_writer(void **state)
{
    (void)state;
    ring_writer_close(&writer);
    return 0;
}

static struct ring_reader joined_reader(void)
{
    struct ring_reader reader;
    assert_int_equal(ring_reader_open(&reader, writer.fd), RING_ACCEPTED);
    assert_true(ring_reader_join(&reader, &NO_CONTACT));
    return reader;
}

static void put_numbers(struct ring_cursor *cursor, int32_t tid, int64_t first, int64_t count)
{
    for (int64_t value = first; value < first + count; value++) {
        if (cursor->room || ring_writer_advance(&writer, cursor))
            ring_cursor_put(cursor, (struct ring_event){.value = value, .tid = tid});
        else
            ring_writer_count_drop(&writer);
    }
}

static void expect_numbers(struct ring_reader *reader, int64_t first, int64_t count)
{
    struct ring_event events[RING_CHUNK_EVENTS];
    int64_t next = first;
    ring_reader_begin_round(reader);
    for (size_t length; (length = ring_reader_next_batch(reader, events));)
        for (size_t i = 0; i < length; i++)
            assert_int_equal(events[i].value, next++);
    assert_int_equal(next - first, count);
}

static uint32_t active_readers(void)
{
    return writer.header->readers & RING_ACTIVE;
}

TEST(a_full_ring_counts_what_it_drops_and_recovers)
{
    struct ring_reader reader = joined_reader();
    struct ring_cursor cursor = {0};
    put_numbers(&cursor, 1, 0, CAPACITY + 77);
    expect_numbers(&reader, 0, CAPACITY);
    assert_int_equal(ring_reader_take_drops(&reader), 77);
    put_numbers(&cursor, 1, 9000, 300);
    expect_numbers(&reader, 9000, 300);
    assert_int_equal(ring_reader_take_drops(&reader), 0);
    ring_reader_close(&reader);
}

TEST(a_ring_that_is_drained_often_stays_small)
{
    struct ring_reader reader = joined_reader();
    struct ring_cursor cursor = {0};
    for (int64_t first = 0; first < 100000; first += 200) {
        put_numbers(&cursor, 1, first, 200);
        expect_numbers(&reader, first, 200);
    }
    assert_int_equal(writer.header->chunks_touched, 2);
    ring_reader_close(&reader);
}

TEST(each_reader_gets_all_events_since_it_joined)
{
    struct ring_cursor cursor = {0};
    struct ring_reader early = joined_reader();
    put_numbers(&cursor, 1, 0, 1000);
    struct ring_reader late = joined_reader();
    put_numbers(&cursor, 1, 1000, 1000);
    expect_numbers(&late, 1000, 1000);
    put_numbers(&cursor, 1, 2000, 1000);
    expect_numbers(&early, 0, 3000);
    expect_numbers(&late, 2000, 1000);
    ring_reader_close(&early);
    assert_int_equal(active_readers(), 2);
    ring_reader_close(&late);
    assert_int_equal(active_readers(), 0);
}

TEST(a_fifth_reader_is_refused_until_one_leaves)
{
    struct ring_reader readers[RING_READERS], extra;
    for (int i = 0; i < RING_READERS; i++)
        readers[i] = joined_reader();
    assert_int_equal(ring_reader_open(&extra, writer.fd), RING_ACCEPTED);
    assert_false(ring_reader_join(&extra, &NO_CONTACT));
    ring_reader_close(&readers[2]);
    assert_true(ring_reader_join(&extra, &NO_CONTACT));
    readers[2] = extra;
    for (int i = 0; i < RING_READERS; i++)
        ring_reader_close(&readers[i]);
}

TEST(a_reader_that_died_is_dismissed_and_a_living_one_is_not)
{
    struct ring_reader dead = joined_reader(), living = joined_reader();
    dead.joined = false; /* so that it leaves without a word */
    ring_reader_close(&dead);
    assert_int_equal(active_readers(), 3);
    writer.next_check_ns = 1;
    put_numbers(&(struct ring_cursor){0}, 1, 0, 1);
    assert_int_equal(active_readers(), 2);
    ring_reader_close(&living);
}

TEST(an_offered_ring_outlives_its_writer)
{
    struct ring_contact contact = rendezvous_contact_of(0, getpid(), 0);
    strncpy(contact.token, "secret", sizeof contact.token);
    int listener = rendezvous_listen(&contact);
    ring_writer_offer(&writer, &contact);
    ring_writer_offer(&writer, &contact);
    assert_int_equal(active_readers(), 1);
    put_numbers(&(struct ring_cursor){0}, 1, 5, 3);
    ring_writer_close(&writer);

    struct ucred sender;
    struct rendezvous_offer offer;
    struct ring_reader reader;
    int connection = rendezvous_accept(listener, &sender);
    int fd = rendezvous_receive(connection, &offer);
    assert_int_equal(sender.pid, getpid());
    assert_string_equal(offer.token, "secret");
    assert_int_equal(ring_reader_open(&reader, fd), RING_ACCEPTED);
    close(fd);
    assert_true(ring_reader_accept(&reader, offer.slot, &NO_CONTACT));
    assert_false(ring_reader_has_writer(&reader));
    expect_numbers(&reader, 5, 3);
    ring_reader_close(&reader);
    close(connection);
    close(listener);
}

TEST(the_newest_requests_survive_an_overflow)
{
    struct ring_reader reader = joined_reader();
    for (uint64_t ticks = 1; ticks <= 3 * RING_REQUESTS; ticks++)
        ring_writer_request(&writer, ticks, ticks % 2);
    uint64_t ticks, last = 0;
    for (bool resume; ring_reader_next_request(&reader, &ticks, &resume); last = ticks)
        assert_true(ticks > last && resume == ticks % 2);
    assert_int_equal(last, 3 * RING_REQUESTS);
    ring_reader_close(&reader);
}

static atomic_int threads_done;

static void *produce(void *tid)
{
    put_numbers(&(struct ring_cursor){0}, *(int32_t *)tid, 1, EVENTS_EACH);
    threads_done++;
    return NULL;
}

/* The reader shares the writers' mapping, so that ThreadSanitizer sees both sides. */
TEST(racing_threads_keep_their_order_and_every_event_is_accounted_for)
{
    struct ring_reader reader;
    assert_int_equal(ring_reader_open_memory(&reader, writer.header, ring_bytes(CHUNKS)), 0);
    assert_true(ring_reader_join(&reader, &NO_CONTACT));
    writer.next_check_ns = INT64_MAX; /* such a reader holds no lock */
    pthread_t threads[THREADS];
    int32_t tids[THREADS] = {0, 1, 2, 3};
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, produce, &tids[i]), 0);

    struct ring_event events[RING_CHUNK_EVENTS];
    int64_t last[THREADS] = {0};
    uint64_t kept = 0;
    for (bool final = false; !final;) {
        final = threads_done == THREADS;
        ring_reader_begin_round(&reader);
        for (size_t length; (length = ring_reader_next_batch(&reader, events)); kept += length) {
            for (size_t i = 0; i < length; i++) {
                assert_true(events[i].value > last[events[i].tid]);
                last[events[i].tid] = events[i].value;
            }
        }
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(kept + ring_reader_take_drops(&reader), THREADS * EVENTS_EACH);
    ring_reader_close(&reader);
}

static enum ring_refusal refusal_of_copy(int fd, size_t bytes, int seals)
{
    assert_int_equal(write(fd, writer.header, bytes), bytes);
    if (seals)
        assert_int_equal(fcntl(fd, F_ADD_SEALS, seals), 0);
    struct ring_reader reader;
    enum ring_refusal refusal = ring_reader_open(&reader, fd);
    ring_reader_close(&reader);
    close(fd);
    return refusal;
}

static int memfd_named(const char *name)
{
    return memfd_create(name, MFD_ALLOW_SEALING);
}

TEST(only_a_sealed_memfd_of_a_known_layout_is_read)
{
    size_t whole = ring_bytes(CHUNKS);
    assert_int_equal(refusal_of_copy(memfd_named(RING_FILE_NAME), whole, F_SEAL_SHRINK),
                     RING_ACCEPTED);
    assert_int_equal(refusal_of_copy(memfd_named(RING_FILE_NAME), whole, 0), RING_NOT_A_RING);
    assert_int_equal(refusal_of_copy(memfd_named("other"), whole, F_SEAL_SHRINK), RING_NOT_A_RING);
    assert_int_equal(refusal_of_copy(open("/dev/null", O_RDWR), whole, 0), RING_NOT_A_RING);
    const size_t cuts[] = {0, 4, 4096, whole - 1};
    for (size_t i = 0; i < COUNT_OF(cuts); i++)
        assert_int_equal(refusal_of_copy(memfd_named(RING_FILE_NAME), cuts[i], F_SEAL_SHRINK),
                         RING_NOT_A_RING);
    writer.header->version++;
    assert_int_equal(refusal_of_copy(memfd_named(RING_FILE_NAME), 4096, F_SEAL_SHRINK),
                     RING_TOO_NEW);
}

TEST(a_scribbled_ring_gives_bounded_batches_and_names)
{
    struct ring_reader reader = joined_reader();
    struct ring_header *header = writer.header;
    struct ring_event events[RING_CHUNK_EVENTS];
    uint64_t seed = 1;
    for (int round = 0; round < 3000; round++) {
        uint32_t limit = round % 2 ? 2 * RING_CHUNK_EVENTS : UINT32_MAX;
        header->next_sequence = random_below(&seed, limit);
        header->timer_count = random_below(&seed, limit);
        header->chunks_touched = random_below(&seed, limit);
        header->chunk_states[random_below(&seed, CHUNKS)] = random_below(&seed, limit);
        header->chunks[random_below(&seed, CHUNKS)].count = random_below(&seed, limit);
        header->timers[1] =
            (struct ring_timer){random_below(&seed, limit), (uint16_t)random_below(&seed, 2000)};
        size_t total = 0;
        ring_reader_begin_round(&reader);
        for (size_t length; (length = ring_reader_next_batch(&reader, events));)
            total += length;
        assert_true(total <= CAPACITY);

        struct timer_record timer;
        char name[RING_MAX_NAME_BYTES + 1];
        struct ring_timer entry = header->timers[1];
        assert_int_equal(ring_reader_timer(&reader, 1, &timer, name),
                         header->timer_count > 1 && entry.name_bytes <= RING_MAX_NAME_BYTES &&
                             (uint64_t)entry.name_offset + entry.name_bytes <= RING_TEXT_BYTES);
    }
    ring_reader_close(&reader);
}

#define RING_TEST(name) cmocka_unit_test_setup_teardown(name, open_writer, close_writer)

int main(void)
{
    const struct CMUnitTest tests[] = {
        RING_TEST(a_full_ring_counts_what_it_drops_and_recovers),
        RING_TEST(a_ring_that_is_drained_often_stays_small),
        RING_TEST(each_reader_gets_all_events_since_it_joined),
        RING_TEST(a_fifth_reader_is_refused_until_one_leaves),
        RING_TEST(a_reader_that_died_is_dismissed_and_a_living_one_is_not),
        RING_TEST(an_offered_ring_outlives_its_writer),
        RING_TEST(the_newest_requests_survive_an_overflow),
        RING_TEST(racing_threads_keep_their_order_and_every_event_is_accounted_for),
        RING_TEST(only_a_sealed_memfd_of_a_known_layout_is_read),
        RING_TEST(a_scribbled_ring_gives_bounded_batches_and_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
