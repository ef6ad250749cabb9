#include "sampler/perf/path_activity.h"

#include "base/clock.h"
#include "base/id_map.h"

enum { LEAST_COUNT = 4, SURPRISING_GAPS = 3, LEAST_GAP_TICKS = 2 };
#define MEMORY_NS (2 * NS_PER_SECOND)

uint64_t path_extend(uint64_t hash, const struct frame_record *frame)
{
    return hash * 0x9e3779b97f4a7c15 +
           hash_pair(frame->address, id_map_key(frame->object, frame->line));
}

/* The innermost frame is left out, since its address differs from sample to sample. */
void path_activity_note(struct path_activity *activity, const struct stack_record *stack,
                        uint32_t tick, int64_t time_ns)
{
    uint64_t hash = 0;
    for (uint32_t i = stack->depth; i-- > 1;) {
        hash = path_extend(hash, &stack->frames[i]);
        struct seen_path *path = &activity->paths[(hash >> 8) % PATH_SLOTS];
        if (path->hash != hash && path->count >= LEAST_COUNT && time_ns - path->last_ns < MEMORY_NS)
            continue;
        if (path->hash != hash)
            *path = (struct seen_path){hash, time_ns, .first_tick = tick};
        path->last_ns = time_ns;
        path->last_tick = tick;
        path->count++;
    }
}

bool path_activity_rules_out(const struct path_activity *activity, const struct stack_record *stack,
                             uint32_t tick, int64_t time_ns)
{
    uint64_t hash = 0;
    for (uint32_t i = stack->depth; i-- > 1;) {
        hash = path_extend(hash, &stack->frames[i]);
        const struct seen_path *path = &activity->paths[(hash >> 8) % PATH_SLOTS];
        if (path->hash != hash || path->count < LEAST_COUNT)
            continue;
        uint64_t surprising_ticks =
            (uint64_t)(path->last_tick - path->first_tick) * SURPRISING_GAPS / (path->count - 1) +
            LEAST_GAP_TICKS;
        if ((time_ns > path->last_ns && tick - path->last_tick > surprising_ticks) ||
            (time_ns < path->first_ns && path->first_tick > surprising_ticks))
            return true;
    }
    return false;
}
