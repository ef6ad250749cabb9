#include "sampler/perf/breakpoints.h"

#include <assert.h>
#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/times.h"

enum { TRIAL_HITS = 9 };
/* A record that is timed before its event was closed is in its ring this much later. */
#define WRITING_NS (100 * NS_PER_MS)

void breakpoints_free(struct breakpoints *breakpoints)
{
    breakpoints_abandon(breakpoints);
    id_map_free(&breakpoints->users);
    id_map_free(&breakpoints->fds);
    array_free(&breakpoints->closed);
}

void breakpoints_abandon(const struct breakpoints *breakpoints)
{
    array_each (entry, &breakpoints->fds.entries)
        close((int)entry->key);
}

static void trial_function(void)
{
}

/* Some hypervisors accept a breakpoint and never report it, so the hits are counted too. */
static int64_t measure_hit_ns(void)
{
    void (*volatile call)(void) = trial_function;
    int fd = perf_events_open_trap(&(struct perf_trap){TRAP_BREAKPOINT, (uintptr_t)call},
                                   &(struct perf_config){0}, 0, -1, -1);
    if (fd < 0)
        return -1;
    ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
    int64_t times_ns[TRIAL_HITS];
    for (size_t at = 0; at < TRIAL_HITS; at++) {
        int64_t before_ns = clock_monotonic_ns();
        call();
        times_ns[at] = clock_monotonic_ns() - before_ns;
    }
    bool reported = perf_events_read(fd).count >= TRIAL_HITS;
    close(fd);
    int64_t hit_ns = times_median(times_ns, TRIAL_HITS);
    errno = EOPNOTSUPP;
    return reported ? MAX(hit_ns, 1) : -1;
}

int64_t breakpoints_hit_ns(struct breakpoints *breakpoints)
{
    if (!breakpoints->hit_ns) {
        breakpoints->hit_ns = measure_hit_ns();
        breakpoints->failure = errno;
    }
    return breakpoints->hit_ns;
}

bool breakpoints_open(struct breakpoints *breakpoints, enum breakpoint_user user,
                      const struct perf_trap *traps, unsigned count, pid_t tid, unsigned cpu,
                      struct breakpoint_group *group)
{
    assert(count <= BREAKPOINT_SLOTS && !group->count);
    const struct perf_watches *watches = breakpoints->watches;
    const struct perf_ring *ring =
        &perf_watches_rings(watches, PERF_ROLE_SAMPLES)[perf_watches_place(watches, cpu)];
    struct perf_config config = watches->config;
    config.window_bytes = ring_layout_window(ring->size, NS_PER_MS);
    for (unsigned at = 0; at < count; at++) {
        int fd = perf_events_open_trap(&traps[at], &config, tid, (int)cpu, at ? group->fds[0] : -1);
        if (fd >= 0) {
            group->fds[group->count++] = fd;
            id_map_put(&breakpoints->fds, (uint64_t)fd, 0);
            ioctl(fd, PERF_EVENT_IOC_ID, &group->ids[at]);
            id_map_put(&breakpoints->users, group->ids[at], user);
        }
        if (fd < 0 || !perf_watches_can_spare(fd) || !perf_ring_connect(ring, fd)) {
            int cause = errno;
            breakpoints_close(breakpoints, group);
            errno = cause;
            return false;
        }
    }
    return true;
}

/* The leader goes last, since the others would carry on without it. */
void breakpoints_close(struct breakpoints *breakpoints, struct breakpoint_group *group)
{
    while (group->count) {
        unsigned at = --group->count;
        close(group->fds[at]);
        id_map_remove(&breakpoints->fds, (uint64_t)group->fds[at]);
        array_push(&breakpoints->closed,
                   (struct closed_event){group->ids[at], clock_monotonic_ns()});
    }
}

enum breakpoint_user breakpoints_user(const struct breakpoints *breakpoints, uint64_t event_id)
{
    uint32_t user = id_map_get(&breakpoints->users, event_id);
    return user == NO_ID ? BREAKPOINT_USER_NONE : (enum breakpoint_user)user;
}

void breakpoints_drained(struct breakpoints *breakpoints, int64_t until_ns)
{
    size_t kept = 0;
    array_each (event, &breakpoints->closed) {
        if (event->time_ns + WRITING_NS < until_ns)
            id_map_remove(&breakpoints->users, event->id);
        else
            breakpoints->closed.items[kept++] = *event;
    }
    breakpoints->closed.count = kept;
}
