/* Translates the thread ids of a process in another PID namespace, which are all that it knows,
 * into ours. /proc tells them for living threads. One that ended before we looked is recognized by
 * when it lived, and by its place in the order of births, which both namespaces share. */
#pragma once

#include "recorder/timers/task_history.h"

struct tid_map {
    struct thread_id main; /* in our namespace */
    int32_t inner_pid;
    struct id_map outer_by_inner;
    struct id_map inner_by_outer;
    /* The youngest thread that is known in both ways. */
    int32_t anchor_inner;
    int64_t anchor_ordinal;
};

struct tid_map tid_map_for(int32_t pid, int32_t inner_pid);
void tid_map_free(struct tid_map *map);

/* 0 if not known yet. */
int32_t tid_map_find(const struct tid_map *map, int32_t inner);
void tid_map_learn_living(struct tid_map *map, const struct task_history *history);
/* Settles a thread that was alive at `time_ns`. False if that took a guess. */
bool tid_map_learn_ended(struct tid_map *map, const struct task_history *history, int32_t inner,
                         int64_t time_ns);
