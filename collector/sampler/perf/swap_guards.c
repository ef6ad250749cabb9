#include "sampler/perf/swap_guards.h"

#include <unistd.h>

#include "sampler/perf/perf_events.h"

void swap_guards_free(struct swap_guards *guards)
{
    swap_guards_abandon(guards);
    id_map_free(&guards->held);
}

void swap_guards_abandon(const struct swap_guards *guards)
{
    array_each (guard, &guards->held.entries)
        close((int)guard->id);
}

static int open_guard(const struct swap_guards *guards, pid_t tid)
{
    bool wanted = guards->needed && id_map_get(&guards->held, (uint32_t)tid) == NO_ID;
    return wanted ? perf_events_open_swap_guard(tid) : -1;
}

void swap_guards_separate(const struct swap_guards *guards, pid_t tid)
{
    int fd = open_guard(guards, tid);
    if (fd >= 0)
        close(fd);
}

void swap_guards_hold(struct swap_guards *guards, pid_t tid)
{
    int fd = open_guard(guards, tid);
    if (fd > guards->highest_fd)
        close(fd);
    else if (fd >= 0)
        id_map_put(&guards->held, (uint32_t)tid, (uint32_t)fd);
}

void swap_guards_release(struct swap_guards *guards, pid_t tid)
{
    uint32_t fd = id_map_get(&guards->held, (uint32_t)tid);
    if (fd == NO_ID)
        return;
    close((int)fd);
    id_map_remove(&guards->held, (uint32_t)tid);
}
