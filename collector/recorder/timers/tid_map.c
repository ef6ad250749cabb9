#include "recorder/timers/tid_map.h"

#include "proc/proc.h"
#include "proc/process_tree.h"

enum { MAX_THREADS_REMEMBERED = 1 << 16 };

struct tid_map tid_map_for(int32_t pid, int32_t inner_pid)
{
    return (struct tid_map){.main = {pid, pid}, .inner_pid = inner_pid};
}

void tid_map_free(struct tid_map *map)
{
    id_map_free(&map->outer_by_inner);
    id_map_free(&map->inner_by_outer);
}

int32_t tid_map_find(const struct tid_map *map, int32_t inner)
{
    if (inner == map->inner_pid)
        return map->main.tid;
    uint32_t outer = id_map_get(&map->outer_by_inner, (uint32_t)inner);
    return outer == NO_ID ? 0 : (int32_t)outer;
}

static void remember(struct tid_map *map, int32_t inner, int32_t outer)
{
    if (map->outer_by_inner.entries.count >= MAX_THREADS_REMEMBERED) {
        id_map_clear(&map->outer_by_inner);
        id_map_clear(&map->inner_by_outer);
    }
    id_map_put(&map->outer_by_inner, (uint32_t)inner, (uint32_t)outer);
    id_map_put(&map->inner_by_outer, (uint32_t)outer, (uint32_t)inner);
}

static void consider_as_anchor(struct tid_map *map, const struct past_task *task, int32_t inner)
{
    if (task && (!map->anchor_inner || task->ordinal > map->anchor_ordinal)) {
        map->anchor_inner = inner;
        map->anchor_ordinal = task->ordinal;
    }
}

void tid_map_learn_living(struct tid_map *map, const struct task_history *history)
{
    struct pid_list tids = {0};
    process_tree_threads(map->main.pid, &tids);
    for (size_t i = 0; i < tids.count; i++) {
        int32_t outer = tids.items[i];
        uint32_t known = id_map_get(&map->inner_by_outer, (uint32_t)outer);
        int32_t inner = known != NO_ID ? (int32_t)known : proc_inner_id(outer);
        if (inner) {
            remember(map, inner, outer);
            consider_as_anchor(map, task_history_find(history, outer), inner);
        }
    }
    array_free(&tids);
}

static bool is_candidate(const struct tid_map *map, const struct past_task *task, int64_t time_ns)
{
    return task->id.pid == map->main.pid && task->id.tid != map->main.tid &&
           task->start_ns <= time_ns && time_ns <= task->exit_ns &&
           id_map_get(&map->inner_by_outer, (uint32_t)task->id.tid) == NO_ID;
}

bool tid_map_learn_ended(struct tid_map *map, const struct task_history *history, int32_t inner,
                         int64_t time_ns)
{
    consider_as_anchor(map, task_history_find(history, map->main.tid), map->inner_pid);
    int64_t expected = map->anchor_ordinal + inner - map->anchor_inner;
    const struct past_task *best = NULL;
    size_t candidates = 0;
    for (size_t i = 0; i < history->tasks.count; i++) {
        const struct past_task *task = &history->tasks.items[i];
        if (!is_candidate(map, task, time_ns))
            continue;
        candidates++;
        if (!best || llabs(task->ordinal - expected) < llabs(best->ordinal - expected))
            best = task;
    }
    remember(map, inner, best ? best->id.tid : map->main.tid);
    bool certain = best && (candidates == 1 || best->ordinal == expected);
    if (certain)
        consider_as_anchor(map, best, inner);
    return certain;
}
