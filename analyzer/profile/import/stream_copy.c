/* hotspan's own stream is kept byte for byte, so that nothing is lost that a later version could
 * read. Only its time zero is taken out. */
#include "experiment/block_decoder.h"
#include "profile/import/formats.h"

/* Moves the cursor to the first intact block header in it. */
static bool find_header(struct cursor *cursor, struct block_header *header)
{
    for (; cursor_left(cursor) >= BLOCK_HEADER_BYTES; cursor_u8(cursor))
        if (block_header_decode(cursor->next, header))
            return true;
    return false;
}

bool stream_copy_recognises(struct cursor start)
{
    struct block_header header;
    return find_header(&start, &header);
}

static bool read_zero(const struct block_header *header, const void *stored,
                      struct clock_anchor *zero)
{
    struct block_codec codec = {0};
    struct buffer payload = {0};
    struct block_records records = {0};
    bool found = header->kind == BLOCK_RECORDS && block_unpack(&codec, header, stored, &payload) &&
                 block_decode(header, payload.items, payload.count, &records) &&
                 records.has_stream_header;
    if (found)
        *zero = records.stream_header.zero;
    block_records_free(&records);
    buffer_free(&payload);
    block_codec_free(&codec);
    return found;
}

static bool copy(struct import_input *input, size_t bytes, const struct import_target *target,
                 struct error *error)
{
    struct cursor rest = input_peek(input, bytes);
    input_take(input, bytes);
    return target->sink.write(target->sink.context, rest.next, bytes, error);
}

/* Copies up to the first block that has the stream's header, and that block too. */
static bool copy_until_zero(struct import_input *input, const struct import_target *target,
                            struct clock_anchor *zero, struct error *error)
{
    for (bool found = false; !found;) {
        struct cursor start = input_peek(input, BLOCK_HEADER_BYTES);
        struct cursor at = start;
        struct block_header header;
        if (cursor_left(&start) < BLOCK_HEADER_BYTES)
            return input_check(input, error) &&
                   error_set(error,
                             "%s breaks off before any whole block that says what was recorded",
                             input->source->name);
        bool intact = find_header(&at, &header);
        if (intact && header.version > EXPERIMENT_VERSION)
            return error_set(error,
                             "%s is in format version %d, and hotspan %s reads up to version %d; "
                             "use a newer hotspan",
                             input->source->name, header.version, HOTSPAN_VERSION,
                             EXPERIMENT_VERSION);
        size_t length = (size_t)(at.next - start.next) + (intact ? BLOCK_HEADER_BYTES : 0);
        if (intact && header.flags & BLOCK_HAS_STREAM_HEADER) {
            at = input_peek(input, length + header.stored_bytes);
            cursor_bytes(&at, length);
            const void *stored = cursor_bytes(&at, header.stored_bytes);
            found = stored && read_zero(&header, stored, zero);
            length += found ? header.stored_bytes : 0;
        }
        if (!copy(input, length, target, error))
            return false;
    }
    return true;
}

bool stream_copy_import(struct import_input *input, const struct import_target *target,
                        struct error *error)
{
    struct clock_anchor zero;
    if (!copy_until_zero(input, target, &zero, error) ||
        (target->accept && !target->accept(target->context, &zero, error)))
        return false;
    for (struct cursor rest; rest = input_peek(input, 1), cursor_left(&rest);)
        if (!copy(input, cursor_left(&rest), target, error))
            return false;
    return input_check(input, error);
}
