/* Address ranges, each with an id, that may overlap or nest. Add them all, seal the map, then
 * search it. A zeroed map is empty and ready. */
#pragma once

#include "base/array.h"
#include "base/hash_index.h"

struct address_range {
    uint64_t start, end;
};

struct address_ranges {
    ARRAY_OF(struct address_range);
};

struct range_entry {
    uint64_t start, end;
    uint64_t reach; /* the highest end up to and including this entry */
    uint32_t id;
};

struct range_map {
    ARRAY_OF(struct range_entry);
};

/* An empty range is left out. */
void range_map_add(struct range_map *map, uint64_t start, uint64_t end, uint32_t id);
/* May be called again after more is added. */
void range_map_seal(struct range_map *map);
/* Of the ranges that hold `address`, the one that starts last, and of those the lowest id.
 * NULL if there is none. */
const struct range_entry *range_map_find(const struct range_map *map, uint64_t address);
