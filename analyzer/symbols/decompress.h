/* The compressed forms that debug information comes in. Each returns memory for the caller to
 * free, or NULL if the data is damaged or claims a size that real data does not reach. */
#pragma once

#include "base/cursor.h"

void *decompress_zlib(struct cursor packed, uint64_t size_bytes);
void *decompress_zstd(struct cursor packed, uint64_t size_bytes);
/* Also NULL in a build without liblzma. */
void *decompress_xz(struct cursor packed, size_t *size_bytes);
