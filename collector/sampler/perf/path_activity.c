#include "sampler/perf/path_activity.h"

#include "base/clock.h"
#include "base/id_map.h"

enum { LEAST_COUNT = 4, SURPRISING_GAPS = 3, LEAST_GAP_TICKS = 2 };
enum { SLOTS_PER_HASH = 4, CODE_PAGE_BYTES = 4096 };
#define MEMORY_NS (2 * NS_PER_SECOND)

uint64_t path_extend(uint64_t hash, const struct frame_record *frame)
{
    return hash * 0x9e3779b97f4a7c15 +
           hash_pair(frame->address, id_map_key(frame->object, frame->line));
}

/* Which function a frame is in is not known here, so its page of code stands for that. */
static uint64_t path_into_function(uint64_t hash, const struct frame_record *frame)
{
    uint64_t function = frame->name ? frame->address : frame->address / CODE_PAGE_BYTES;
    return path_extend(hash, &(struct frame_record){frame->object, function});
}

static size_t first_slot(uint64_t hash)
{
    return (hash >> 8) % (PATH_SLOTS / SLOTS_PER_HASH) * SLOTS_PER_HASH;
}

/* Returns PATH_SLOTS if the path has none. */
static size_t find_slot(const struct path_activity *activity, uint64_t hash)
{
    for (size_t first = first_slot(hash), at = first; at < first + SLOTS_PER_HASH; at++)
        if (activity->paths[at].hash == hash)
            return at;
    return PATH_SLOTS;
}

static uint32_t worth(const struct seen_path *path, int64_t time_ns)
{
    return path->count >= LEAST_COUNT && time_ns - path->last_ns < MEMORY_NS ? path->count : 0;
}

/* A new path takes the slot of the one that tells the least, or has been unseen the longest. */
static struct seen_path *add_path(struct path_activity *activity, uint64_t hash, uint32_t tick,
                                  int64_t time_ns)
{
    struct seen_path *first = &activity->paths[first_slot(hash)], *least = first;
    for (struct seen_path *path = first + 1; path < first + SLOTS_PER_HASH; path++) {
        int order = COMPARE(worth(path, time_ns), worth(least, time_ns));
        if (order ? order < 0 : path->last_ns < least->last_ns)
            least = path;
    }
    *least = (struct seen_path){hash, time_ns, .first_tick = tick};
    return least;
}

void path_activity_note(struct path_activity *activity, const struct stack_record *stack,
                        uint32_t tick, int64_t time_ns)
{
    uint64_t calls = 0;
    for (uint32_t i = stack->depth; i-- > 0; calls = path_extend(calls, &stack->frames[i])) {
        uint64_t hash = path_into_function(calls, &stack->frames[i]);
        size_t slot = find_slot(activity, hash);
        struct seen_path *path =
            slot < PATH_SLOTS ? &activity->paths[slot] : add_path(activity, hash, tick, time_ns);
        path->last_ns = time_ns;
        path->last_tick = tick;
        path->count++;
    }
}

bool path_activity_rules_out(const struct path_activity *activity, const struct stack_record *stack,
                             uint32_t tick, int64_t time_ns)
{
    uint64_t calls = 0;
    for (uint32_t i = stack->depth; i-- > 0; calls = path_extend(calls, &stack->frames[i])) {
        size_t slot = find_slot(activity, path_into_function(calls, &stack->frames[i]));
        if (slot == PATH_SLOTS || activity->paths[slot].count < LEAST_COUNT)
            continue;
        const struct seen_path *path = &activity->paths[slot];
        uint64_t surprising_ticks =
            (uint64_t)(path->last_tick - path->first_tick) * SURPRISING_GAPS / (path->count - 1) +
            LEAST_GAP_TICKS;
        if ((time_ns > path->last_ns && tick - path->last_tick > surprising_ticks) ||
            (time_ns < path->first_ns && path->first_tick > surprising_ticks))
            return true;
    }
    return false;
}
