#include "profile/lookups.h"

#include <stdatomic.h>

#include "base/clock.h"
#include "base/worker.h"

enum { MAX_WORKERS = 4 };

struct work {
    struct lookup_batch *batches;
    size_t count;
    atomic_size_t next_batch;
    atomic_size_t done;
    atomic_bool interrupted;
};

static void run_batch(struct work *work, struct lookup_batch *batch)
{
    for (size_t i = 0; i < batch->count && !work->interrupted; i++) {
        const struct symbol_frame *frames;
        size_t count = binary_lookup(batch->binary, batch->lookups[i].address, &frames);
        for (size_t j = 0; j < count; j++)
            array_push(&batch->frames, frames[j]);
        batch->lookups[i].frame_count = (uint32_t)count;
        work->done++;
    }
}

static bool is_first_of_its_binary(const struct work *work, size_t place)
{
    for (size_t i = 0; i < place; i++)
        if (work->batches[i].binary == work->batches[place].binary)
            return false;
    return true;
}

/* Two objects can share a binary, which only one thread may use. */
static void *run_worker(void *context)
{
    struct work *work = context;
    for (size_t first; (first = work->next_batch++) < work->count;) {
        const struct binary *binary = work->batches[first].binary;
        if (!binary || !is_first_of_its_binary(work, first))
            continue;
        for (size_t i = first; i < work->count; i++)
            if (work->batches[i].binary == binary)
                run_batch(work, &work->batches[i]);
    }
    return NULL;
}

static bool join_soon(pthread_t worker)
{
    int64_t deadline_ns = clock_wall_ns() + 50 * NS_PER_MS;
    struct timespec deadline = {deadline_ns / NS_PER_SECOND, deadline_ns % NS_PER_SECOND};
    return pthread_timedjoin_np(worker, NULL, &deadline) == 0;
}

bool lookups_run(struct lookup_batch *batches, size_t count, struct progress *progress)
{
    struct work work = {.batches = batches, .count = count};
    size_t total = 0;
    size_t binaries = 0;
    for (size_t i = 0; i < count; i++) {
        total += batches[i].binary ? batches[i].count : 0;
        binaries += batches[i].binary != NULL;
    }
    pthread_t workers[MAX_WORKERS];
    size_t wanted = worker_count(MIN(binaries, MAX_WORKERS));
    size_t started = 0;
    while (started < wanted && worker_start(&workers[started], run_worker, &work))
        started++;
    if (!started)
        run_worker(&work);
    for (size_t i = 0; i < started; i++)
        while (!join_soon(workers[i]))
            if (!progress_report(progress, "Reading symbols", work.done, total))
                work.interrupted = true;
    return !work.interrupted;
}
