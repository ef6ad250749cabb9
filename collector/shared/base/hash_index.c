#include "base/hash_index.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/memory.h"

uint32_t hash_bytes(const void *bytes, size_t length)
{
    return (uint32_t)XXH3_64bits(bytes, length);
}

uint32_t hash_text(const char *text)
{
    return hash_bytes(text, strlen(text));
}

static void place(struct hash_index *index, struct hash_slot slot)
{
    assert(index->count <= index->mask); /* or the search for a free slot would not end */
    uint32_t position = slot.hash & index->mask;
    while (index->slots[position].id_plus_one)
        position = (position + 1) & index->mask;
    index->slots[position] = slot;
}

static void grow(struct hash_index *index)
{
    struct hash_index old = *index;
    uint32_t mask = old.slots ? old.mask * 2 + 1 : 15;
    index->slots = memory_zeroed((size_t)mask + 1, sizeof *index->slots);
    index->mask = mask;
    for (size_t i = 0; old.slots && i <= old.mask; i++)
        if (old.slots[i].id_plus_one)
            place(index, old.slots[i]);
    free(old.slots);
}

void hash_index_add(struct hash_index *index, uint32_t hash, uint32_t id)
{
    if (!index->slots || index->count >= index->mask / 3 * 2)
        grow(index);
    place(index, (struct hash_slot){hash, id + 1});
    index->count++;
}

void hash_index_remove(struct hash_index *index, uint32_t hash, uint32_t id)
{
    struct hash_probe probe = hash_probe_for(hash);
    uint32_t found = NO_ID;
    while (found != id)
        if (!hash_index_next(index, &probe, &found))
            return;
    index->slots[(probe.position - 1) & index->mask].id_plus_one = 0;
    index->count--;
    /* The slots after the hole may have been pushed past it. */
    for (uint32_t at = probe.position & index->mask; index->slots[at].id_plus_one;
         at = (at + 1) & index->mask) {
        struct hash_slot slot = index->slots[at];
        index->slots[at].id_plus_one = 0;
        place(index, slot);
    }
}

void hash_index_clear(struct hash_index *index)
{
    if (index->count)
        memset(index->slots, 0, ((size_t)index->mask + 1) * sizeof *index->slots);
    index->count = 0;
}

void hash_index_free(struct hash_index *index)
{
    free(index->slots);
    *index = (struct hash_index){0};
}
