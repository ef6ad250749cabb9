/* spread_stream <STREAM: writes a sound stream in the form of spread.h, less the choices. */
#include <unistd.h>

#include "base/file.h"
#include "experiment/block.h"
#include "fuzz/harness.h"
#include "fuzz/spread.h"

static void add_block(struct buffer *out, const struct block_header *header, struct cursor payload)
{
    const uint64_t fields[] = {0,
                               header->flags,
                               header->segment,
                               header->number,
                               (uint64_t)header->first_ns,
                               (uint64_t)header->last_ns,
                               header->samples_before,
                               header->samples};
    buffer_add_text(out, SPREAD_BLOCK);
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        buffer_add_varint(out, fields[i]);
    while (cursor_left(&payload)) {
        buffer_add_text(out, SPREAD_SECTION);
        buffer_add_byte(out, cursor_u8(&payload));
        struct cursor section = cursor_slice(&payload, cursor_varint(&payload));
        buffer_add(out, section.next, cursor_left(&section));
    }
}

int main(void)
{
    struct buffer stream = {0}, payload = {0}, out = {0};
    struct block_codec codec = {0};
    REQUIRE(file_read_all(STDIN_FILENO, BLOCK_MAX_BYTES, &stream));
    for (struct cursor rest = cursor_over(stream.items, stream.count); cursor_left(&rest);) {
        struct block_header header;
        const uint8_t *bytes = cursor_bytes(&rest, BLOCK_HEADER_BYTES);
        REQUIRE(bytes && block_header_decode(bytes, &header));
        bytes = cursor_bytes(&rest, header.stored_bytes);
        REQUIRE(bytes && block_unpack(&codec, &header, bytes, &payload));
        add_block(&out, &header, cursor_over(payload.items, payload.count));
    }
    REQUIRE(file_write_all(STDOUT_FILENO, out.items, out.count));
    block_codec_free(&codec);
    buffer_free(&stream);
    buffer_free(&payload);
    buffer_free(&out);
    return 0;
}
