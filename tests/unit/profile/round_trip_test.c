/* Random stacks go through the writer and the loader, and must come back frame for frame. */
#include "unit/testing.h"

#include <sys/mman.h>

#include "base/clock.h"
#include "experiment/stream_writer.h"
#include "profile/profile.h"

enum { SAMPLES = 20000, DEEPEST = 12 };

static const char *const paths[] = {"/a", "/b"};

/* Few addresses and strong habits, so that chains repeat under other parents. */
static struct sample_record invent(uint64_t *seed, int64_t number, struct frame_record *frames)
{
    uint32_t depth = 1 + random_below(seed, DEEPEST);
    uint64_t address = random_below(seed, 40);
    for (uint32_t i = 0; i < depth; i++) {
        address = random_below(seed, 4) ? (address * 7 + 1) % 40
                                        : random_below(seed, 1 + (uint32_t)number);
        frames[i] = (struct frame_record){address % 2, address % 5 ? address : ~address};
    }
    return (struct sample_record){
        .time_ns = number * NS_PER_MS + random_below(seed, 9000),
        .thread = {7, 7 + (int32_t)random_below(seed, 3)},
        .cpu = (uint16_t)random_below(seed, 2),
        .samples = 1,
        .cpu_ns = 1001001,
        .stack = {frames, depth, random_below(seed, 9) ? ROOT_WHOLE : ROOT_TRUNCATED},
        .interrupted = random_below(seed, 2),
    };
}

static int write_stream(void)
{
    int fd = memfd_create("stream", 0);
    struct stream_header header = {.rank = RECORD_NO_RANK};
    struct stream_writer *writer =
        stream_writer_create(&header, stream_sink_on_descriptor(&fd), 7 * NS_PER_SECOND);
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        stream_writer_object(writer, &(struct object_record){OBJECT_NAMED, paths[i]});
    struct error error;
    uint64_t seed = 1;
    for (int64_t number = 0; number < SAMPLES; number++) {
        struct frame_record frames[DEEPEST];
        struct sample_record sample = invent(&seed, number, frames);
        stream_writer_sample(writer, &sample);
        assert_true(number % 200 || stream_writer_flush(writer, sample.time_ns, &error));
    }
    assert_true(stream_writer_finish(writer, 0, ENDING_COMPLETE, &error));
    stream_writer_destroy(writer);
    return fd;
}

TEST(samples_come_back_as_written)
{
    struct error error;
    struct profile *profile = profile_open_stream(write_stream(), "stream", NULL, NULL, &error);
    assert_true(profile->complete);
    assert_int_equal(profile->samples.count, SAMPLES);
    uint64_t seed = 1;
    for (int64_t number = 0; number < SAMPLES; number++) {
        struct frame_record frames[DEEPEST];
        struct sample_record sample = invent(&seed, number, frames);
        assert_in_range(profile->samples.time_ns[number] - sample.time_ns, 0,
                        sample.interrupted ? 511 : 0);
        assert_int_equal(profile->threads.items[profile->samples.thread[number]].id.tid,
                         sample.thread.tid);
        assert_int_equal(profile->samples.cpu[number], sample.cpu);
        uint32_t stack = profile->samples.stack[number];
        for (uint32_t i = 0; i < sample.stack.depth;
             i++, stack = profile->stacks.items[stack].parent) {
            const struct profile_location *location = profile_stack_location(profile, stack);
            assert_int_equal(location->address, frames[i].address);
            assert_string_equal(profile->objects.items[location->object].record.path,
                                paths[frames[i].object]);
        }
        assert_int_equal(stack, sample.stack.root);
    }
    profile_close(profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(samples_come_back_as_written)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
