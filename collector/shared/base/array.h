/* Growable arrays. A zeroed array is empty and ready; growing may move `items`.
 * The macros evaluate their array argument more than once. */
#pragma once

#include <stddef.h>
#include <stdlib.h>
#include <sys/param.h> /* MIN and MAX */

#include "base/memory.h"

/* The members, for a named array type: `struct names { ARRAY_OF(char *); };` */
#define ARRAY_OF(type)   \
    typeof(type) *items; \
    size_t count;        \
    size_t capacity

#define ARRAY(type)     \
    struct {            \
        ARRAY_OF(type); \
    }

/* Makes room for `wanted` items in all. */
#define array_reserve(array, wanted)                                                   \
    ((void)((size_t)(wanted) > (array)->capacity &&                                    \
            ((array)->items = array_grow((array)->items, &(array)->capacity, (wanted), \
                                         sizeof *(array)->items))))

/* Adds one item; the value must not read the array's own count. */
#define array_push(array, ...)                          \
    do {                                                \
        array_reserve(array, (array)->count + 1);       \
        (array)->items[(array)->count] = (__VA_ARGS__); \
        (array)->count++;                               \
    } while (0)

/* Sets the count; items that this adds are zeroed. */
#define array_resize(array, wanted)                                                               \
    ((void)((array)->items = array_set_count((array)->items, &(array)->count, &(array)->capacity, \
                                             (wanted), sizeof *(array)->items)))

#define array_last(array) (&(array)->items[(array)->count - 1])

#define array_each(item, array)                          \
    for (typeof(*(array)->items) *item = (array)->items; \
         (array)->count && item < (array)->items + (array)->count; item++)

#define array_sort(array, compare)                                                               \
    ((array)->count > 1 ? qsort((array)->items, (array)->count, sizeof *(array)->items, compare) \
                        : (void)0)

#define array_free(array) \
    ((void)(free((array)->items), (array)->items = NULL, (array)->count = (array)->capacity = 0))

/* -1, 0 or 1, for comparison functions. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

RETURNS_MEMORY void *array_grow(void *items, size_t *capacity, size_t wanted, size_t item_bytes);
void *array_set_count(void *items, size_t *count, size_t *capacity, size_t wanted,
                      size_t item_bytes);
