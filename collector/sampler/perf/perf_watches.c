#include "sampler/perf/perf_watches.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/search.h"
#include "proc/cpu_list.h"

/* Left for binaries, /proc and the experiment. */
enum { SPARE_DESCRIPTORS = 24, AMPLE_RING_BYTES = 512 * 1024 };
enum { FEW_THREADS = 64, COUNTER_READS_AT_ONCE = 256 };

static void list_online_cpus(struct cpu_list *cpus)
{
    cpu_list_read(AT_FDCWD, "/sys/devices/system/cpu/online", cpus);
    long assumed = cpus->count ? 0 : sysconf(_SC_NPROCESSORS_ONLN);
    for (long cpu = 0; cpu < assumed; cpu++)
        array_push(cpus, (unsigned)cpu);
}

/* perf_event times its records by the host's clock, whatever time namespace we are in. */
static int64_t clock_offset_ns(void)
{
    struct buffer text = {0};
    int64_t offset_ns = 0;
    file_read(AT_FDCWD, "/proc/self/timens_offsets", 256, &text);
    char *line = strstr(buffer_text(&text), "monotonic");
    if (line) {
        offset_ns = strtoll(line + strlen("monotonic"), &line, 10) * NS_PER_SECOND;
        offset_ns += strtoll(line, NULL, 10);
    }
    buffer_free(&text);
    return offset_ns;
}

static void close_rings(struct perf_watches *watches)
{
    for (size_t at = 0; at < watches->roles * watches->cpus; at++)
        perf_ring_close(&watches->rings[at]);
}

static bool open_rings(struct perf_watches *watches, const struct cpu_list *cpus)
{
    const struct ring_layout *layout = &watches->layout;
    size_t sizes[] = {layout->sample_bytes, layout->task_bytes, layout->wait_bytes};
    int64_t offset_ns = clock_offset_ns();
    watches->roles = layout->wait_bytes ? PERF_ROLE_COUNT : PERF_ROLE_WAITS;
    for (size_t at = 0; at < watches->roles * cpus->count; at++) {
        size_t size = sizes[at / cpus->count];
        if (!perf_ring_open(&watches->rings[at], cpus->items[at % cpus->count], size, size / 4)) {
            int cause = errno;
            close_rings(watches);
            errno = cause;
            return false;
        }
        watches->rings[at].clock_offset_ns = offset_ns;
    }
    return true;
}

static size_t descriptor_limit(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    return (size_t)MIN(limit.rlim_cur, INT32_MAX);
}

bool perf_watches_can_spare(int fd)
{
    errno = EMFILE;
    return (size_t)fd + SPARE_DESCRIPTORS < descriptor_limit();
}

size_t perf_watches_place(const struct perf_watches *watches, unsigned cpu)
{
    return search_first(i, watches->cpus - 1, watches->rings[i].cpu >= cpu);
}

bool perf_watches_init(struct perf_watches *watches, const struct sampler_options *options,
                       size_t threads, struct error *error)
{
    struct cpu_list cpus = {0};
    list_online_cpus(&cpus);
    watches->cpus = cpus.count;
    watches->rings = memory_zeroed(PERF_ROLE_COUNT * cpus.count, sizeof *watches->rings);
    watches->config.children = options->children;
    watches->config.switches = options->waits;
    watches->guards = (struct swap_guards){
        .needed = !watches->config.features.counts,
        .highest_fd = (int64_t)descriptor_limit() - SPARE_DESCRIPTORS,
    };

    size_t descriptors =
        (threads + 1) * ((PERF_ROLE_COUNT + options->events.count) * cpus.count + 1) +
        2 * SPARE_DESCRIPTORS;
    struct ring_needs needs = {
        .cpus = cpus.count,
        .page_bytes = (size_t)getpagesize(),
        .period_ns = perf_counters_joint_period_ns(&options->events, options->period_ns),
        .exact_waits =
            options->waits && watches->config.features.kernel && descriptors < descriptor_limit(),
    };
    watches->layout =
        ring_layout_fit(&needs, ring_layout_allowance(cpus.count, options->neighbours));
    bool opened = open_rings(watches, &cpus);
    while (!opened && (errno == EPERM || errno == ENOMEM) &&
           ring_layout_shrink(&needs, &watches->layout))
        opened = open_rings(watches, &cpus);
    int cause = errno;
    array_free(&cpus);
    watches->cramped = watches->layout.sample_bytes < AMPLE_RING_BYTES;
    if (opened) {
        perf_counters_init(&watches->counters, &options->events, watches->rings, watches->cpus);
        return true;
    }
    if (cause == EPERM)
        return error_set(error, "perf_event needs more locked memory than this user has left; "
                                "raise `ulimit -l`");
    error_system(error, cause, "cannot set up perf_event's buffers");
    return cause == EMFILE && error_append(error, "; raise `ulimit -n`");
}

static size_t descriptors_of_watch(const struct perf_watches *watches)
{
    return (watches->roles + watches->counters.count) * watches->cpus;
}

static void close_watch(const struct perf_watches *watches, const struct perf_watch *watch)
{
    for (size_t at = 0; at < descriptors_of_watch(watches); at++)
        if (watch->fds[at] >= 0)
            close(watch->fds[at]);
}

void perf_watches_free(struct perf_watches *watches)
{
    array_each (watch, &watches->all) {
        close_watch(watches, *watch);
        free(*watch);
    }
    array_free(&watches->all);
    swap_guards_free(&watches->guards);
    perf_counters_free(&watches->counters);
    close_rings(watches);
    free(watches->rings);
    *watches = (struct perf_watches){0};
}

