#include "sampler/perf/perf_counters.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/quantity.h"
#include "proc/cpu_list.h"
#include "proc/proc.h"
#include "sampler/perf/ring_layout.h"

#define PMU_DEVICES "/sys/bus/event_source/devices"
/* Reading the CPUs one after another leaves a small difference even with no turns taken. */
#define LEAST_SCALE 1.02

enum { PMU_TYPE_SHIFT = 32, TRIAL_HZ = 1, TRIAL_WINDOW_BYTES = 512 };

static bool is_hardware(const struct counter_event *event)
{
    return event->type != PERF_TYPE_SOFTWARE;
}

static uint32_t read_pmu_type(int pmu_fd)
{
    struct buffer text = {0};
    file_read(pmu_fd, "type", 32, &text);
    uint32_t type = (uint32_t)strtoul(buffer_text(&text), NULL, 10);
    buffer_free(&text);
    return type;
}

/* Only the PMU of a kind of core has a file `cpus`. */
struct id_map perf_counters_pmu_types(const char *devices)
{
    struct id_map types = {0};
    struct folder_names pmus = {0};
    struct cpu_list cpus = {0};
    size_t kinds = 0;
    int devices_fd = open(devices, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (devices_fd < 0)
        return types;
    folder_list(devices_fd, &pmus);
    array_each (pmu, &pmus) {
        int pmu_fd = openat(devices_fd, *pmu, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (pmu_fd < 0)
            continue;
        cpus.count = 0;
        cpu_list_read(pmu_fd, "cpus", &cpus);
        kinds += cpus.count > 0;
        uint32_t type = cpus.count ? read_pmu_type(pmu_fd) : 0;
        array_each (cpu, &cpus)
            id_map_put(&types, *cpu, type);
        close(pmu_fd);
    }
    if (kinds < 2)
        id_map_clear(&types);
    array_free(&cpus);
    folder_names_free(&pmus);
    close(devices_fd);
    return types;
}

/* A hybrid processor has a PMU for each kind of core, and an event must name that of its CPU. Where
 * the kernel is too old for that, it looks for the PMU by itself. */
static int open_on_pmu(const struct counter_event *event, const struct id_map *pmu_types,
                       uint64_t hz, const struct perf_config *config, pid_t tid, int cpu)
{
    uint32_t pmu_type = id_map_get(pmu_types, (unsigned)cpu);
    int fd = -1;
    if (pmu_type != NO_ID && event->type == PERF_TYPE_RAW)
        return perf_events_open_counter(pmu_type, event->config, hz, config, tid, cpu);
    if (pmu_type != NO_ID && is_hardware(event))
        fd = perf_events_open_counter(event->type,
                                      event->config | (uint64_t)pmu_type << PMU_TYPE_SHIFT, hz,
                                      config, tid, cpu);
    return fd >= 0 ? fd
                   : perf_events_open_counter(event->type, event->config, hz, config, tid, cpu);
}

/* Returns 0, or the cause of the failure. */
static int try_event(const struct counter_event *event, const struct perf_features *features)
{
    int cpu = MAX(sched_getcpu(), 0);
    struct perf_config config = {.features = *features, .window_bytes = TRIAL_WINDOW_BYTES};
    struct id_map pmu_types = perf_counters_pmu_types(PMU_DEVICES);
    int fd = open_on_pmu(event, &pmu_types, TRIAL_HZ, &config, 0, cpu);
    int cause = errno;
    id_map_free(&pmu_types);
    if (fd < 0)
        return cause;
    close(fd);
    return 0;
}

static bool explain_refusal(const struct counter_event *event, int cause,
                            const struct perf_features *features, struct error *error)
{
    static const struct counter_event cycles = {"", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES};
    bool is_lacking = is_hardware(event) && (cause == ENOENT || cause == ENODEV || cause == EINVAL);
    if (is_lacking && try_event(&cycles, features))
        return error_set(error,
                         "cannot sample %s: this machine gives no hardware counters, as most "
                         "virtual machines do not; page-faults and major-faults need none",
                         event->name);
    if (is_lacking)
        return error_set(error,
                         "cannot sample %s: this processor has no such event; `perf list` shows "
                         "those that it has",
                         event->name);
    if (cause == EOPNOTSUPP)
        return error_set(
            error,
            "cannot sample %s: this machine can count it, but gives no interrupt to sample by",
            event->name);
    return error_system(error, cause, "cannot sample %s", event->name);
}

bool perf_counters_check(const struct counter_events *events, const struct perf_features *features,
                         struct error *error)
{
    for (unsigned i = 0; i < events->count; i++) {
        int cause = try_event(&events->items[i], features);
        if (cause)
            return explain_refusal(&events->items[i], cause, features, error);
    }
    return true;
}

int64_t perf_counters_joint_period_ns(const struct counter_events *events, int64_t period_ns)
{
    int64_t rates = 1;
    for (unsigned i = 0; i < events->count; i++)
        rates += events->items[i].rate_factor;
    return MAX(period_ns / rates, 1);
}

void perf_counters_init(struct perf_counters *counters, const struct counter_events *events,
                        const struct perf_ring *rings, size_t cpus)
{
    if (!events->count)
        return;
    *counters = (struct perf_counters){
        .rings = rings,
        .cpus = cpus,
        .ids_lock = memory_zeroed(1, sizeof(pthread_mutex_t)),
        .pmu_types = perf_counters_pmu_types(PMU_DEVICES),
        .most_hz = (uint64_t)MAX(proc_setting("kernel/perf_event_max_sample_rate", 100000), 1),
    };
    pthread_mutex_init(counters->ids_lock, NULL);
    for (unsigned i = 0; i < events->count; i++)
        array_push(counters, (struct perf_counter){events->items[i], .scale = 1});
}

void perf_counters_free(struct perf_counters *counters)
{
    array_free(counters);
    id_map_free(&counters->pmu_types);
    id_map_free(&counters->by_event_id);
    free(counters->ids_lock);
}

bool perf_counters_open(struct perf_counters *counters, const struct perf_config *given, pid_t tid,
                        int *fds)
{
    struct perf_config config = *given;
    for (size_t at = 0; at < counters->count * counters->cpus; at++) {
        size_t index = at / counters->cpus, place = at % counters->cpus;
        const struct counter_event *event = &counters->items[index].event;
        const struct perf_ring *ring = &counters->rings[place];
        uint64_t hz = (uint64_t)MAX(NS_PER_SECOND * event->rate_factor / config.period_ns, 1);
        config.window_bytes =
            ring_layout_window(ring->size, MAX(config.period_ns / event->rate_factor, 1));
        fds[at] = open_on_pmu(event, &counters->pmu_types, MIN(hz, counters->most_hz), &config, tid,
                              (int)ring->cpu);
        uint64_t id;
        if (fds[at] < 0 || !perf_ring_connect(ring, fds[at]) ||
            ioctl(fds[at], PERF_EVENT_IOC_ID, &id) < 0)
            return false;
        pthread_mutex_lock(counters->ids_lock);
        id_map_put(&counters->by_event_id, id, (uint32_t)index);
        pthread_mutex_unlock(counters->ids_lock);
    }
    return true;
}

/* The events of a thread are all enabled for as long as it runs, and at most one of them runs. */
static struct perf_counter_totals read_thread(const struct perf_counters *counters, const int *fds,
                                              size_t index)
{
    struct perf_counter_totals sum = {0};
    for (size_t place = 0; place < counters->cpus; place++) {
        struct perf_counter_totals one =
            perf_events_read_counter(fds[index * counters->cpus + place]);
        sum.count += one.count;
        sum.enabled_ns = MAX(sum.enabled_ns, one.enabled_ns);
        sum.running_ns += one.running_ns;
    }
    return sum;
}

void perf_counters_retire(struct perf_counters *counters, const int *fds)
{
    for (size_t index = 0; index < counters->count; index++)
        counters->items[index].closed_count += read_thread(counters, fds, index).count;
}

void perf_counters_read_turns(struct perf_counters *counters, const int *fds)
{
    for (size_t index = 0; index < counters->count; index++) {
        struct perf_counter *counter = &counters->items[index];
        if (!is_hardware(&counter->event))
            continue;
        struct perf_counter_totals totals = read_thread(counters, fds, index);
        counter->turns.enabled_ns += totals.enabled_ns;
        counter->turns.running_ns += totals.running_ns;
    }
}

void perf_counters_rescale(struct perf_counters *counters)
{
    array_each (counter, counters) {
        if (counter->turns.running_ns) {
            double scale = (double)counter->turns.enabled_ns / (double)counter->turns.running_ns;
            counter->scale = scale < LEAST_SCALE ? 1 : scale;
        }
        counter->turns = (struct perf_counter_totals){0};
    }
}

void perf_counters_add_metrics(struct perf_counters *counters, struct stream_writer *writer)
{
    array_each (counter, counters)
        counter->metric =
            stream_writer_metric(writer, &(struct metric_record){counter->event.name, "count"});
}

struct perf_counter *perf_counters_find(const struct perf_counters *counters, uint64_t event_id)
{
    if (!counters->count)
        return NULL;
    pthread_mutex_lock(counters->ids_lock);
    uint32_t index = id_map_get(&counters->by_event_id, event_id);
    pthread_mutex_unlock(counters->ids_lock);
    return index == NO_ID ? NULL : &counters->items[index];
}

void perf_counter_weigh(const struct perf_counter *counter, uint64_t events,
                        struct sample_record *sample)
{
    sample->metric = counter->metric;
    sample->value = (int64_t)MIN((double)events * counter->scale + 0.5, (double)QUANTITY_MAX_NS);
    sample->stack.estimated = counter->scale > 1;
}

void perf_counters_write_unsampled(const struct perf_counters *counters,
                                   struct stream_writer *writer, struct thread_id thread,
                                   int64_t time_ns)
{
    array_each (counter, counters) {
        if (counter->closed_count <= counter->sampled)
            continue;
        struct sample_record rest = {time_ns, thread, RECORD_NO_CPU, .stack.root = ROOT_UNSAMPLED};
        perf_counter_weigh(counter, counter->closed_count - counter->sampled, &rest);
        stream_writer_sample(writer, &rest);
    }
}
