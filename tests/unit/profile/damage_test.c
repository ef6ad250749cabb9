/* A stream is cut or spoiled at every byte. What is read must be true, and the rest owned up to. */
#include "unit/testing.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "experiment/block.h"
#include "profile/profile.h"
#include "tools/synthesizer.h"

/* Block n holds 10 samples from 10n ms on, all in main;fn. Four blocks make a segment. */
enum { BLOCKS = 10, PER_BLOCK = 10, SAMPLES = BLOCKS * PER_BLOCK };

static struct buffer stream;

static int write_stream(__attribute__((unused)) void **state)
{
    int fd = memfd_create("stream", 0);
    struct synthesizer *synthesizer = synthesizer_create_on_descriptor(fd);
    synthesizer_add(synthesizer, "stream segment=40ms");
    for (int block = 0; block < BLOCKS; block++)
        synthesizer_add(synthesizer, "run %dms main;f%d\nflush", PER_BLOCK, block);
    struct error error;
    bool written = synthesizer_finish(synthesizer, &error) && lseek(fd, 0, SEEK_SET) == 0 &&
                   file_read_all(fd, SIZE_MAX, &stream);
    synthesizer_destroy(synthesizer);
    close(fd);
    return !written;
}

static int free_stream(__attribute__((unused)) void **state)
{
    buffer_free(&stream);
    return 0;
}

/* The stream with `removed` bytes at `at` replaced by `inserted`. */
static struct profile *open_spliced(size_t at, size_t removed, const char *inserted,
                                    size_t inserted_bytes)
{
    int fd = memfd_create("spliced", 0);
    assert_true(file_write_all(fd, stream.items, at) &&
                file_write_all(fd, inserted, inserted_bytes) &&
                file_write_all(fd, stream.items + at + removed, stream.count - at - removed));
    struct error error;
    struct profile *profile = profile_open_stream(fd, "spliced", NULL, NULL, &error);
    assert_non_null(profile);
    assert_int_equal(profile->total_samples, profile->samples.count);
    for (size_t i = 0; i < profile->samples.count; i++) {
        uint32_t stack = profile->samples.stack[i];
        char expected[24];
        snprintf(expected, sizeof expected, "f%d",
                 (int)(profile->samples.time_ns[i] / NS_PER_MS / PER_BLOCK));
        if (stack != STACK_TRUNCATED)
            assert_string_equal(
                profile->functions.items[profile_stack_leaf(profile, stack)->function].name,
                expected);
        assert_true(!i || profile->samples.time_ns[i] > profile->samples.time_ns[i - 1]);
    }
    return profile;
}

TEST(the_whole_stream_is_complete)
{
    struct profile *profile = open_spliced(0, 0, "", 0);
    assert_int_equal(profile->total_samples, SAMPLES);
    assert_true(profile->complete);
    assert_int_equal(profile->notes.count, 0);
    profile_close(profile);
}

TEST(a_cut_keeps_every_whole_block)
{
    uint64_t whole_samples = 0;
    struct block_header header;
    for (size_t start = 0; start < stream.count;
         start += BLOCK_HEADER_BYTES + header.stored_bytes) {
        assert_true(block_header_decode(stream.items + start, &header));
        for (size_t at = start; at < start + BLOCK_HEADER_BYTES + header.stored_bytes; at++) {
            struct profile *profile = open_spliced(at, stream.count - at, "", 0);
            assert_int_equal(profile->total_samples, whole_samples);
            assert_false(profile->complete);
            assert_non_null(strstr(profile->notes.items[0], "incomplete"));
            profile_close(profile);
        }
        whole_samples += header.samples;
    }
}

static void check_one_block_lost(struct profile *profile)
{
    int missing = SAMPLES - (int)profile->total_samples;
    assert_in_range(missing, 0, PER_BLOCK);
    assert_false(profile->complete);
    char expected[64];
    snprintf(expected, sizeof expected, ": %d samples are missing", missing);
    if (!strstr(profile->notes.items[0], expected))
        assert_true(!missing && strstr(profile->notes.items[0], "incomplete"));
    assert_string_equal(profile->sampler, "perf");
    profile_close(profile);
}

TEST(a_changed_byte_costs_one_block_and_is_reported)
{
    for (size_t at = 0; at < stream.count; at++)
        check_one_block_lost(open_spliced(at, 1, &(char){(char)(stream.items[at] ^ 0x10)}, 1));
}

TEST(a_missing_byte_costs_one_block_and_is_reported)
{
    for (size_t at = 0; at < stream.count; at++)
        check_one_block_lost(open_spliced(at, 1, "", 0));
}

TEST(a_stream_written_twice_counts_once)
{
    struct profile *profile = open_spliced(0, 0, stream.items, stream.count);
    assert_int_equal(profile->total_samples, SAMPLES);
    profile_close(profile);
}

TEST(a_block_cannot_claim_much_more_than_its_size)
{
    struct block_codec codec = {0};
    struct buffer zeros = {0};
    struct buffer block = {0};
    array_resize(&zeros, 1 << 20);
    struct error error;
    assert_true(block_pack(&codec, (struct block_header){.kind = BLOCK_RECORDS}, &zeros, 0, &block,
                           &error));
    assert_true(block.count * BLOCK_MAX_RATIO >= zeros.count);
    struct block_header header;
    assert_true(block_header_decode(block.items, &header));
    assert_true(block_unpack(&codec, &header, block.items + BLOCK_HEADER_BYTES, &zeros));
    buffer_free(&zeros);
    buffer_free(&block);
    block_codec_free(&codec);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_whole_stream_is_complete),
        cmocka_unit_test(a_cut_keeps_every_whole_block),
        cmocka_unit_test(a_changed_byte_costs_one_block_and_is_reported),
        cmocka_unit_test(a_missing_byte_costs_one_block_and_is_reported),
        cmocka_unit_test(a_stream_written_twice_counts_once),
        cmocka_unit_test(a_block_cannot_claim_much_more_than_its_size),
    };
    return cmocka_run_group_tests(tests, write_stream, free_stream);
}
