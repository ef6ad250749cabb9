#include "experiment/block.h"

#define XXH_INLINE_ALL
#include <xxhash.h>
#include <zstd.h>

#include "base/cursor.h"
#include "base/quantity.h"
#include "experiment/records.h"

enum { CHECKED_HEADER_BYTES = BLOCK_HEADER_BYTES - 4, SMALL_PAYLOAD_BYTES = 32 << 10 };

static uint32_t checksum(const void *bytes, size_t length)
{
    return XXH32(bytes, length, 0);
}

static bool within_limits(const struct block_header *header)
{
    return header->version && header->stored_bytes <= BLOCK_MAX_BYTES &&
           header->raw_bytes <= BLOCK_MAX_BYTES &&
           header->raw_bytes <= (header->stored_bytes + BLOCK_HEADER_BYTES) * BLOCK_MAX_RATIO &&
           header->first_ns >= 0 && header->first_ns <= header->last_ns &&
           header->last_ns <= QUANTITY_MAX_NS && header->samples_before <= BLOCK_MAX_COUNT &&
           header->samples <= BLOCK_MAX_COUNT;
}

bool block_header_decode(const void *bytes, struct block_header *header)
{
    if (memcmp(bytes, BLOCK_MAGIC, BLOCK_MAGIC_BYTES) != 0)
        return false;
    struct cursor cursor = cursor_over(bytes, BLOCK_HEADER_BYTES);
    cursor_bytes(&cursor, BLOCK_MAGIC_BYTES);
    header->version = cursor_u8(&cursor);
    header->kind = cursor_u8(&cursor);
    header->flags = cursor_u16(&cursor);
    header->stored_bytes = cursor_u32(&cursor);
    header->raw_bytes = cursor_u32(&cursor);
    header->segment = cursor_u32(&cursor);
    header->number = cursor_u32(&cursor);
    header->first_ns = (int64_t)cursor_u64(&cursor);
    header->last_ns = (int64_t)cursor_u64(&cursor);
    header->samples_before = cursor_u64(&cursor);
    header->samples = cursor_u64(&cursor);
    header->checksum = cursor_u32(&cursor);
    return cursor_u32(&cursor) == checksum(bytes, CHECKED_HEADER_BYTES) &&
           (header->version > EXPERIMENT_VERSION || within_limits(header));
}

static char *put(char *at, uint64_t value, size_t width)
{
    value = htole64(value);
    return mempcpy(at, &value, width);
}

static void encode_header(const struct block_header *header, char *bytes)
{
    char *at = mempcpy(bytes, BLOCK_MAGIC, BLOCK_MAGIC_BYTES);
    at = put(at, header->version, 1);
    at = put(at, header->kind, 1);
    at = put(at, header->flags, 2);
    at = put(at, header->stored_bytes, 4);
    at = put(at, header->raw_bytes, 4);
    at = put(at, header->segment, 4);
    at = put(at, header->number, 4);
    at = put(at, (uint64_t)header->first_ns, 8);
    at = put(at, (uint64_t)header->last_ns, 8);
    at = put(at, header->samples_before, 8);
    at = put(at, header->samples, 8);
    at = put(at, header->checksum, 4);
    put(at, checksum(bytes, CHECKED_HEADER_BYTES), 4);
}

void block_codec_free(struct block_codec *codec)
{
    ZSTD_freeCCtx(codec->packer);
    ZSTD_freeDCtx(codec->unpacker);
    *codec = (struct block_codec){0};
}

/* Adds one zstd frame to `out`, and returns zstd's status. */
static size_t compress(ZSTD_CCtx *packer, const struct buffer *raw, size_t split,
                       struct buffer *out)
{
    array_reserve(out,
                  out->count + ZSTD_compressBound(split) + ZSTD_compressBound(raw->count - split));
    ZSTD_outBuffer packed = {out->items, out->capacity, out->count};
    ZSTD_CCtx_reset(packer, ZSTD_reset_session_only);
    ZSTD_CCtx_setPledgedSrcSize(packer, raw->count);
    /* Large payloads mean a flood of switches or timer events, when speed matters most. */
    ZSTD_CCtx_setParameter(packer, ZSTD_c_compressionLevel,
                           raw->count > SMALL_PAYLOAD_BYTES ? 1 : 3);
    size_t status =
        ZSTD_compressStream2(packer, &packed, &(ZSTD_inBuffer){raw->items, split, 0}, ZSTD_e_flush);
    if (!status)
        status = ZSTD_compressStream2(packer, &packed,
                                      &(ZSTD_inBuffer){raw->items, raw->count, split}, ZSTD_e_end);
    out->count = packed.pos;
    return status;
}

bool block_pack(struct block_codec *codec, struct block_header header, const struct buffer *raw,
                size_t split, struct buffer *out, struct error *error)
{
    if (!codec->packer && !(codec->packer = ZSTD_createCCtx()))
        return error_set(error, "cannot compress a block: out of memory");
    array_resize(out, BLOCK_HEADER_BYTES);
    size_t status = compress(codec->packer, raw, split, out);
    if (status)
        return error_set(error, "cannot compress a block: %s", ZSTD_getErrorName(status));
    if (out->count <= raw->count / BLOCK_MAX_RATIO)
        array_resize(out, raw->count / BLOCK_MAX_RATIO + 1);

    header.version = EXPERIMENT_VERSION;
    header.raw_bytes = (uint32_t)raw->count;
    header.stored_bytes = (uint32_t)(out->count - BLOCK_HEADER_BYTES);
    header.checksum = checksum(out->items + BLOCK_HEADER_BYTES, header.stored_bytes);
    encode_header(&header, out->items);
    return true;
}

bool block_unpack(struct block_codec *codec, const struct block_header *header, const void *stored,
                  struct buffer *raw)
{
    if (checksum(stored, header->stored_bytes) != header->checksum)
        return false;
    if (!codec->unpacker && !(codec->unpacker = ZSTD_createDCtx()))
        return false;
    size_t packed = ZSTD_findFrameCompressedSize(stored, header->stored_bytes);
    array_reserve(raw, (size_t)header->raw_bytes + 1);
    raw->count = header->raw_bytes;
    return !ZSTD_isError(packed) && ZSTD_decompressDCtx(codec->unpacker, raw->items, raw->count,
                                                        stored, packed) == raw->count;
}
