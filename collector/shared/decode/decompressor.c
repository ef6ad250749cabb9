#include "decode/decompressor.h"

#define ZLIB_CONST
#include <limits.h>
#include <zlib.h>
#include <zstd.h>

enum { GZIP_MAGIC = 0x8b1f, GZIP_WINDOW_BITS = 16 + MAX_WBITS };

struct decompressor {
    ZSTD_DStream *zstd; /* or else it is gzip */
    z_stream gzip;
    bool at_end; /* of a member or frame */
};

struct decompressor *decompressor_create(struct cursor start)
{
    uint32_t magic = cursor_u32(&start);
    if (magic != ZSTD_MAGICNUMBER && (uint16_t)magic != GZIP_MAGIC)
        return NULL;
    struct decompressor *decompressor = memory_zeroed(1, sizeof *decompressor);
    if (magic == ZSTD_MAGICNUMBER)
        decompressor->zstd = ZSTD_createDStream();
    else
        inflateInit2(&decompressor->gzip, GZIP_WINDOW_BITS);
    return decompressor;
}

void decompressor_destroy(struct decompressor *decompressor)
{
    if (!decompressor)
        return;
    ZSTD_freeDStream(decompressor->zstd);
    inflateEnd(&decompressor->gzip);
    free(decompressor);
}

/* These two return what is wrong with the data, or NULL. */
static const char *run_zstd(struct decompressor *decompressor, ZSTD_inBuffer *in,
                            ZSTD_outBuffer *out)
{
    size_t result = ZSTD_decompressStream(decompressor->zstd, out, in);
    decompressor->at_end = !result;
    return ZSTD_isError(result) ? ZSTD_getErrorName(result) : NULL;
}

static const char *run_gzip(struct decompressor *decompressor, ZSTD_inBuffer *in,
                            ZSTD_outBuffer *out)
{
    z_stream *gzip = &decompressor->gzip;
    if (decompressor->at_end)
        inflateReset(gzip);
    gzip->next_in = (const Bytef *)in->src + in->pos;
    gzip->avail_in = (uInt)MIN(in->size - in->pos, UINT_MAX);
    gzip->next_out = (Bytef *)out->dst + out->pos;
    gzip->avail_out = (uInt)MIN(out->size - out->pos, UINT_MAX);
    int result = inflate(gzip, Z_NO_FLUSH);
    in->pos = (size_t)(gzip->next_in - (const Bytef *)in->src);
    out->pos = (size_t)(gzip->next_out - (Bytef *)out->dst);
    decompressor->at_end = result == Z_STREAM_END;
    return result == Z_OK || result == Z_STREAM_END || result == Z_BUF_ERROR ? NULL
                                                                             : zError(result);
}

bool decompressor_run(struct decompressor *decompressor, struct cursor *packed, size_t most_bytes,
                      struct buffer *out, struct error *error)
{
    array_reserve(out, out->count + most_bytes);
    ZSTD_inBuffer from = {packed->next, cursor_left(packed)};
    ZSTD_outBuffer to = {out->items + out->count, most_bytes};
    const char *fault = NULL;
    for (bool more = from.size || !decompressor->at_end; more && !fault;
         more = from.pos < from.size && to.pos < to.size)
        fault = (decompressor->zstd ? run_zstd : run_gzip)(decompressor, &from, &to);
    cursor_slice(packed, from.pos);
    out->count += to.pos;
    return !fault || error_set(error, "its compressed data is damaged (%s)", fault);
}

bool decompressor_finish(const struct decompressor *decompressor, struct error *error)
{
    return decompressor->at_end || error_set(error, "its compressed data is cut short");
}
