#include "sampler/perf/pinned_readers.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/compatibility.h"
#include "base/worker.h"
#include "proc/proc.h"
#include "sampler/perf/delay_limit.h"
#include "sampler/perf/page_plans.h"

#define SLICE_NS (100 * NS_PER_US)
/* An interrupt may come between a wake-up and the switch that it has caused. */
#define PROMPT_TURN_NS (20 * NS_PER_US)
/* A reader is awaited for fewer samples than the rings take between two passes in any case. */
#define LONGEST_PATIENCE_NS (6 * NS_PER_MS)
enum { PATIENCE_PERIODS = 6, NAP_US = 400 };
enum { WAKE_SIGNAL = SIGIO, MAX_QUEUED = 128, COMPARED_BYTES = 512, KERNEL_COMPARED_BYTES = 2048 };
/* Read above the end of a copy that is full or whose thread is new, where no plan can foresee. */
enum { NEAR_PAGES = 16 };
/* One walk that needs the readers keeps them on for so many samples. */
enum { SAMPLES_PER_NEED = 100, MAX_CREDIT = 500, MAX_REST_SAMPLES = 1 << 16 };
/* Beyond so many, a CPU gets its reader only once it has been sampled. */
enum { FEW_CPUS = 8 };

struct reading {
    int32_t tid;
    int64_t sample_ns, began_ns, ended_ns;
    enum { TURNS_UNKNOWN, TURNS_ONE, TURNS_SEVERAL } turns; /* that the reader took for it */
    int64_t queued_ns; /* from the reader's waking to its one turn */
    bool in_kernel, top_unchanged;
    struct thread_memory memory;
};

struct reader {
    struct pinned_readers *all;
    pthread_t thread;
    bool sampled, tried, starting;
    pid_t tid;             /* 0 if it could not be started on its CPU */
    struct perf_ring ring; /* a second view of that CPU's samples */
    struct page_plan plan;
    int schedule_fd;
    struct proc_schedule schedule; /* as of the last reading */
    pthread_mutex_t lock;          /* for what follows, and held throughout a reading */
    int64_t began_ns;              /* its latest turn */
    struct reading *queue[MAX_QUEUED];
    size_t first, count;
    ARRAY(struct reading *) spare;
};

struct pinned_readers {
    const struct perf_watches *watches;
    struct reader *readers; /* by CPU */
    sem_t started;
    bool ending;
    pthread_mutex_t plans_lock;
    struct page_plans plans;
    struct thread_memory taken;
    struct delay_limit delay_limit;
    bool on;
    bool helped;           /* since they were last turned on */
    uint32_t credit;       /* samples for which they are still wanted */
    uint32_t rest_samples; /* for which they are not, since they were of no help */
    uint32_t next_rest_samples;
    size_t watches_added; /* when they were last switched */
};

static bool newest_sample(struct reader *reader, struct perf_record *record)
{
    struct perf_ring *ring = &reader->ring;
    uint64_t newest = UINT64_MAX;
    ring->tail = MAX(ring->tail, __atomic_load_n(&ring->control->data_tail, __ATOMIC_ACQUIRE));
    perf_ring_refresh(ring);
    for (; perf_ring_read(ring, ring->tail, PERF_ROLE_SAMPLES, record); ring->tail += record->size)
        if (record->type == PERF_RECORD_SAMPLE)
            newest = ring->tail;
    ring->tail = ring->head;
    return perf_ring_read(ring, newest, PERF_ROLE_SAMPLES, record);
}

/* Copies the thread's plan. False if it has none yet. */
static bool copy_plan(struct reader *reader, int32_t tid)
{
    pthread_mutex_lock(&reader->all->plans_lock);
    const struct page_plan *plan = page_plans_find(&reader->all->plans, tid);
    reader->plan.count = 0;
    reader->plan.recipe = plan ? plan->recipe : reader->all->plans.latest_recipe;
    for (size_t i = 0; plan && i < plan->count; i++)
        array_push(&reader->plan, plan->items[i]);
    pthread_mutex_unlock(&reader->all->plans_lock);
    return plan;
}

