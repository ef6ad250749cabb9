#include "target/page_cache.h"

#include <string.h>
#include <sys/param.h>

void page_cache_free(struct page_cache *cache)
{
    hash_index_free(&cache->index);
}

/* Gives a second chance to pages that were used since the hand last passed. */
static uint32_t evict(struct page_cache *cache)
{
    for (;;) {
        uint32_t id = cache->hand++ % PAGE_CACHE_PAGES;
        struct page_cache_slot *slot = &cache->slots[id];
        if (slot->used_again) {
            slot->used_again = false;
            continue;
        }
        if (slot->serial)
            hash_index_remove(&cache->index, hash_pair(slot->serial, slot->offset), id);
        slot->serial = 0;
        return id;
    }
}

static uint32_t find_page(struct page_cache *cache, struct page_cache_source source,
                          uint64_t offset)
{
    uint32_t hash = hash_pair(source.serial, offset), id;
    for (struct hash_probe probe = hash_probe_for(hash);
         hash_index_next(&cache->index, &probe, &id);) {
        if (cache->slots[id].serial == source.serial && cache->slots[id].offset == offset) {
            cache->slots[id].used_again = true;
            return id;
        }
    }
    id = evict(cache);
    size_t length = source.load(source.context, offset, cache->pages[id]);
    if (!length)
        return NO_ID;
    cache->slots[id] = (struct page_cache_slot){offset, source.serial, (uint16_t)length};
    hash_index_add(&cache->index, hash, id);
    return id;
}

size_t page_cache_read(struct page_cache *cache, struct page_cache_source source, uint64_t offset,
                       void *out, size_t length)
{
    size_t done = 0;
    while (done < length) {
        size_t inside = (offset + done) % PAGE_CACHE_PAGE_BYTES;
        uint32_t id = find_page(cache, source, offset + done - inside);
        if (id == NO_ID || inside >= cache->slots[id].length)
            break;
        size_t part = MIN(length - done, cache->slots[id].length - inside);
        memcpy((char *)out + done, cache->pages[id] + inside, part);
        done += part;
    }
    return done;
}
