/* Interned strings: equal text gets one id and one address, which stay valid until the pool is
 * freed. Ids count from 0. A zeroed pool is empty and ready. */
#pragma once

#include "base/array.h"
#include "base/hash_index.h"

struct string_pool {
    ARRAY(char *) strings; /* by id */
    struct hash_index index;
};

uint32_t string_pool_add(struct string_pool *pool, const char *text);
/* NO_ID if the text is absent. */
uint32_t string_pool_find(const struct string_pool *pool, const char *text);
/* Adds the text and returns the pool's copy. */
const char *string_pool_keep(struct string_pool *pool, const char *text);
void string_pool_free(struct string_pool *pool);
