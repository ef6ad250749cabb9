/* Measures how many busy CPUs one collector can follow.
 *
 * usage: replay CPUS MILLISECONDS SAMPLES COMMAND...
 *
 * It captures up to SAMPLES from the command and then stops it. The real sampler is attached to it,
 * with rings in ordinary memory for that many CPUs (the linker wraps some functions for this). They
 * are filled with the captured samples, as if a thread were busy on each CPU for so long at 999 Hz.
 * That is done twice: into one.er by one thread, and into many.er by as many as the sampler wants.
 * For each it prints the samples written, those that were unwound in parallel, and the nanoseconds
 * that draining, unwinding, encoding and compressing took for one. */
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/limit.h"
#include "base/worker.h"
#include "experiment/stream_store.h"
#include "sampler/perf/machine_cpus.h"
#include "sampler/perf/perf_watches.h"

#define PERIOD_NS (NS_PER_SECOND / 999)
#define CAPTURE_PERIOD_NS (200 * NS_PER_US)
/* Each segment has its stacks anew, which offsets the repetition of the samples. */
enum { SEGMENTS = 2 };
enum {
    TICKS_PER_PASS = 8,
    TICKS_PER_FLUSH = 19 * TICKS_PER_PASS,
    FIRST_TID = 1 << 23,
    MOST_RINGS = 4096
};

/* The start of a sample, as perf_events.c asks for it. The clock's reading may follow. */
struct sample_start {
    struct perf_event_header header;
    uint32_t pid, tid;
    uint64_t time_ns, event_id;
};

/* A record up to the end of the part of its window that is filled. */
struct captured {
    struct buffer bytes;
    uint64_t stack_bytes;
};

static ARRAY(struct captured) captured;
static struct perf_features features;
static size_t cpu_count;
static struct perf_ring *sample_rings[MOST_RINGS];
static int64_t true_period_ns;
static bool one_thread;
static int64_t parallel_samples;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker gives these names */
__typeof__(perf_ring_open) __real_perf_ring_open, __wrap_perf_ring_open;
__typeof__(perf_events_open) __real_perf_events_open, __wrap_perf_events_open;
__typeof__(machine_cpus_find) __wrap_machine_cpus_find;
__typeof__(ring_limits_read) __wrap_ring_limits_read;
__typeof__(worker_count) __real_worker_count, __wrap_worker_count;
__typeof__(target_unwind) __real_target_unwind, __wrap_target_unwind;

struct stack_record __wrap_target_unwind(struct target *target, struct thread_id thread,
                                         const struct target_capture *capture)
{
    struct stack_record stack = __real_target_unwind(target, thread, capture);
    parallel_samples += stack.frames == capture->early.stack.frames;
    return stack;
}

size_t __wrap_worker_count(size_t wanted)
{
    return one_thread ? 1 : MAX(__real_worker_count(wanted), 2);
}

struct machine_cpus __wrap_machine_cpus_find(const struct pid_list *tids)
{
    (void)tids;
    struct machine_cpus cpus = {.usable_count = cpu_count};
    for (unsigned cpu = 0; cpu < cpu_count; cpu++) {
        array_push(&cpus.all, cpu);
        array_push(&cpus.usable, true);
    }
    return cpus;
}

struct ring_limits __wrap_ring_limits_read(unsigned neighbours)
{
    return (struct ring_limits){SIZE_MAX, 0, SIZE_MAX, neighbours};
}

bool __wrap_perf_ring_open(struct perf_ring *ring, unsigned cpu, size_t size, size_t wake_bytes)
{
    (void)wake_bytes;
    size_t page_bytes = (size_t)getpagesize();
    void *memory =
        mmap(NULL, page_bytes + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *ring = (struct perf_ring){-1, cpu, memory, (uint8_t *)memory + page_bytes, size};
    if (!sample_rings[cpu])
        sample_rings[cpu] = ring;
    return memory != MAP_FAILED;
}

int __wrap_perf_events_open(enum perf_role role, const struct perf_config *config, pid_t tid,
                            unsigned cpu)
{
    (void)cpu;
    true_period_ns = config->period_ns;
    return __real_perf_events_open(role, config, tid, 0);
}

static void fail(const char *what)
{
    fprintf(stderr, "replay: %s\n", what);
    exit(1);
}

static void keep_samples(struct perf_ring *ring)
{
    struct perf_record record;
    struct perf_sample sample;
    perf_ring_refresh(ring);
    for (; perf_ring_read(ring, ring->tail, PERF_ROLE_SAMPLES, &record);
         perf_ring_release(ring, ring->tail + record.size)) {
        if (record.type != PERF_RECORD_SAMPLE || !perf_record_sample(&record, &features, &sample) ||
            !sample.capture.stack)
            continue;
        struct captured kept = {.stack_bytes = sample.capture.stack_bytes};
        const uint8_t *start = record.body.next - sizeof(struct sample_start);
        buffer_add(&kept.bytes, start,
                   (size_t)((const uint8_t *)sample.capture.stack - start) + kept.stack_bytes);
        array_push(&captured, kept);
    }
}

/* The command keeps to one CPU, so that one ring will do. */
static pid_t capture(char **command, size_t wanted)
{
    unsigned cpu = (unsigned)sched_getcpu();
    pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        worker_pin(cpu);
        raise(SIGSTOP);
        execvp(command[0], command);
        _exit(127);
    }
    waitpid(pid, NULL, WUNTRACED);
    struct perf_ring ring;
    struct perf_config config = {features, CAPTURE_PERIOD_NS,
                                 ring_layout_window(4 << 20, PERIOD_NS), .start_at_exec = true};
    int fd = __real_perf_events_open(PERF_ROLE_SAMPLES, &config, pid, cpu);
    if (fd < 0 || !__real_perf_ring_open(&ring, cpu, 4 << 20, 1) ||
        ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring.fd) < 0)
        fail("cannot open perf_event");
    for (kill(pid, SIGCONT); captured.count < wanted; keep_samples(&ring)) {
        if (waitpid(pid, NULL, WNOHANG))
            fail("the command ended too soon");
        usleep(2000);
    }
    kill(pid, SIGSTOP);
    waitpid(pid, NULL, WUNTRACED);
    close(fd);
    perf_ring_close(&ring);
    return pid;
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void put_bytes(const struct perf_ring *ring, uint64_t position, const void *bytes,
                      size_t length)
{
    size_t offset = position & (ring->size - 1), first = MIN(length, ring->size - offset);
    memcpy((uint8_t *)ring->data + offset, bytes, first);
    memcpy((uint8_t *)ring->data, (const uint8_t *)bytes + first, length - first);
}