/* Reads the plan's pages but for those from `skipped` to `skipped_end`. */
static void fetch_plan(const struct page_plan *plan, uint64_t skipped, uint64_t skipped_end,
                       struct reading *reading)
{
    for (size_t at = 0, run; at < plan->count; at += run) {
        uint64_t address = plan->items[at].address;
        run = 1;
        if (address >= skipped && address < skipped_end)
            continue;
        while (at + run < plan->count &&
               plan->items[at + run].address == address + run * MEMORY_PAGE_BYTES &&
               plan->items[at + run].address != skipped)
            run++;
        thread_memory_fetch(&reading->memory, reading->tid, address, run);
    }
}

static bool top_is_unchanged(const struct target_capture *capture, const struct reading *reading)
{
    char top[KERNEL_COMPARED_BYTES];
    size_t length = MIN(capture->stack_bytes, reading->in_kernel ? sizeof top : COMPARED_BYTES);
    return !length || (proc_read_memory(reading->tid, capture->registers.values[REGISTER_SP], top,
                                        length) == length &&
                       memcmp(top, capture->stack, length) == 0);
}

static bool decode_sample(const struct perf_watches *watches, const struct perf_record *record,
                          struct perf_sample *sample)
{
    uint64_t period;
    return perf_counters_find(&watches->counters, record->event_id)
               ? perf_record_counter_sample(record, &watches->config.features, &period, sample)
               : perf_record_sample(record, &watches->config.features, sample);
}

static bool read_thread(struct reader *reader, struct reading *reading)
{
    struct perf_record record;
    struct perf_sample sample;
    if (!newest_sample(reader, &record) || !decode_sample(reader->all->watches, &record, &sample))
        return false;
    *reading = (struct reading){record.thread.tid, record.time_ns,
                                .in_kernel = (record.misc & PERF_RECORD_MISC_CPUMODE_MASK) ==
                                             PERF_RECORD_MISC_KERNEL,
                                .memory = reading->memory};
    /* The copy of a shallow stack is full too, if another mapping lies just above it. */
    bool looks_near =
        !copy_plan(reader, reading->tid) || (sample.capture.stack_is_cut && reader->plan.count);
    if (!looks_near && !reader->plan.count && !reader->plan.recipe.follow)
        return false;
    uint64_t sp = sample.capture.registers.values[REGISTER_SP];
    uint64_t near = memory_page_of(sp + sample.capture.stack_bytes);
    thread_memory_reset(&reading->memory, 0);
    if (looks_near)
        near += thread_memory_fetch(&reading->memory, reading->tid, near, NEAR_PAGES) *
                MEMORY_PAGE_BYTES;
    fetch_plan(&reader->plan, memory_page_of(sp), near, reading);
    if (reader->plan.recipe.follow) {
        target_capture_lend_stack(&sample.capture, &reading->memory);
        reading->memory.live_tid = reading->tid;
        reader->plan.recipe.follow(&reader->plan.recipe, &reading->memory);
        reading->memory.live_tid = 0;
    }
    reading->top_unchanged = top_is_unchanged(&sample.capture, reading);
    reading->ended_ns = clock_monotonic_ns();
    return reading->top_unchanged || reading->in_kernel;
}

static void count_turns(struct reader *reader, struct reading *reading)
{
    char text[96];
    struct proc_schedule before = reader->schedule;
    reader->schedule =
        proc_schedule_parse(proc_reread(reader->schedule_fd, text, sizeof text) ? text : "");
    reading->turns = !reader->schedule.runs                     ? TURNS_UNKNOWN
                     : reader->schedule.runs == before.runs + 1 ? TURNS_ONE
                                                                : TURNS_SEVERAL;
    reading->queued_ns = reader->schedule.waiting_ns - before.waiting_ns;
}

