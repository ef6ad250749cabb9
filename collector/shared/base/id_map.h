/* A map from 64-bit keys to ids. A zeroed map is empty and ready. */
#pragma once

#include "base/array.h"
#include "base/hash_index.h"

struct id_map_entry {
    uint64_t key;
    uint32_t id;
};

struct id_map {
    ARRAY(struct id_map_entry) entries; /* in no particular order */
    struct hash_index index;
};

/* NO_ID if the key is absent. */
uint32_t id_map_get(const struct id_map *map, uint64_t key);
void id_map_put(struct id_map *map, uint64_t key, uint32_t id);
void id_map_remove(struct id_map *map, uint64_t key);
void id_map_clear(struct id_map *map);
void id_map_free(struct id_map *map);

/* Starts fetching what a search for `key` will read. */
static inline void id_map_prefetch(const struct id_map *map, uint64_t key)
{
    hash_index_prefetch(&map->index, hash_pair(key, 0));
}

static inline uint64_t id_map_key(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}
