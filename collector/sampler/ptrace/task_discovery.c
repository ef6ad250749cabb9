#include "sampler/ptrace/task_discovery.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"
#include "proc/proc.h"
#include "sampler/ptrace/leak_checker.h"

enum { MAX_IDS_AT_ONCE = 256, SEARCH_COST_FACTOR = 200 };
#define MIN_SEARCH_INTERVAL_NS (100 * NS_PER_MS)

/* It is the last word of either file. */
static pid_t read_last_id(const struct task_discovery *discovery)
{
    char text[128];
    proc_reread(discovery->last_id_fd, text, sizeof text);
    const char *space = strrchr(text, ' ');
    return (pid_t)strtol(space ? space : text, NULL, 10);
}

void task_discovery_init(struct task_discovery *discovery, bool adopts_orphans)
{
    int fd = open("/proc/sys/kernel/ns_last_pid", O_RDONLY | O_CLOEXEC);
    *discovery =
        (struct task_discovery){fd >= 0 ? fd : open("/proc/loadavg", O_RDONLY | O_CLOEXEC)};
    discovery->adopts_orphans = adopts_orphans;
    discovery->last_id = read_last_id(discovery);
}

void task_discovery_free(struct task_discovery *discovery)
{
    if (discovery->last_id_fd >= 0)
        close(discovery->last_id_fd);
    array_free(&discovery->pending_ids);
}

static uint64_t image_stamp_of(pid_t pid, bool *before_exec)
{
    struct thread_stats stats = thread_stats_for((struct thread_id){pid, pid}, false);
    thread_stats_read(&stats);
    *before_exec = stats.last.facts.before_exec;
    return stats.last.image_stamp;
}

/* A daemon may have left its parent before we look. It still has the randomized addresses of the
 * process that forked it, which the one that adopted it has not. */
static struct followed_process *find_origin(const struct task_table *tasks, pid_t pid,
                                            pid_t adopter)
{
    bool before_exec;
    uint64_t stamp = image_stamp_of(pid, &before_exec);
    if (!before_exec || stamp <= 1) /* /proc shows no addresses of another user's process */
        return NULL;
    array_each (process, &tasks->processes)
        if ((*process)->image_stamp == stamp)
            return image_stamp_of(adopter, &before_exec) == stamp ? NULL : *process;
    return NULL;
}

/* False if there is no such thread. */
static bool consider(const struct task_discovery *discovery, struct task_table *tasks, pid_t tid,
                     int64_t period_ns, enum arrival arrival)
{
    if (task_table_thread(tasks, tid))
        return true;
    char *status = proc_read(tid, "status");
    if (!status)
        return false;
    pid_t pid = (pid_t)strtol(proc_status_field(status, "Tgid"), NULL, 10);
    pid_t parent_pid = (pid_t)strtol(proc_status_field(status, "PPid"), NULL, 10);
    free(status);
    struct followed_process *process = task_table_process(tasks, pid);
    struct followed_process *parent = task_table_process(tasks, parent_pid);
    if (parent && pid == tid && leak_checker_is_helper(pid, parent_pid))
        parent->leak_checker = pid;
    if (!process && !parent && tasks->children && !discovery->adopts_orphans)
        parent = find_origin(tasks, pid, parent_pid);
    if (process)
        task_table_add_thread(tasks, process, tid, arrival);
    else if (tasks->children && pid != getpid() && pid != getppid() &&
             (parent || (discovery->adopts_orphans && parent_pid == getpid())))
        task_table_add_process(tasks, pid, parent ? parent->period_ns : period_ns, arrival);
    return true;
}

void task_discovery_search(struct task_discovery *discovery, struct task_table *tasks,
                           int64_t period_ns, enum arrival arrival)
{
    int64_t before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    struct pid_list family = {0};
    array_each (process, &tasks->processes) {
        task_table_add_threads(tasks, *process, arrival);
        array_push(&family, (*process)->pid);
    }
    if (discovery->adopts_orphans)
        array_push(&family, getpid());
    size_t known_count = family.count;
    if (tasks->children)
        process_tree_add_descendants(&family);
    for (size_t i = known_count; i < family.count; i++)
        consider(discovery, tasks, family.items[i], period_ns, arrival);
    array_free(&family);
    int64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
    discovery->next_search_ns =
        clock_monotonic_ns() + MAX(SEARCH_COST_FACTOR * cost_ns, MIN_SEARCH_INTERVAL_NS);
}

void task_discovery_catch_up(struct task_discovery *discovery, struct task_table *tasks,
                             int64_t period_ns)
{
    pid_t first_id = discovery->last_id + 1;
    discovery->last_id = read_last_id(discovery);
    int64_t count = (int64_t)discovery->last_id + 1 - first_id;
    if (count < 0 || count > MAX_IDS_AT_ONCE) {
        task_discovery_search(discovery, tasks, period_ns, ARRIVAL_BORN);
        return;
    }
    for (pid_t tid = first_id; tid <= discovery->last_id; tid++)
        if (!consider(discovery, tasks, tid, period_ns, ARRIVAL_BORN))
            array_push(&discovery->pending_ids, tid);
}

void task_discovery_poll(struct task_discovery *discovery, struct task_table *tasks,
                         int64_t period_ns)
{
    array_each (tid, &discovery->pending_ids)
        consider(discovery, tasks, *tid, period_ns, ARRIVAL_BORN);
    discovery->pending_ids.count = 0;
    task_discovery_catch_up(discovery, tasks, period_ns);
    if (clock_monotonic_ns() >= discovery->next_search_ns)
        task_discovery_search(discovery, tasks, period_ns, ARRIVAL_BORN);
}
