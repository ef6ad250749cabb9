#include "base/array.h"

#include <string.h>

void *array_grow(void *items, size_t *capacity, size_t wanted, size_t item_bytes)
{
    size_t roomy = MAX(wanted, *capacity + *capacity / 2 + 8);
    items = memory_resize(items, roomy, item_bytes);
    *capacity = roomy;
    return items;
}

void *array_set_count(void *items, size_t *count, size_t *capacity, size_t wanted,
                      size_t item_bytes)
{
    if (wanted > *capacity)
        items = array_grow(items, capacity, wanted, item_bytes);
    if (wanted > *count)
        memset((char *)items + *count * item_bytes, 0, (wanted - *count) * item_bytes);
    *count = wanted;
    return items;
}
