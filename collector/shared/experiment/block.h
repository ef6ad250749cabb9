/* A block: a fixed header and a checksummed, compressed payload. It is the same on disk, pipe and
 * socket, and its header says enough to skip it, or to tell what was lost before it. */
#pragma once

#include "base/buffer.h"

#define BLOCK_MAGIC "\xf0HSB"
/* Of samples, calls or anything else that is counted. */
#define BLOCK_MAX_COUNT (UINT64_C(1) << 48)

enum {
    BLOCK_MAGIC_BYTES = 4,
    BLOCK_HEADER_BYTES = 64,
    BLOCK_MAX_BYTES = 16 << 20, /* of a payload, packed or not */
    /* A payload unpacks to at most this many times the block's size, so that a tiny file cannot
     * claim gigabytes. The writer pads the rare block that packs better. */
    BLOCK_MAX_RATIO = 32,
};

enum block_kind { BLOCK_RECORDS = 1 };

enum block_flag {
    BLOCK_HAS_STREAM_HEADER = 1 << 0,
    BLOCK_ENDS_STREAM = 1 << 1,
    BLOCK_CUT_SHORT = 1 << 2, /* with BLOCK_ENDS_STREAM */
};

struct block_header {
    uint8_t version;
    uint8_t kind;
    uint16_t flags;
    uint32_t stored_bytes;
    uint32_t raw_bytes;
    uint32_t segment;
    uint32_t number; /* within the segment, from 0 */
    int64_t first_ns, last_ns;
    uint64_t samples_before; /* in the whole stream */
    uint64_t samples;
    uint32_t checksum; /* of the stored payload */
};

/* False unless the BLOCK_HEADER_BYTES at `bytes` are an intact header. If its version is newer
 * than ours, nothing else in it has been checked or may be used. */
bool block_header_decode(const void *bytes, struct block_header *header);

/* Holds zstd's working memory between blocks. A zeroed codec is ready. */
struct block_codec {
    void *packer;
    void *unpacker;
};

void block_codec_free(struct block_codec *codec);

/* Sets `out` to the whole block, filling in the header's version, sizes and checksum.
 * The bytes of `raw` before `split` and after it are packed with code tables of their own. */
bool block_pack(struct block_codec *codec, struct block_header header, const struct buffer *raw,
                size_t split, struct buffer *out, struct error *error);
/* Sets `raw` to the payload. False if the `stored_bytes` at `stored` are damaged. */
bool block_unpack(struct block_codec *codec, const struct block_header *header, const void *stored,
                  struct buffer *raw);
