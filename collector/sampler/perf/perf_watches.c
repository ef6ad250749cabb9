#include "sampler/perf/perf_watches.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/search.h"
#include "sampler/perf/machine_cpus.h"

/* Left for binaries, /proc and the experiment. */
enum { SPARE_DESCRIPTORS = 24 };
/* So many events take 45 MB of the kernel's memory, and some tenths of a second to open. */
enum { MANY_DESCRIPTORS = 16384 };
enum { FEW_THREADS = 64, COUNTER_READS_AT_ONCE = 256 };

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

static bool open_rings(struct perf_watches *watches, const struct machine_cpus *cpus)
{
    const struct ring_layout *layout = &watches->layout;
    int64_t offset_ns = clock_offset_ns();
    watches->roles = layout->usable.wait_bytes ? PERF_ROLE_COUNT : PERF_ROLE_WAITS;
    for (size_t at = 0; at < watches->roles * watches->cpus; at++) {
        size_t place = at % watches->cpus;
        struct ring_sizes sizes = cpus->usable.items[place] ? layout->usable : layout->spare;
        size_t size =
            (size_t[]){sizes.sample_bytes, sizes.task_bytes, sizes.wait_bytes}[at / watches->cpus];
        if (!perf_ring_open(&watches->rings[at], cpus->all.items[place], size, size / 4)) {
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

struct perf_ring *perf_watches_switches_of(const struct perf_watches *watches, int32_t tid,
                                           size_t place)
{
    array_each (watch, &watches->own)
        if ((*watch)->thread.tid == tid)
            return &(*watch)->rings[PERF_ROLE_TASKS];
    return &perf_watches_rings(watches, PERF_ROLE_TASKS)[place];
}

static struct ring_needs find_needs(const struct perf_watches *watches,
                                    const struct sampler_options *options,
                                    const struct machine_cpus *cpus, size_t threads)
{
    size_t limit = descriptor_limit(), counters = options->events.count;
    bool exact_waits = options->waits && watches->config.features.kernel;
    size_t roles = exact_waits ? PERF_ROLE_COUNT : PERF_ROLE_WAITS;
    size_t each = (roles + counters) * watches->cpus + 1;
    size_t descriptors = (threads + 1) * each + 2 * SPARE_DESCRIPTORS;
    bool too_many = descriptors > limit || (descriptors > MANY_DESCRIPTORS && watches->cpus >= 4);
    /* A counter's event has to name the kind of core that it is for, and so its CPU. */
    bool crowded = too_many && threads > 1 && watches->cpus > 1 && !counters;
    if (crowded)
        descriptors = threads * roles + 4 * each + 2 * SPARE_DESCRIPTORS;
    return (struct ring_needs){
        .cpus = watches->cpus,
        .usable_cpus = cpus->usable_count,
        .threads = crowded ? threads + threads / 8 : 0,
        .page_bytes = (size_t)getpagesize(),
        .period_ns = perf_counters_joint_period_ns(&options->events, options->period_ns),
        .exact_waits = exact_waits && descriptors < limit,
    };
}

/* The kernel may grant less than the limits promise: other recordings may hold the user's share,
 * and a capability counts for nothing in a user namespace. */
static bool open_largest_rings(struct perf_watches *watches, const struct machine_cpus *cpus,
                               struct ring_limits limits)
{
    const struct ring_needs *needs = &watches->needs;
    size_t allowance_bytes = ring_layout_allowance(needs, &limits);
    for (size_t refused_bytes = SIZE_MAX;; allowance_bytes = refused_bytes / 4 * 3) {
        watches->advised_limit_bytes = ring_layout_advised_limit(needs, &limits);
        watches->layout = ring_layout_fit(needs, allowance_bytes);
        size_t total_bytes = ring_layout_total(needs, &watches->layout);
        if (total_bytes >= refused_bytes)
            return false;
        if (open_rings(watches, cpus))
            return true;
        if (errno != EPERM && errno != ENOMEM)
            return false;
        struct rlimit limit = {0};
        if (errno == EPERM && getrlimit(RLIMIT_MEMLOCK, &limit) == 0)
            limits.own_bytes = (size_t)limit.rlim_cur;
        refused_bytes = total_bytes;
    }
}

bool perf_watches_init(struct perf_watches *watches, const struct sampler_options *options,
                       const struct pid_list *tids, struct error *error)
{
    struct machine_cpus cpus = machine_cpus_find(tids);
    watches->cpus = cpus.all.count;
    watches->rings = memory_zeroed(PERF_ROLE_COUNT * watches->cpus, sizeof *watches->rings);
    watches->config.children = options->children;
    watches->config.switches = options->waits;
    watches->guards = (struct swap_guards){
        .needed = !watches->config.features.counts,
        .highest_fd = (int64_t)descriptor_limit() - SPARE_DESCRIPTORS,
    };

    watches->needs = find_needs(watches, options, &cpus, tids->count);
    bool opened = open_largest_rings(watches, &cpus, ring_limits_read(options->neighbours));
    int cause = errno;
    machine_cpus_free(&cpus);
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
    array_each (watch, &watches->own)
        thread_watch_close(*watch);
    array_free(&watches->own);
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
    array_each (watch, &watches->own)
        for (enum perf_role role = 0; role < PERF_ROLE_COUNT; role++)
            if ((*watch)->rings[role].size)
                close((*watch)->rings[role].fd);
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
        if (fd < 0 || !perf_ring_connect(ring, fd))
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

static int64_t ringless_ns(const struct perf_watches *watches, const struct perf_watch *watch)
{
    int64_t sum_ns = 0;
    for (size_t place = 0; place < watches->cpus; place++)
        if (!watches->rings[place].size)
            sum_ns += perf_events_read(watch->fds[PERF_ROLE_SAMPLES * watches->cpus + place]).count;
    return sum_ns;
}

int64_t perf_watches_ringless_ns(const struct perf_watches *watches)
{
    int64_t sum_ns = watches->closed_ringless_ns;
    array_each (watch, &watches->all)
        sum_ns += ringless_ns(watches, *watch);
    return sum_ns;
}

void perf_watches_remove(struct perf_watches *watches, size_t place)
{
    struct perf_watch *watch = watches->all.items[place];
    for (enum perf_role role = 0; role < PERF_ROLE_WAITS; role++)
        watches->closed_lost[role] += perf_watch_totals(watches, watch, role).lost;
    watches->closed_ringless_ns += ringless_ns(watches, watch);
    perf_counters_retire(&watches->counters, perf_watch_counter_fds(watches, watch));
    close_watch(watches, watch);
    free(watch);
    watches->all.items[place] = watches->all.items[--watches->all.count];
}

struct thread_watch *perf_watches_add_own(struct perf_watches *watches, struct thread_id thread,
                                          int64_t period_ns)
{
    struct perf_config config = watches->config;
    config.period_ns = period_ns;
    errno = EPERM;
    struct thread_watch *watch = watches->own.count < watches->layout.threads
                                     ? thread_watch_open(thread, config, watches->layout.thread,
                                                         watches->rings[0].clock_offset_ns)
                                     : NULL;
    if (!watch)
        return NULL;
    if (!perf_watches_can_spare(watch->rings[PERF_ROLE_TASKS].fd)) {
        thread_watch_close(watch);
        errno = EMFILE;
        return NULL;
    }
    for (enum perf_role role = 0; role < PERF_ROLE_COUNT; role++)
        if (watches->enabled[role])
            thread_watch_enable(watch, role, true);
    array_push(&watches->own, watch);
    watches->own_changed = true;
    return watch;
}

static uint64_t lost_by_own(const struct thread_watch *watch, enum perf_role role)
{
    return perf_events_read(watch->rings[role].fd).lost;
}

void perf_watches_remove_own(struct perf_watches *watches, size_t place)
{
    for (enum perf_role role = 0; role < PERF_ROLE_WAITS; role++)
        watches->closed_lost[role] += lost_by_own(watches->own.items[place], role);
    thread_watch_close(watches->own.items[place]);
    watches->own.items[place] = watches->own.items[--watches->own.count];
    watches->own_changed = true;
}

bool perf_watches_can_afford(const struct perf_watches *watches, size_t parts)
{
    size_t each = descriptors_of_watch(watches), limit = descriptor_limit();
    size_t others = watches->layout.threads * watches->roles + each + 2 * SPARE_DESCRIPTORS;
    /* Half of what the limit leaves is kept for the threads that cannot do without. */
    size_t budget = MIN((limit - MIN(others, limit)) / 2, MANY_DESCRIPTORS);
    return (watches->all.count + 1) * each <= budget / parts;
}

void perf_watches_enable(struct perf_watches *watches, enum perf_role role, bool enabled)
{
    watches->enabled[role] = enabled;
    array_each (watch, &watches->own)
        thread_watch_enable(*watch, role, enabled);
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
    size_t ring_bytes = watches->layout.usable.sample_bytes;
    if (MAX(watches->all.count, threads) > FEW_THREADS || watches->counters.count ||
        !watches->all.count)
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
    array_each (watch, &watches->own)
        lost += lost_by_own(*watch, role);
    return lost;
}
