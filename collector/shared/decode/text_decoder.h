/* Turns the bytes of an imported file into lines of UTF-8, piece by piece as they arrive. */
#pragma once

#include <iconv.h>

#include "base/buffer.h"
#include "base/error.h"

enum { TEXT_MAX_LINE_BYTES = 16 << 20 };

/* A zeroed decoder is ready. */
struct text_decoder {
    const struct text_encoding *encoding; /* NULL until the first bytes have come */
    iconv_t converter;
    struct buffer undecoded, line;
    bool after_return;
    uint64_t lines; /* how many it has put out */
};

/* Adds to `text` the lines that these bytes complete, each ended by "\n" and free of zero bytes.
 * `last` says that no more will come. On failure, the message begins with the line's number, and
 * `text` has the lines before it. */
bool text_decoder_add(struct text_decoder *decoder, const char *bytes, size_t length, bool last,
                      struct buffer *text, struct error *error);
void text_decoder_free(struct text_decoder *decoder);