/* Each CPU goes through the samples in order, from a place of its own. */
static void put_sample(size_t cpu, int64_t tick, int64_t time_ns)
{
    const struct perf_ring *ring = sample_rings[cpu];
    struct captured *sample =
        &captured.items[(cpu * captured.count / cpu_count + (size_t)tick) % captured.count];
    struct sample_start *start = (void *)sample->bytes.items;
    start->tid = FIRST_TID + (uint32_t)cpu;
    start->time_ns = (uint64_t)time_ns;
    if (features.counts)
        *(int64_t *)(start + 1) = tick * true_period_ns;
    uint64_t head = ring->control->data_head;
    put_bytes(ring, head, start, sample->bytes.count);
    put_bytes(ring, head + start->header.size - sizeof(uint64_t), &sample->stack_bytes,
              sizeof(uint64_t));
    ring->control->data_head = head + start->header.size;
}

static void ignore_thread(void *context, struct thread_id thread, int64_t time_ns)
{
    (void)context, (void)thread, (void)time_ns;
}

static void show_notice(void *context, const char *text)
{
    (void)context;
    fprintf(stderr, "replay: %s\n", text);
}

/* Returns the time that the collector took. */
static int64_t feed(struct sampler *sampler, struct stream_writer *writer, int64_t ticks)
{
    struct error error = {0};
    int64_t zero_ns = clock_monotonic_ns(), spent_ns = 0;
    for (int64_t tick = 1; tick <= ticks; tick++) {
        int64_t end_ns = zero_ns + tick * true_period_ns;
        for (size_t cpu = 0; cpu < cpu_count; cpu++)
            put_sample(cpu, tick, end_ns - hash_pair(cpu, 0) % true_period_ns);
        if (tick % TICKS_PER_PASS && tick < ticks)
            continue;
        spent_ns -= clock_monotonic_ns();
        sampler->methods->drain(sampler, end_ns);
        if (tick == ticks)
            stream_writer_finish(writer, end_ns, ENDING_COMPLETE, &error);
        else if (tick % TICKS_PER_FLUSH == 0)
            stream_writer_flush(writer, end_ns, &error);
        spent_ns += clock_monotonic_ns();
    }
    if (error.kind)
        fail(error.message);
    return spent_ns;
}

static void replay(pid_t pid, int64_t ticks, const char *path)
{
    bool denied;
    struct error error = {0};
    parallel_samples = 0;
    memset(sample_rings, 0, sizeof sample_rings);
    struct sampler *sampler = perf_sampler_open(
        &(struct sampler_options){&pid, 1, PERIOD_NS, .waits = true}, &denied, &error);
    struct stream_header header = {
        .zero = clock_anchor_now(), .period_ns = PERIOD_NS, .sampler = "perf", .rank = -1};
    struct experiment_plan plan = {path, .force = true};
    struct experiment *experiment = sampler ? experiment_create(&plan, &error) : NULL;
    struct stream_store *store =
        experiment && experiment_publish(experiment, &plan, &header.zero, &error)
            ? stream_store_create(experiment, "replay", false, &error)
            : NULL;
    if (!store)
        fail(error.message);
    struct sampler_output output = {
        stream_writer_create(&header, stream_store_sink(store), ticks * PERIOD_NS / SEGMENTS),
        .listener = {ignore_thread, ignore_thread, .notice = show_notice}};
    output.target = target_create(output.writer);
    sampler->methods->start(sampler, &output, &error);
    int64_t spent_ns = feed(sampler, output.writer, ticks);
    printf("%" PRIu64 " %" PRId64 " %" PRId64 "\n", stream_writer_totals(output.writer)->samples,
           parallel_samples, spent_ns / (ticks * (int64_t)cpu_count));
    sampler->methods->destroy(sampler);
    target_destroy(output.target);
    stream_writer_destroy(output.writer);
    stream_store_finish(store, ticks * PERIOD_NS);
    stream_store_destroy(store);
    experiment_close(experiment);
}

int main(int argc, char **argv)
{
    if (argc < 5 || (cpu_count = strtoul(argv[1], NULL, 10)) - 1 >= MOST_RINGS)
        fail("usage: replay CPUS MILLISECONDS SAMPLES COMMAND...");
    if (!perf_events_probe(&features))
        fail("perf_event is denied");
    limit_raise(RLIMIT_NOFILE);
    pid_t pid = capture(argv + 4, strtoul(argv[3], NULL, 10));
    one_thread = true;
    replay(pid, strtol(argv[2], NULL, 10), "one.er");
    one_thread = false;
    replay(pid, strtol(argv[2], NULL, 10), "many.er");
    return 0;
}