void perf_watches_abandon(const struct perf_watches *watches)
{
    array_each (watch, &watches->all)
        close_watch(watches, *watch);
    for (size_t at = 0; at < watches->roles * watches->cpus; at++)
        close(watches->rings[at].fd);
    swap_guards_abandon(&watches->guards);
}

static void enable_counters(const struct perf_watches *watches, struct perf_watch *watch,
                            bool enabled)
{
    for (size_t at = 0; at < watches->counters.count * watches->cpus; at++)
        ioctl(perf_watch_counter_fds(watches, watch)[at],
              enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

static bool open_events(struct perf_watches *watches, struct perf_watch *watch, bool held)
{
    struct perf_config config = watches->config;
    config.period_ns = watch->lineage.period_ns;
    for (size_t at = 0; at < watches->roles * watches->cpus; at++) {
        enum perf_role role = (enum perf_role)(at / watches->cpus);
        const struct perf_ring *ring = &watches->rings[at];
        config.start_at_exec = held && watches->enabled[role];
        /* Switches come in bursts, so theirs is the smaller window. */
        config.window_bytes =
            ring_layout_window(ring->size, role == PERF_ROLE_WAITS ? 1 : config.period_ns);
        int fd = watch->fds[at] = perf_events_open(role, &config, watch->thread.tid, ring->cpu);
        if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) < 0)
            return false;
        if (watches->all.count && !held && !perf_watches_can_spare(fd))
            return false;
        if (!held && watches->enabled[role])
            ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
    }
    config.start_at_exec = held && watches->enabled[PERF_ROLE_SAMPLES];
    if (!perf_counters_open(&watches->counters, &config, watch->thread.tid,
                            perf_watch_counter_fds(watches, watch)) ||
        (watches->all.count && !held &&
         !perf_watches_can_spare(watch->fds[descriptors_of_watch(watches) - 1])))
        return false;
    if (!held && watches->enabled[PERF_ROLE_SAMPLES])
        enable_counters(watches, watch, true);
    swap_guards_hold(&watches->guards, watch->thread.tid);
    return true;
}

struct perf_watch *perf_watches_add(struct perf_watches *watches, struct thread_id thread,
                                    int64_t period_ns, bool held)
{
    size_t fd_bytes = descriptors_of_watch(watches) * sizeof(int);
    struct perf_watch *watch = memory_zeroed(1, sizeof *watch + fd_bytes);
    memset(watch->fds, 0xff, fd_bytes);
    watch->thread = thread;
    watch->lineage.period_ns = period_ns;
    if (open_events(watches, watch, held)) {
        array_push(&watches->all, watch);
        watches->added++;
        return watch;
    }
    int cause = errno;
    close_watch(watches, watch);
    free(watch);
    errno = cause;
    return NULL;
}

void perf_watches_remove(struct perf_watches *watches, size_t place)
{
    struct perf_watch *watch = watches->all.items[place];
    for (enum perf_role role = 0; role < PERF_ROLE_WAITS; role++)
        watches->closed_lost[role] += perf_watch_totals(watches, watch, role).lost;
    perf_counters_retire(&watches->counters, perf_watch_counter_fds(watches, watch));
    close_watch(watches, watch);
    free(watch);
    watches->all.items[place] = watches->all.items[--watches->all.count];
}

void perf_watches_enable(struct perf_watches *watches, enum perf_role role, bool enabled)
{
    watches->enabled[role] = enabled;
    if (role >= watches->roles)
        return;
    for (size_t i = 0; role == PERF_ROLE_SAMPLES && i < watches->all.count; i++)
        enable_counters(watches, watches->all.items[i], enabled);
    array_each (watch, &watches->all)
        for (size_t cpu = 0; cpu < watches->cpus; cpu++)
            ioctl((*watch)->fds[role * watches->cpus + cpu],
                  enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void perf_watches_rescale_counters(struct perf_watches *watches)
{
    if (!watches->counters.count)
        return;
    size_t most = COUNTER_READS_AT_ONCE / (watches->counters.count * watches->cpus) + 1;
    for (size_t i = 0; i < MIN(watches->all.count, most); i++) {
        struct perf_watch *watch = watches->all.items[watches->next_to_read++ % watches->all.count];
        perf_counters_read_turns(&watches->counters, perf_watch_counter_fds(watches, watch));
    }
    perf_counters_rescale(&watches->counters);
}

bool perf_watches_have_room(const struct perf_watches *watches, int64_t interval_ns, size_t threads)
{
    size_t ring_bytes = watches->layout.sample_bytes;
    if (MAX(watches->all.count, threads) > FEW_THREADS || watches->counters.count)
        return false;
    int64_t period_ns = INT64_MAX;
    size_t window_bytes = 0;
    for (size_t at = 0; at < watches->all.count; at++) {
        int64_t own_ns = watches->all.items[at]->lineage.period_ns;
        period_ns = MIN(period_ns, own_ns);
        window_bytes = MAX(window_bytes, ring_layout_window(ring_bytes, own_ns));
    }
    /* Any thread may be about to tick. */
    size_t samples = (size_t)(interval_ns / period_ns) + threads;
    return samples * window_bytes <= ring_bytes * 3 / 8;
}

struct perf_totals perf_watch_totals(const struct perf_watches *watches,
                                     const struct perf_watch *watch, enum perf_role role)
{
    struct perf_totals sum = {0};
    for (size_t cpu = 0; cpu < watches->cpus; cpu++) {
        struct perf_totals totals = perf_events_read(watch->fds[role * watches->cpus + cpu]);
        sum.count += totals.count;
        sum.lost += totals.lost;
    }
    return sum;
}

uint64_t perf_watches_lost(const struct perf_watches *watches, enum perf_role role)
{
    uint64_t lost = watches->closed_lost[role];
    array_each (watch, &watches->all)
        lost += perf_watch_totals(watches, *watch, role).lost;
    return lost;
}
