#include "symbols/decompress.h"

#include <libdeflate.h>
#include <zstd.h>
#ifdef HAVE_LZMA
#include <lzma.h>
#endif

#include "base/buffer.h"

enum { ALWAYS_ALLOWED_BYTES = 1 << 20, MAX_RATIO = 200 };

static uint64_t size_limit(struct cursor packed)
{
    return MAX(ALWAYS_ALLOWED_BYTES, (uint64_t)cursor_left(&packed) * MAX_RATIO);
}

/* Not through memory.h: a section that does not fit is no reason to end the program. */
static void *allocate(struct cursor packed, uint64_t size_bytes)
{
    return size_bytes && size_bytes <= size_limit(packed) ? malloc(size_bytes) : NULL;
}

void *decompress_zlib(struct cursor packed, uint64_t size_bytes)
{
    void *bytes = allocate(packed, size_bytes);
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    bool whole = bytes && decompressor &&
                 libdeflate_zlib_decompress(decompressor, packed.next, cursor_left(&packed), bytes,
                                            size_bytes, NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(decompressor);
    if (whole)
        return bytes;
    free(bytes);
    return NULL;
}

void *decompress_zstd(struct cursor packed, uint64_t size_bytes)
{
    void *bytes = allocate(packed, size_bytes);
    if (bytes &&
        ZSTD_decompress(bytes, size_bytes, packed.next, cursor_left(&packed)) == size_bytes)
        return bytes;
    free(bytes);
    return NULL;
}

#ifdef HAVE_LZMA
void *decompress_xz(struct cursor packed, size_t *size_bytes)
{
    enum { DECODER_LIMIT_BYTES = 128 << 20, STEP_BYTES = 64 << 10 };
    lzma_stream stream = {.next_in = packed.next, .avail_in = cursor_left(&packed)};
    struct buffer out = {0};
    lzma_ret result = lzma_stream_decoder(&stream, DECODER_LIMIT_BYTES, 0);
    while (result == LZMA_OK && out.count <= size_limit(packed)) {
        array_reserve(&out, out.count + STEP_BYTES);
        stream.next_out = (uint8_t *)out.items + out.count;
        stream.avail_out = STEP_BYTES;
        result = lzma_code(&stream, LZMA_FINISH);
        out.count = stream.total_out;
    }
    lzma_end(&stream);
    if (result != LZMA_STREAM_END)
        buffer_free(&out);
    *size_bytes = out.count;
    return out.items;
}
#else
void *decompress_xz(struct cursor packed, size_t *size_bytes)
{
    (void)packed;
    *size_bytes = 0;
    return NULL;
}
#endif
