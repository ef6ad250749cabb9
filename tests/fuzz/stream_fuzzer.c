/* Blocks, in the form of spread.h, through the loader, a selection, the views and the exports. */
#include "experiment/block.h"
#include "fuzz/harness.h"
#include "fuzz/spread.h"
#include "fuzz/viewing.h"

static struct block_header take_header(struct cursor *fields)
{
    struct block_header header = {.kind = BLOCK_RECORDS};
    header.flags = (uint16_t)cursor_varint(fields);
    header.segment = (uint32_t)cursor_varint(fields);
    header.number = (uint32_t)cursor_varint(fields);
    header.first_ns = (int64_t)cursor_varint(fields);
    header.last_ns = (int64_t)cursor_varint(fields);
    header.samples_before = cursor_varint(fields);
    header.samples = cursor_varint(fields);
    return header;
}

static void add_block(struct buffer *stream, struct cursor spread)
{
    static struct block_codec codec;
    struct cursor fields = harness_take_until(&spread, SPREAD_SECTION);
    uint64_t damage = cursor_varint(&fields);
    struct buffer payload = {0}, block = {0};
    while (cursor_left(&spread)) {
        struct cursor section = harness_take_until(&spread, SPREAD_SECTION);
        buffer_add_byte(&payload, cursor_u8(&section));
        buffer_add_varint(&payload, cursor_left(&section));
        buffer_add(&payload, section.next, cursor_left(&section));
    }
    buffer_text(&payload);
    REQUIRE(block_pack(&codec, take_header(&fields), &payload, 0, &block, &(struct error){0}));
    size_t place = damage / 2 % block.count;
    if (damage % 2)
        block.items[place] ^= 1;
    buffer_add(stream, block.items, damage && damage % 2 == 0 ? place : block.count);
    buffer_free(&payload);
    buffer_free(&block);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor input = cursor_over(data, size);
    unsigned choices = cursor_u16(&input);
    struct buffer stream = {0};
    struct cursor banner = harness_take_until(&input, SPREAD_BLOCK);
    buffer_add(&stream, banner.next, cursor_left(&banner));
    while (cursor_left(&input))
        add_block(&stream, harness_take_until(&input, SPREAD_BLOCK));

    int fd = harness_file(stream.items, stream.count);
    struct profile *profile = profile_open_stream(fd, "input", NULL, NULL, &(struct error){0});
    if (profile)
        viewing_show_all(profile, choices);
    profile_close(profile);
    buffer_free(&stream);
    return 0;
}
