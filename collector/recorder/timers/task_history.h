/* The threads that the sampler has seen begin, until a while after their end.
 * A zeroed history is empty and ready. */
#pragma once

#include "base/id_map.h"
#include "experiment/records.h"

struct past_task {
    struct thread_id id;
    int64_t ordinal; /* in order of birth, among all tasks */
    int64_t start_ns;
    int64_t exit_ns; /* INT64_MAX while it lives */
};

struct task_history {
    ARRAY(struct past_task) tasks;
    struct id_map by_tid;
    int64_t births;
};

void task_history_free(struct task_history *history);

void task_history_start(struct task_history *history, struct thread_id task, int64_t time_ns);
void task_history_exit(struct task_history *history, struct thread_id task, int64_t time_ns);
void task_history_forget(struct task_history *history, int64_t exited_before_ns);

/* NULL if unknown. */
const struct past_task *task_history_find(const struct task_history *history, int32_t tid);
