/* A hash table of ids. The keys stay in the caller's own array, and the caller compares them:
 *
 *     uint32_t id;
 *     for (struct hash_probe probe = hash_probe_for(hash); hash_index_next(&index, &probe, &id);)
 *         if (same(&items[id], key))
 *             return id;
 *     hash_index_add(&index, hash, new_id);
 *
 * A zeroed index is empty and ready. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NO_ID UINT32_MAX

struct hash_slot {
    uint32_t hash;
    uint32_t id_plus_one;
};

struct hash_index {
    struct hash_slot *slots;
    uint32_t mask;
    uint32_t count;
};

struct hash_probe {
    uint32_t hash;
    uint32_t position;
};

uint32_t hash_bytes(const void *bytes, size_t length);
uint32_t hash_text(const char *text);

static inline uint32_t hash_pair(uint64_t first, uint64_t second)
{
    uint64_t mixed = first * 0x9e3779b97f4a7c15U + second;
    return (uint32_t)(((mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9U) >> 32);
}

static inline struct hash_probe hash_probe_for(uint32_t hash)
{
    return (struct hash_probe){hash, hash};
}

/* Gives the next id that was added with the probe's hash. */
static inline bool hash_index_next(const struct hash_index *index, struct hash_probe *probe,
                                   uint32_t *id)
{
    while (index->slots) {
        struct hash_slot slot = index->slots[probe->position++ & index->mask];
        if (!slot.id_plus_one)
            break;
        if (slot.hash == probe->hash) {
            *id = slot.id_plus_one - 1;
            return true;
        }
    }
    return false;
}

/* Starts fetching what a probe for `hash` will read. */
static inline void hash_index_prefetch(const struct hash_index *index, uint32_t hash)
{
    if (index->slots)
        __builtin_prefetch(&index->slots[hash & index->mask]);
}

void hash_index_add(struct hash_index *index, uint32_t hash, uint32_t id);
void hash_index_remove(struct hash_index *index, uint32_t hash, uint32_t id);
/* Empties the index and keeps its memory. */
void hash_index_clear(struct hash_index *index);
void hash_index_free(struct hash_index *index);
