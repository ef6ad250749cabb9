/* The one binary search. */
#pragma once

#include <stddef.h>

/* The first `index` below `count` for which `condition` holds, or else `count`. The condition must
 * be false up to some index and true from there on:
 *
 *     size_t first = search_first(i, times.count, times.items[i] >= start_ns);
 */
#define search_first(index, count, condition)                           \
    ({                                                                  \
        size_t search_low = 0, search_high = (count);                   \
        while (search_low < search_high) {                              \
            size_t index = search_low + (search_high - search_low) / 2; \
            if (condition)                                              \
                search_high = index;                                    \
            else                                                        \
                search_low = index + 1;                                 \
        }                                                               \
        search_low;                                                     \
    })
