#include "recorder/timers/ring_search.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "timer_ring/ring_reader.h"

#define FIRST_INTERVAL_NS (50 * NS_PER_MS)
#define LAST_INTERVAL_NS (2 * NS_PER_SECOND)

/* Searching takes at most about one part in this many of a CPU, however many descriptors. */
enum { REST_PER_WORK = 1000 };

void ring_search_free(struct ring_search *search)
{
    array_free(&search->processes);
    id_map_free(&search->by_pid);
}

void ring_search_add(struct ring_search *search, pid_t pid, int64_t due_ns)
{
    struct searched_process process = {pid, due_ns, FIRST_INTERVAL_NS};
    uint32_t index = id_map_get(&search->by_pid, (uint32_t)pid);
    if (index != NO_ID) {
        process.due_ns = MIN(due_ns, search->processes.items[index].due_ns);
        search->processes.items[index] = process;
        return;
    }
    id_map_put(&search->by_pid, (uint32_t)pid, (uint32_t)search->processes.count);
    array_push(&search->processes, process);
}

void ring_search_remove(struct ring_search *search, pid_t pid)
{
    uint32_t index = id_map_get(&search->by_pid, (uint32_t)pid);
    if (index == NO_ID)
        return;
    struct searched_process last = *array_last(&search->processes);
    search->processes.items[index] = last;
    search->processes.count--;
    id_map_put(&search->by_pid, (uint32_t)last.pid, index);
    id_map_remove(&search->by_pid, (uint32_t)pid);
}

/* Returns whether the search of this process is over. */
static bool search_process(pid_t pid, ring_search_visitor *visit, void *context)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/fd", pid);
    DIR *folder = opendir(path);
    if (!folder)
        return errno == ENOENT;
    bool over = false;
    for (struct dirent *entry; (entry = readdir(folder));) {
        if (!ring_reader_recognizes(dirfd(folder), entry->d_name))
            continue;
        int fd = openat(dirfd(folder), entry->d_name, O_PATH | O_CLOEXEC);
        if (fd >= 0) {
            over |= visit(context, pid, fd);
            close(fd);
        }
    }
    closedir(folder);
    return over;
}

void ring_search_run(struct ring_search *search, ring_search_visitor *visit, void *context)
{
    int64_t now_ns = clock_monotonic_ns();
    for (size_t i = search->processes.count; i--;) {
        struct searched_process *process = &search->processes.items[i];
        if (process->due_ns > now_ns)
            continue;
        int64_t before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
        if (search_process(process->pid, visit, context)) {
            ring_search_remove(search, process->pid);
            continue;
        }
        int64_t work_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
        int64_t rest_ns = work_ns * REST_PER_WORK * (int64_t)search->processes.count;
        process->due_ns = now_ns + MAX(process->interval_ns, rest_ns);
        process->interval_ns = MIN(2 * process->interval_ns, LAST_INTERVAL_NS);
    }
}
