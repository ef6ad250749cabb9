/* Measures how many busy CPUs one collector can follow.
 *
 * usage: replay CPUS MILLISECONDS SAMPLES COMMAND...
 *
 * It captures up to SAMPLES from the command and then stops it. The real sampler is attached to it,
 * with rings in ordinary memory for that many CPUs (the linker wraps four functions for this). They
 * are filled with the captured samples, as if a thread were busy on each CPU for so long at 999 Hz.
 * It prints the samples that were written, how many of them were cut, and the nanoseconds that
 * draining, unwinding, encoding and compressing took for each. */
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
#include "sampler/perf/machine_cpus.h"
#include "sampler/perf/perf_watches.h"

#define PERIOD_NS (NS_PER_SECOND / 999)
#define CAPTURE_PERIOD_NS (200 * NS_PER_US)
enum { TICKS_PER_PASS = 8, PASSES_PER_FLUSH = 19, FIRST_TID = 1 << 23, MAX_CPUS = 4096 };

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
static struct perf_ring *sample_rings[MAX_CPUS];
static int64_t true_period_ns;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker gives these names */
__typeof__(perf_ring_open) __real_perf_ring_open, __wrap_perf_ring_open;
__typeof__(perf_events_open) __real_perf_events_open, __wrap_perf_events_open;
__typeof__(machine_cpus_find) __wrap_machine_cpus_find;
__typeof__(ring_limits_read) __wrap_ring_limits_read;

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
        *(int64_t *)(start + 1) = (tick + 1) * true_period_ns;
    uint64_t head = ring->control->data_head;
    put_bytes(ring, head, start, sample->bytes.count);
    put_bytes(ring, head + start->header.size - sizeof(uint64_t), &sample->stack_bytes,
              sizeof(uint64_t));
    ring->control->data_head = head + start->header.size;
}

static bool discard_block(void *context, const void *block, size_t length, struct error *error)
{
    (void)context, (void)block, (void)length, (void)error;
    return true;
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

int main(int argc, char **argv)
{
    if (argc < 5 || (cpu_count = strtoul(argv[1], NULL, 10)) - 1 >= MAX_CPUS)
        fail("usage: replay CPUS MILLISECONDS SAMPLES COMMAND...");
    if (!perf_events_probe(&features))
        fail("perf_event is denied");
    limit_raise(RLIMIT_NOFILE);
    pid_t pid = capture(argv + 4, strtoul(argv[3], NULL, 10));

    bool denied;
    struct error error = {0};
    struct sampler *sampler = perf_sampler_open(
        &(struct sampler_options){&pid, 1, PERIOD_NS, .waits = true}, &denied, &error);
    if (!sampler)
        fail(error.message);
    int64_t zero_ns = clock_monotonic_ns(), spent_ns = 0, ticks = strtol(argv[2], NULL, 10);
    struct stream_header header = {.sampler = "perf", .zero.monotonic_ns = zero_ns};
    struct sampler_output output = {
        stream_writer_create(&header, (struct stream_sink){.write = discard_block}, 0),
        .listener = {ignore_thread, ignore_thread, .notice = show_notice}};
    output.target = target_create(output.writer);
    sampler->methods->start(sampler, &output, &error);

    zero_ns = clock_monotonic_ns();
    for (int64_t tick = 0; tick < ticks; tick++) {
        int64_t time_ns = zero_ns + tick * true_period_ns;
        for (size_t cpu = 0; cpu < cpu_count; cpu++)
            put_sample(cpu, tick, time_ns + hash_pair(cpu, 0) % true_period_ns);
        if ((tick + 1) % TICKS_PER_PASS && tick + 1 < ticks)
            continue;
        spent_ns -= clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
        sampler->methods->drain(sampler, time_ns + true_period_ns);
        if ((tick + 1) % (TICKS_PER_PASS * PASSES_PER_FLUSH) == 0 || tick + 1 == ticks)
            stream_writer_flush(output.writer, time_ns + true_period_ns, &error);
        spent_ns += clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    }
    const struct stream_totals *totals = stream_writer_totals(output.writer);
    printf("%" PRIu64 " %" PRIu64 " %" PRId64 "\n", totals->samples, totals->truncated,
           spent_ns / (ticks * (int64_t)cpu_count));
    sampler->methods->destroy(sampler);
    target_destroy(output.target);
    stream_writer_destroy(output.writer);
    return 0;
}
