/* Unpacks gzip and zstd, piece by piece as the bytes arrive. Files joined with cat unpack whole. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/error.h"

struct decompressor;

/* NULL if these first bytes of a file are not those of a compressed one. */
struct decompressor *decompressor_create(struct cursor start);
void decompressor_destroy(struct decompressor *decompressor);

/* Takes bytes from `packed` and adds what they hold to `out`, until they are used up or it has
 * added `most_bytes`. Call it again while it adds anything. */
bool decompressor_run(struct decompressor *decompressor, struct cursor *packed, size_t most_bytes,
                      struct buffer *out, struct error *error);
/* At the end of the input: fails if that came too early. */
bool decompressor_finish(const struct decompressor *decompressor, struct error *error);
