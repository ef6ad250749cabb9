#include "sampler/perf/thread_watch.h"

#include <errno.h>
#include <sys/ioctl.h>

struct thread_watch *thread_watch_open(struct thread_id thread, struct perf_config config,
                                       struct ring_sizes sizes, int64_t clock_offset_ns)
{
    size_t bytes[] = {sizes.sample_bytes, sizes.task_bytes, sizes.wait_bytes};
    struct thread_watch *watch = memory_zeroed(1, sizeof *watch);
    watch->thread = thread;
    for (enum perf_role role = 0; role < PERF_ROLE_COUNT && bytes[role]; role++) {
        config.window_bytes =
            ring_layout_window(bytes[role], role == PERF_ROLE_WAITS ? 1 : config.period_ns);
        int fd = perf_events_open_on_thread(role, &config, thread.tid, bytes[role] / 4);
        if (!perf_ring_map(&watch->rings[role], fd, PERF_ANY_CPU, bytes[role])) {
            int cause = errno;
            thread_watch_close(watch);
            errno = cause;
            return NULL;
        }
        watch->rings[role].clock_offset_ns = clock_offset_ns;
    }
    return watch;
}

void thread_watch_close(struct thread_watch *watch)
{
    for (enum perf_role role = 0; role < PERF_ROLE_COUNT; role++)
        perf_ring_close(&watch->rings[role]);
    free(watch);
}

void thread_watch_enable(const struct thread_watch *watch, enum perf_role role, bool enabled)
{
    if (watch->rings[role].size)
        ioctl(watch->rings[role].fd, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}
