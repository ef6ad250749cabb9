#include "base/id_map.h"

#include <assert.h>

static uint32_t find(const struct id_map *map, uint64_t key)
{
    uint32_t at;
    for (struct hash_probe probe = hash_probe_for(hash_pair(key, 0));
         hash_index_next(&map->index, &probe, &at);)
        if (map->entries.items[at].key == key)
            return at;
    return NO_ID;
}

uint32_t id_map_get(const struct id_map *map, uint64_t key)
{
    uint32_t at = find(map, key);
    return at == NO_ID ? NO_ID : map->entries.items[at].id;
}

void id_map_put(struct id_map *map, uint64_t key, uint32_t id)
{
    uint32_t at = find(map, key);
    if (at != NO_ID) {
        map->entries.items[at].id = id;
        return;
    }
    hash_index_add(&map->index, hash_pair(key, 0), (uint32_t)map->entries.count);
    array_push(&map->entries, (struct id_map_entry){key, id});
}

void id_map_remove(struct id_map *map, uint64_t key)
{
    uint32_t at = find(map, key);
    if (at == NO_ID)
        return;
    assert(map->index.count == map->entries.count);
    hash_index_remove(&map->index, hash_pair(key, 0), at);
    uint32_t last = (uint32_t)--map->entries.count;
    if (at == last)
        return;
    map->entries.items[at] = map->entries.items[last];
    uint32_t moved_hash = hash_pair(map->entries.items[at].key, 0);
    hash_index_remove(&map->index, moved_hash, last);
    hash_index_add(&map->index, moved_hash, at);
}

void id_map_clear(struct id_map *map)
{
    map->entries.count = 0;
    hash_index_clear(&map->index);
}

void id_map_free(struct id_map *map)
{
    array_free(&map->entries);
    hash_index_free(&map->index);
}
