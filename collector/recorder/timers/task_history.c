#include "recorder/timers/task_history.h"

void task_history_free(struct task_history *history)
{
    array_free(&history->tasks);
    id_map_free(&history->by_tid);
}

const struct past_task *task_history_find(const struct task_history *history, int32_t tid)
{
    uint32_t index = id_map_get(&history->by_tid, (uint32_t)tid);
    return index == NO_ID ? NULL : &history->tasks.items[index];
}

void task_history_start(struct task_history *history, struct thread_id task, int64_t time_ns)
{
    uint32_t index = id_map_get(&history->by_tid, (uint32_t)task.tid);
    if (index == NO_ID) {
        index = (uint32_t)history->tasks.count;
        array_resize(&history->tasks, index + 1);
        id_map_put(&history->by_tid, (uint32_t)task.tid, index);
    } else if (history->tasks.items[index].exit_ns == INT64_MAX) {
        return;
    }
    history->tasks.items[index] = (struct past_task){task, history->births++, time_ns, INT64_MAX};
}

void task_history_exit(struct task_history *history, struct thread_id task, int64_t time_ns)
{
    uint32_t index = id_map_get(&history->by_tid, (uint32_t)task.tid);
    if (index != NO_ID)
        history->tasks.items[index].exit_ns = time_ns;
}

void task_history_forget(struct task_history *history, int64_t exited_before_ns)
{
    for (size_t i = history->tasks.count; i--;) {
        struct past_task *task = &history->tasks.items[i];
        if (task->exit_ns >= exited_before_ns)
            continue;
        int32_t tid = task->id.tid;
        *task = history->tasks.items[--history->tasks.count];
        id_map_put(&history->by_tid, (uint32_t)task->id.tid, (uint32_t)i);
        id_map_remove(&history->by_tid, (uint32_t)tid);
    }
}