static void *run_reader(void *context)
{
    struct reader *reader = context;
    bool pinned = worker_pin(reader->ring.cpu);
    worker_hurry(SLICE_NS);
    reader->tid = pinned ? (pid_t)syscall(SYS_gettid) : 0;
    reader->schedule_fd = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
    sem_post(&reader->all->started);
    sigset_t wake;
    sigemptyset(&wake);
    sigaddset(&wake, WAKE_SIGNAL);
    while (pinned && !__atomic_load_n(&reader->all->ending, __ATOMIC_ACQUIRE)) {
        sigwaitinfo(&wake, NULL);
        int64_t began_ns = clock_monotonic_ns();
        pthread_mutex_lock(&reader->lock);
        if (!reader->spare.count)
            array_push(&reader->spare, memory_zeroed(1, sizeof(struct reading)));
        struct reading *reading = *array_last(&reader->spare);
        bool is_read = reader->count < MAX_QUEUED && read_thread(reader, reading);
        reading->began_ns = reader->began_ns = began_ns;
        count_turns(reader, reading);
        if (is_read)
            reader->queue[(reader->first + reader->count++) % MAX_QUEUED] =
                reader->spare.items[--reader->spare.count];
        pthread_mutex_unlock(&reader->lock);
    }
    if (reader->schedule_fd >= 0)
        close(reader->schedule_fd);
    return NULL;
}

/* An event whose descriptor has O_ASYNC signals its owner at every sample, also from the threads
 * that have inherited it. */
static void switch_signal(const struct reader *reader, int fd, bool on)
{
    struct f_owner_ex owner = {F_OWNER_TID, reader->tid};
    if (owner.pid && fcntl(fd, F_SETOWN_EX, &owner) == 0)
        fcntl(fd, F_SETFL, on ? O_ASYNC : 0);
}

void pinned_readers_follow(const struct pinned_readers *readers, size_t place, int fd)
{
    if (readers->on)
        switch_signal(&readers->readers[place], fd, true);
}

static void switch_signals_at(const struct pinned_readers *readers, size_t place, bool on)
{
    const struct perf_watches *watches = readers->watches;
    const struct reader *reader = &readers->readers[place];
    array_each (watch, &watches->all) {
        switch_signal(reader, (*watch)->fds[PERF_ROLE_SAMPLES * watches->cpus + place], on);
        for (size_t i = 0; i < watches->counters.count; i++)
            switch_signal(reader,
                          perf_watch_counter_fds(watches, *watch)[i * watches->cpus + place], on);
    }
}

static void switch_signals(struct pinned_readers *readers, bool on)
{
    for (size_t place = 0; place < readers->watches->cpus; place++)
        switch_signals_at(readers, place, on);
    readers->on = on;
    readers->watches_added = readers->watches->added;
}

/* Each has to get onto a busy CPU, so all are started before any is waited for. */
static void start_readers(struct pinned_readers *readers)
{
    const struct perf_watches *watches = readers->watches;
    size_t starting = 0;
    for (size_t place = 0; place < watches->cpus; place++) {
        struct reader *reader = &readers->readers[place];
        if (reader->tried || (!reader->sampled && watches->cpus > FEW_CPUS))
            continue;
        reader->tried = true;
        reader->ring = perf_watches_rings(watches, PERF_ROLE_SAMPLES)[place];
        reader->ring.unwrapped = (struct buffer){0};
        reader->starting = reader->ring.size && worker_start(&reader->thread, run_reader, reader);
        starting += reader->starting;
    }
    for (size_t at = 0; at < starting; at++)
        TEMP_FAILURE_RETRY(sem_wait(&readers->started));
    for (size_t place = 0; starting && place < watches->cpus; place++) {
        struct reader *reader = &readers->readers[place];
        if (reader->starting && !reader->tid)
            pthread_join(reader->thread, NULL);
        else if (reader->starting && readers->on)
            switch_signals_at(readers, place, true);
        reader->starting = false;
    }
}

