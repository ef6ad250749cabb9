#include "recorder/timers/tid_map.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"

enum { MAX_STATUS_BYTES = 1 << 20, MAX_THREADS_REMEMBERED = 1 << 16 };

struct tid_map tid_map_for(int32_t pid, int32_t inner_pid)
{
    return (struct tid_map){.main = {pid, pid}, .inner_pid = inner_pid};
}

void tid_map_free(struct tid_map *map)
{
    id_map_free(&map->outer_by_inner);
    id_map_free(&map->inner_by_outer);
}

int32_t tid_map_inner_id(struct thread_id thread)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/status", thread.pid, thread.tid);
    struct buffer status = {0};
    long inner = 0;
    if (file_read(AT_FDCWD, path, MAX_STATUS_BYTES, &status)) {
        char *line = strstr(buffer_text(&status), "\nNSpid:\t");
        inner = thread.tid;
        if (line) {
            *strchrnul(line + 1, '\n') = '\0';
            inner = strtol(strrchr(line, '\t'), NULL, 10);
        }
    }
    buffer_free(&status);
    return (int32_t)inner;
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
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", map->main.pid);
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (struct dirent *entry; (entry = readdir(folder));) {
        int32_t outer = (int32_t)strtol(entry->d_name, NULL, 10);
        if (outer <= 0)
            continue;
        uint32_t known = id_map_get(&map->inner_by_outer, (uint32_t)outer);
        int32_t inner = known != NO_ID ? (int32_t)known
                                       : tid_map_inner_id((struct thread_id){map->main.pid, outer});
        if (inner) {
            remember(map, inner, outer);
            consider_as_anchor(map, task_history_find(history, outer), inner);
        }
    }
    closedir(folder);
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
