#include "profile/segment_stacks.h"

#include "profile/tables.h"

enum { PREFETCH_DISTANCE = 16, LEVELS = 64 };

/* Returns the profile's locations for the block's stacks. */
static const uint32_t *locate(struct segment *segment, const struct block_records *records)
{
    struct id_list *located = &segment->stack_locations;
    array_reserve(located, records->first_ids[TABLE_STACKS] + records->stacks.count);
    while (located->count < records->first_ids[TABLE_STACKS])
        array_push(located, NO_ID);
    array_each (stack, &records->stacks)
        array_push(
            located,
            (stack->copied ? located : &segment->ids[TABLE_LOCATIONS])->items[stack->location]);
    return located->items + records->first_ids[TABLE_STACKS];
}

/* The block's stacks, for the caller to free: first those whose parents are in earlier blocks, then
 * their children, and so on. */
static uint32_t *order_by_level(const struct block_records *records)
{
    size_t count = records->stacks.count;
    uint32_t first = records->first_ids[TABLE_STACKS];
    uint8_t *levels = memory_resize(NULL, count, sizeof *levels);
    uint32_t starts[LEVELS + 1] = {0};
    for (size_t i = 0; i < count; i++) {
        uint32_t parent = records->stacks.items[i].parent;
        levels[i] = parent < first ? 0 : (uint8_t)MIN(levels[parent - first] + 1, LEVELS - 1);
        starts[levels[i] + 1]++;
    }
    for (size_t level = 1; level < LEVELS; level++)
        starts[level] += starts[level - 1];
    uint32_t *order = memory_zeroed(count, sizeof *order);
    for (uint32_t i = 0; i < count; i++)
        order[starts[levels[i]]++] = i;
    free(levels);
    return order;
}

/* In a long recording nearly every stack is known from an earlier segment, and each lookup misses
 * the cache. Along a branch they would wait for one another; level by level they overlap. */
static void find_known(uint32_t *ids, const struct profile *profile,
                       const struct block_records *records, const uint32_t *locations)
{
    size_t count = records->stacks.count;
    const struct block_stack *stacks = records->stacks.items;
    uint32_t *order = order_by_level(records);
    for (size_t place = 0; place < count; place++) {
        uint32_t ahead = order[MIN(place + PREFETCH_DISTANCE, count - 1)];
        if (ids[stacks[ahead].parent] != NO_ID)
            tables_prefetch_stack(profile, ids[stacks[ahead].parent], locations[ahead]);
        uint32_t i = order[place];
        if (ids[stacks[i].parent] != NO_ID && locations[i] < LOCATION_LEFT_OUT)
            ids[records->first_ids[TABLE_STACKS] + i] =
                tables_find_stack(profile, ids[stacks[i].parent], locations[i]);
    }
    free(order);
}

void segment_stacks_add(struct segment *segment, struct profile *profile,
                        const struct block_records *records)
{
    const uint32_t *locations = locate(segment, records);
    struct id_list *ids = &segment->ids[TABLE_STACKS];
    for (size_t i = 0; i < records->stacks.count; i++)
        array_push(ids, NO_ID);
    find_known(ids->items, profile, records, locations);
    uint32_t *added = ids->items + records->first_ids[TABLE_STACKS];
    for (size_t i = 0; i < records->stacks.count; i++) {
        if (added[i] != NO_ID || locations[i] == NO_ID)
            continue;
        uint32_t parent = ids->items[records->stacks.items[i].parent];
        if (parent == NO_ID)
            parent = STACK_TRUNCATED;
        added[i] = locations[i] == LOCATION_LEFT_OUT ? parent
                                                     : tables_stack(profile, parent, locations[i]);
    }
}
