/* The pages of binaries that were lately read, in a fixed amount of memory. Binaries are read and
 * never mapped: a mapped file that someone truncates would kill the collector with SIGBUS. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/hash_index.h"

enum { PAGE_CACHE_PAGE_BYTES = 4096, PAGE_CACHE_PAGES = 512 };

struct page_cache_source {
    uint32_t serial; /* names the contents, and is not 0 */
    /* Reads one page, and returns its length: less than a page only at the end, 0 on failure. */
    size_t (*load)(void *context, uint64_t offset, void *page);
    void *context;
};

struct page_cache_slot {
    uint64_t offset;
    uint32_t serial;
    uint16_t length;
    bool used_again;
};

/* A zeroed cache is empty and ready. */
struct page_cache {
    struct hash_index index;
    uint32_t hand;
    struct page_cache_slot slots[PAGE_CACHE_PAGES];
    uint8_t pages[PAGE_CACHE_PAGES][PAGE_CACHE_PAGE_BYTES];
};

void page_cache_free(struct page_cache *cache);
/* Returns how many of the bytes could be read. */
size_t page_cache_read(struct page_cache *cache, struct page_cache_source source, uint64_t offset,
                       void *out, size_t length);
