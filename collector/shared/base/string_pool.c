#include "base/string_pool.h"

#include <string.h>

static uint32_t find(const struct string_pool *pool, const char *text, uint32_t hash)
{
    uint32_t id;
    for (struct hash_probe probe = hash_probe_for(hash);
         hash_index_next(&pool->index, &probe, &id);)
        if (strcmp(pool->strings.items[id], text) == 0)
            return id;
    return NO_ID;
}

uint32_t string_pool_add(struct string_pool *pool, const char *text)
{
    uint32_t hash = hash_text(text);
    uint32_t id = find(pool, text, hash);
    if (id == NO_ID) {
        id = (uint32_t)pool->strings.count;
        array_push(&pool->strings, memory_string(text));
        hash_index_add(&pool->index, hash, id);
    }
    return id;
}

uint32_t string_pool_find(const struct string_pool *pool, const char *text)
{
    return find(pool, text, hash_text(text));
}

const char *string_pool_keep(struct string_pool *pool, const char *text)
{
    uint32_t id = string_pool_add(pool, text);
    return pool->strings.items[id];
}

void string_pool_free(struct string_pool *pool)
{
    array_each (string, &pool->strings)
        free(*string);
    array_free(&pool->strings);
    hash_index_free(&pool->index);
}