struct pinned_readers *pinned_readers_create(const struct perf_watches *watches)
{
    struct pinned_readers *readers = memory_zeroed(1, sizeof *readers);
    *readers = (struct pinned_readers){watches, memory_zeroed(watches->cpus, sizeof(struct reader)),
                                       .plans_lock = PTHREAD_MUTEX_INITIALIZER};
    for (size_t place = 0; place < watches->cpus; place++)
        readers->readers[place] = (struct reader){readers, .lock = PTHREAD_MUTEX_INITIALIZER};
    sem_init(&readers->started, 0, 0);
    return readers;
}

static void drop_first(struct reader *reader)
{
    array_push(&reader->spare, reader->queue[reader->first]);
    reader->first = (reader->first + 1) % MAX_QUEUED;
    reader->count--;
}

static void stop_reader(struct reader *reader)
{
    if (reader->tid) {
        pthread_kill(reader->thread, WAKE_SIGNAL);
        pthread_join(reader->thread, NULL);
    }
    while (reader->count)
        drop_first(reader);
    array_each (reading, &reader->spare) {
        thread_memory_free(&(*reading)->memory);
        free(*reading);
    }
    array_free(&reader->spare);
    array_free(&reader->plan);
    buffer_free(&reader->ring.unwrapped);
}

void pinned_readers_destroy(struct pinned_readers *readers)
{
    if (!readers)
        return;
    if (readers->on)
        switch_signals(readers, false);
    __atomic_store_n(&readers->ending, true, __ATOMIC_RELEASE);
    for (size_t place = 0; place < readers->watches->cpus; place++)
        stop_reader(&readers->readers[place]);
    free(readers->readers);
    page_plans_clear(&readers->plans);
    thread_memory_free(&readers->taken);
    sem_destroy(&readers->started);
    free(readers);
}

/* When the thread was preempted, if it then stayed off the CPUs until `until_ns`, or else 0. The
 * switches after the sample are still in their rings, as records are taken in time order. */
static int64_t held_from_ns(const struct perf_watches *watches, int32_t tid, int64_t until_ns)
{
    int64_t left_ns = 0;
    for (size_t place = 0; place < watches->cpus; place++) {
        struct perf_ring ring = perf_watches_rings(watches, PERF_ROLE_TASKS)[place];
        struct perf_record record;
        bool ran = false;
        ring.unwrapped = (struct buffer){0};
        perf_ring_refresh(&ring);
        for (; perf_ring_read(&ring, ring.tail, PERF_ROLE_TASKS, &record) &&
               record.time_ns <= until_ns;
             ring.tail += record.size) {
            if (record.thread.tid != tid)
                continue;
            bool leaves = record.type == PERF_RECORD_SWITCH &&
                          record.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
            left_ns = record.time_ns;
            ran |= !leaves;
        }
        buffer_free(&ring.unwrapped);
        if (ran)
            return 0;
    }
    return left_ns;
}

/* A thread in the kernel runs none of its own code, but its system call may write to its stack, or
 * keep the CPU for long. So there either sign is enough: that it left at once, or the same top. */
static bool stood_still(struct pinned_readers *readers, const struct reading *reading,
                        bool call_is_watched)
{
    const struct perf_watches *watches = readers->watches;
    int64_t left_ns = watches->config.switches
                          ? held_from_ns(watches, reading->tid, reading->ended_ns)
                          : reading->ended_ns;
    if (!left_ns)
        return false;
    if (reading->in_kernel && reading->top_unchanged && watches->config.switches)
        return true;
    /* Most of this delay is the kernel's, so it can hide tens of microseconds of the thread's. */
    bool left_soon = delay_limit_admits(&readers->delay_limit, left_ns - reading->sample_ns);
    if (reading->turns == TURNS_ONE && reading->queued_ns <= PROMPT_TURN_NS)
        return true;
    /* It must have had no way to come round to the same top, or else the reader's wait must have
     * been for a system call to end or for other tasks. */
    bool others_ran =
        reading->turns == TURNS_ONE && reading->queued_ns <= reading->began_ns - left_ns;
    return left_soon &&
           (call_is_watched || reading->in_kernel || others_ran || reading->turns == TURNS_UNKNOWN);
}

