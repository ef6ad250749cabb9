/* Sampling by perf_event, which the program does not notice. It takes program counters alone, and
 * so needs neither the memory nor the unwinding of a recording. */
#include <errno.h>
#include <linux/perf_event.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "libhotspan/background_thread.h"
#include "libhotspan/monitor/pc_sampler.h"
#include "proc/process_tree.h"
#include "sampler/perf/perf_events.h"

/* Not a round number, so as not to fall in step with the program's own rhythms. */
enum { SAMPLES_PER_SECOND = 999, DATA_PAGES = 16, DRAIN_MS = 20 };

struct cpu_ring {
    int fd;
    struct perf_event_mmap_page *control; /* NULL until the CPU's first event is opened */
};

static struct {
    const struct histogram *histogram;
    pid_t pid;
    pthread_t thread;
    sem_t started;
    sem_t stopping;
    int failure;
    ARRAY(int) events;
    ARRAY(struct cpu_ring) rings;
} sampling;

static size_t ring_bytes(void)
{
    return (1 + DATA_PAGES) * (size_t)getpagesize();
}

static bool follow_on_cpu(pid_t tid, int cpu)
{
    struct perf_event_attr clock = {.type = PERF_TYPE_SOFTWARE,
                                    .size = sizeof clock,
                                    .config = PERF_COUNT_SW_CPU_CLOCK,
                                    .sample_period = NS_PER_SECOND / SAMPLES_PER_SECOND,
                                    .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID,
                                    .inherit = 1,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1};
    int fd = (int)syscall(SYS_perf_event_open, &clock, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0)
        return errno == ESRCH || errno == ENODEV;
    array_push(&sampling.events, fd);
    struct cpu_ring *ring = &sampling.rings.items[cpu];
    if (ring->control)
        return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) == 0;
    void *memory = mmap(NULL, ring_bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory != MAP_FAILED)
        *ring = (struct cpu_ring){fd, memory};
    return ring->control;
}

static bool follow_thread(pid_t tid)
{
    /* So that no descriptor is opened and then lost for want of memory. */
    array_reserve(&sampling.events, sampling.events.count + 1 + sampling.rings.count);
    int guard = perf_events_open_swap_guard(tid);
    if (guard >= 0)
        array_push(&sampling.events, guard);
    for (size_t cpu = 0; cpu < sampling.rings.count; cpu++)
        if (!follow_on_cpu(tid, (int)cpu))
            return false;
    return true;
}

static void follow_other_threads(void *result)
{
    array_resize(&sampling.rings, (size_t)MAX(sysconf(_SC_NPROCESSORS_CONF), 1));
    struct pid_list tids = {0};
    process_tree_threads(sampling.pid, &tids);
    int failure = tids.count ? 0 : ENOENT;
    pid_t own_tid = (pid_t)syscall(SYS_gettid);
    for (size_t i = 0; !failure && i < tids.count; i++)
        if (tids.items[i] != own_tid && !follow_thread(tids.items[i]))
            failure = errno;
    array_free(&tids);
    *(int *)result = failure;
}

/* Records are whole words, so they can be read across the ring's end a word at a time. */
static void drain_ring(struct perf_event_mmap_page *control)
{
    const uint64_t *words = (const void *)((const char *)control + getpagesize());
    size_t word_count = DATA_PAGES * (size_t)getpagesize() / sizeof *words;
    uint64_t head = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE);
    for (uint64_t tail = control->data_tail; tail < head;) {
        size_t at = tail / sizeof *words;
        const struct perf_event_header *header = (const void *)&words[at % word_count];
        const uint32_t *pid = (const void *)&words[(at + 2) % word_count];
        /* Child processes inherit the events too. */
        if (header->type == PERF_RECORD_SAMPLE && (pid_t)*pid == sampling.pid)
            histogram_add(sampling.histogram, words[(at + 1) % word_count], 1);
        tail += MAX(header->size, sizeof *words);
    }
    __atomic_store_n(&control->data_tail, head, __ATOMIC_RELEASE);
}

static bool wait_for_stop(void)
{
    int64_t until_ns = clock_wall_ns() + DRAIN_MS * NS_PER_MS;
    struct timespec until = {until_ns / NS_PER_SECOND, until_ns % NS_PER_SECOND};
    return sem_timedwait(&sampling.stopping, &until) == 0;
}

static void close_events(void)
{
    array_each (fd, &sampling.events)
        close(*fd);
    array_free(&sampling.events);
    array_free(&sampling.rings);
}

static void *run(void *unused)
{
    pthread_setname_np(pthread_self(), BACKGROUND_THREAD_MONITOR);
    if (!memory_attempt(follow_other_threads, &sampling.failure))
        sampling.failure = ENOMEM;
    bool done = sampling.failure != 0;
    sem_post(&sampling.started);
    for (int64_t next_check_ns = 0; !done;) {
        done = wait_for_stop() || background_thread_outlives_program(&next_check_ns);
        array_each (ring, &sampling.rings)
            if (ring->control)
                drain_ring(ring->control);
    }
    return unused;
}

static void stop(void)
{
    sem_post(&sampling.stopping);
    pthread_join(sampling.thread, NULL);
    array_each (ring, &sampling.rings)
        if (ring->control)
            munmap(ring->control, ring_bytes());
    close_events();
}

static bool start(const struct histogram *histogram)
{
    sampling.histogram = histogram;
    sampling.pid = getpid();
    sem_init(&sampling.started, 0, 0);
    sem_init(&sampling.stopping, 0, 0);
    int failure = background_thread_start(&sampling.thread, run, NULL);
    if (!failure) {
        while (sem_wait(&sampling.started) != 0)
            continue;
        if ((failure = sampling.failure))
            stop();
    }
    if (failure)
        errno = failure;
    return !failure;
}

/* The kernel does not copy the rings into a child. */
const struct pc_sampler PC_SAMPLER_PERF = {SAMPLES_PER_SECOND, start, stop, close_events};
