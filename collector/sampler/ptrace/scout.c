#include "sampler/ptrace/scout.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"
#include "proc/proc.h"

enum { MAX_IDS_AT_ONCE = 256, SEARCH_COST_FACTOR = 200 };
#define MIN_SEARCH_INTERVAL_NS (100 * NS_PER_MS)

/* It is the last word of either file. */
static pid_t read_last_id(const struct scout *scout)
{
    char text[128];
    proc_reread(scout->last_id_fd, text, sizeof text);
    const char *space = strrchr(text, ' ');
    return (pid_t)strtol(space ? space : text, NULL, 10);
}

void scout_init(struct scout *scout, bool adopts_orphans)
{
    int fd = open("/proc/sys/kernel/ns_last_pid", O_RDONLY | O_CLOEXEC);
    *scout = (struct scout){fd >= 0 ? fd : open("/proc/loadavg", O_RDONLY | O_CLOEXEC)};
    scout->adopts_orphans = adopts_orphans;
    scout->last_id = read_last_id(scout);
}

void scout_free(struct scout *scout)
{
    if (scout->last_id_fd >= 0)
        close(scout->last_id_fd);
    array_free(&scout->unborn);
}

/* False if there is no such thread. */
static bool consider(const struct scout *scout, struct roster *roster, pid_t tid, int64_t period_ns,
                     enum arrival arrival)
{
    if (roster_thread(roster, tid))
        return true;
    char *status = proc_read(tid, "status");
    if (!status)
        return false;
    pid_t pid = (pid_t)strtol(proc_status_field(status, "Tgid"), NULL, 10);
    pid_t parent_pid = (pid_t)strtol(proc_status_field(status, "PPid"), NULL, 10);
    free(status);
    struct followed_process *process = roster_process(roster, pid);
    const struct followed_process *parent = roster_process(roster, parent_pid);
    if (process)
        roster_add_thread(roster, process, tid, arrival);
    else if (roster->children && pid != getpid() &&
             (parent || (scout->adopts_orphans && parent_pid == getpid())))
        roster_add_process(roster, pid, parent ? parent->period_ns : period_ns, arrival);
    return true;
}

void scout_search(struct scout *scout, struct roster *roster, int64_t period_ns,
                  enum arrival arrival)
{
    int64_t before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    struct pid_list family = {0};
    array_each (process, &roster->processes) {
        roster_add_threads(roster, *process, arrival);
        array_push(&family, (*process)->pid);
    }
    if (scout->adopts_orphans)
        array_push(&family, getpid());
    size_t known_count = family.count;
    if (roster->children)
        process_tree_add_descendants(&family);
    for (size_t i = known_count; i < family.count; i++)
        consider(scout, roster, family.items[i], period_ns, arrival);
    array_free(&family);
    int64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
    scout->next_search_ns =
        clock_monotonic_ns() + MAX(SEARCH_COST_FACTOR * cost_ns, MIN_SEARCH_INTERVAL_NS);
}

void scout_look(struct scout *scout, struct roster *roster, int64_t period_ns)
{
    array_each (tid, &scout->unborn)
        consider(scout, roster, *tid, period_ns, ARRIVAL_BORN);
    scout->unborn.count = 0;

    pid_t first_id = scout->last_id + 1;
    scout->last_id = read_last_id(scout);
    int64_t count = (int64_t)scout->last_id + 1 - first_id;
    bool too_many = count < 0 || count > MAX_IDS_AT_ONCE;
    for (pid_t tid = first_id; !too_many && tid <= scout->last_id; tid++)
        if (!consider(scout, roster, tid, period_ns, ARRIVAL_BORN))
            array_push(&scout->unborn, tid);
    if (too_many || clock_monotonic_ns() >= scout->next_search_ns)
        scout_search(scout, roster, period_ns, ARRIVAL_BORN);
}
