#include "symbols/range_map.h"

#include "base/search.h"

void range_map_add(struct range_map *map, uint64_t start, uint64_t end, uint32_t id)
{
    if (start < end)
        array_push(map, (struct range_entry){.start = start, .end = end, .id = id});
}

/* The search runs backwards, so among equal starts the lowest id comes last. */
static int compare_entries(const void *left, const void *right)
{
    const struct range_entry *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->id, a->id);
}

void range_map_seal(struct range_map *map)
{
    array_sort(map, compare_entries);
    uint64_t reach = 0;
    array_each (entry, map) {
        reach = MAX(reach, entry->end);
        entry->reach = reach;
    }
}

const struct range_entry *range_map_find(const struct range_map *map, uint64_t address)
{
    size_t low = search_first(i, map->count, map->items[i].start > address);
    for (; low > 0 && map->items[low - 1].reach > address; low--)
        if (map->items[low - 1].end > address)
            return &map->items[low - 1];
    return NULL;
}
