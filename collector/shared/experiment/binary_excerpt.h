/* An excerpt is what naming needs of a large ELF file, compressed: its headers, symbols, unwind
 * tables and debug information, and the code of the functions that were sampled. Code can be added
 * to it while a recording goes on. It unpacks to the file, with zeros for all that was left out.
 * hotspan-experiment(5) specifies the bytes. Failures leave the cause in errno. */
#pragma once

#include "base/cursor.h"

#define EXCERPT_SUFFIX ".zst"

struct excerpt_sink {
    bool (*write)(void *context, const void *bytes, size_t length);
    void *context;
};

/* NULL unless `fd` is a 64-bit ELF file with sections. It must stay open. */
struct binary_excerpt *binary_excerpt_create(int fd, int64_t size_bytes, struct excerpt_sink sink);
void binary_excerpt_destroy(struct binary_excerpt *excerpt);

/* Call this first, and once. */
bool binary_excerpt_add_tables(struct binary_excerpt *excerpt, bool with_all_code);
/* Adds the function that holds one of the file's own virtual addresses. */
bool binary_excerpt_add_function(struct binary_excerpt *excerpt, uint64_t address);
bool binary_excerpt_flush(struct binary_excerpt *excerpt);

/* Returns the file as a mapping for munmap, or NULL. A last frame that is cut short is left out. */
void *binary_excerpt_unpack(struct cursor packed, size_t *size_bytes);