/* On a busy CPU, other tasks can run for milliseconds while both the thread and the reader wait. */
static bool may_yet_read(const struct reader *reader, const struct perf_record *sample)
{
    const struct perf_watches *watches = reader->all->watches;
    if (!reader->all->on || reader->began_ns >= sample->time_ns)
        return false;
    int64_t now_ns = clock_monotonic_ns();
    return now_ns - sample->time_ns <
               MIN(PATIENCE_PERIODS * watches->needs.period_ns, LONGEST_PATIENCE_NS) &&
           held_from_ns(watches, sample->thread.tid, now_ns);
}

struct thread_memory *pinned_readers_take(struct pinned_readers *readers, size_t place,
                                          const struct perf_record *sample, bool call_is_watched)
{
    struct thread_memory *taken = &readers->taken;
    thread_memory_reset(taken, 0);
    struct reader *reader = &readers->readers[place];
    reader->sampled = true;
    if (!reader->tid)
        return taken;
    struct reading found = {0};
    pthread_mutex_lock(&reader->lock);
    while (may_yet_read(reader, sample)) {
        pthread_mutex_unlock(&reader->lock);
        usleep(NAP_US);
        pthread_mutex_lock(&reader->lock);
    }
    for (; reader->count && reader->queue[reader->first]->sample_ns <= sample->time_ns;
         drop_first(reader)) {
        struct reading *reading = reader->queue[reader->first];
        if (reading->sample_ns == sample->time_ns && reading->tid == sample->thread.tid) {
            found = *reading;
            reading->memory = *taken;
            *taken = found.memory;
        }
    }
    pthread_mutex_unlock(&reader->lock);
    if (found.tid && !stood_still(readers, &found, call_is_watched))
        thread_memory_reset(taken, 0);
    return taken;
}

void pinned_readers_learn(struct pinned_readers *readers, int32_t tid, bool whole)
{
    struct thread_memory *memory = &readers->taken;
    bool used = false;
    array_each (page, &memory->pages)
        used |= page->used;
    if (whole)
        memory->missed.count = 0;
    readers->credit -= readers->credit > 0;
    readers->rest_samples -= readers->rest_samples > 0;
    if ((used && whole) || (memory->recipe.follow && memory->pages.count)) {
        readers->helped = true;
        readers->credit = MIN(readers->credit + SAMPLES_PER_NEED, MAX_CREDIT);
    } else if ((memory->missed.count || memory->recipe.follow) && !readers->on &&
               !readers->rest_samples) {
        readers->credit = SAMPLES_PER_NEED;
    }
    if (!readers->credit)
        return;
    pthread_mutex_lock(&readers->plans_lock);
    page_plans_learn(&readers->plans, tid, memory);
    pthread_mutex_unlock(&readers->plans_lock);
}

void pinned_readers_review(struct pinned_readers *readers)
{
    bool wanted = readers->credit > 0;
    if (wanted)
        start_readers(readers);
    if (readers->on && !wanted) {
        /* A walk also wants more when it has gone astray, or where memory may not be read. */
        readers->next_rest_samples =
            readers->helped
                ? 0
                : MIN(2 * readers->next_rest_samples + SAMPLES_PER_NEED, MAX_REST_SAMPLES);
        readers->rest_samples = readers->next_rest_samples;
        readers->helped = false;
    }
    if (wanted != readers->on || (wanted && readers->watches_added != readers->watches->added))
        switch_signals(readers, wanted);
}
