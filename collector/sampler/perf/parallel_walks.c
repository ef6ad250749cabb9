#include "sampler/perf/parallel_walks.h"

#include "base/clock.h"
#include "base/worker.h"
#include "target/walker.h"

#define SLICE_NS NS_PER_MS
/* One thread has time to spare below the first. Past the last, the rest of the pass dominates. */
enum { FEWEST_BUSY_RINGS = 64, RINGS_PER_THREAD = 32, MAX_THREADS = 8 };
/* Bounds the memory. The rest of a ring is walked in its turn. */
enum { MAX_FRAMES_PER_RING = 8192 };
enum { SAMPLES_PER_TRIAL = 8192, TRIALS_PER_RETRY = 16 };

struct walked_sample {
    uint64_t position; /* in its ring */
    size_t first_frame;
    struct early_walk walk;
};

struct ring_walks {
    ARRAY(struct walked_sample) samples;
    struct frame_records frames;
    size_t taken;
};

struct walking_thread {
    struct parallel_walks *walks;
    pthread_t id;
    struct walker *walker;
    struct buffer unwrapped;
};

struct parallel_walks {
    const struct perf_watches *watches;
    size_t most_threads, thread_count;
    struct walking_thread threads[MAX_THREADS]; /* the first is the sampler's */
    pthread_mutex_t read_lock;
    const struct perf_merge *merge;
    struct target *target;
    ARRAY(struct ring_walks) rings; /* for each source of the merge */
    bool valid;                     /* for this pass */

    int64_t pass_began_ns; /* 0 if too few CPUs are busy */
    int64_t trial_ns, trial_samples;
    int64_t sample_ns[2]; /* in the latest trial of each way, by `alone` */
    size_t trials;
    bool alone;

    pthread_mutex_t lock; /* for what follows */
    pthread_cond_t work_came, work_done;
    size_t unclaimed, unfinished; /* entries of the merge's heap */
    bool ending;
};

static struct ring_walks *walks_of(struct parallel_walks *walks, const struct merge_source *source)
{
    return &walks->rings.items[source - walks->merge->sources.items];
}

static void walk_ring(struct walking_thread *thread, const struct merge_source *source)
{
    struct parallel_walks *walks = thread->walks;
    struct ring_walks found = *walks_of(walks, source);
    struct perf_ring ring = *source->ring;
    struct perf_record record;
    struct perf_sample sample;
    ring.unwrapped = thread->unwrapped;
    for (; perf_ring_read(&ring, ring.tail, PERF_ROLE_SAMPLES, &record) &&
           record.time_ns <= walks->merge->until_ns && found.frames.count < MAX_FRAMES_PER_RING;
         ring.tail += record.size) {
        if (record.type != PERF_RECORD_SAMPLE ||
            perf_counters_find(&walks->watches->counters, record.event_id) ||
            !perf_record_sample(&record, &walks->watches->config.features, &sample))
            continue;
        struct walked_sample walked = {ring.tail, found.frames.count};
        walked.walk = target_walk_early(walks->target, thread->walker, record.thread.pid,
                                        &sample.capture, &found.frames);
        if (walked.walk.stack.depth)
            array_push(&found.samples, walked);
    }
    thread->unwrapped = ring.unwrapped;
    *walks_of(walks, source) = found;
}

/* Called and left with the lock held. A helper that wakes late so holds nothing up. */
static void walk_unclaimed(struct walking_thread *thread)
{
    struct parallel_walks *walks = thread->walks;
    while (walks->unclaimed) {
        const struct merge_source *source = walks->merge->heap.items[--walks->unclaimed];
        if (source->role == PERF_ROLE_SAMPLES) {
            pthread_mutex_unlock(&walks->lock);
            walk_ring(thread, source);
            pthread_mutex_lock(&walks->lock);
        }
        if (!--walks->unfinished)
            pthread_cond_signal(&walks->work_done);
    }
}

static void *run_helper(void *context)
{
    struct walking_thread *thread = context;
    struct parallel_walks *walks = thread->walks;
    worker_hurry(SLICE_NS);
    pthread_mutex_lock(&walks->lock);
    for (walk_unclaimed(thread); !walks->ending; walk_unclaimed(thread))
        pthread_cond_wait(&walks->work_came, &walks->lock);
    pthread_mutex_unlock(&walks->lock);
    return NULL;
}

static void add_threads(struct parallel_walks *walks, size_t wanted)
{
    while (walks->thread_count < MIN(wanted, walks->most_threads)) {
        struct walking_thread *thread = &walks->threads[walks->thread_count];
        *thread = (struct walking_thread){walks, .walker = walker_create(&walks->read_lock)};
        if (!walks->thread_count || worker_start(&thread->id, run_helper, thread)) {
            walks->thread_count++;
        } else {
            walker_destroy(thread->walker);
            walks->most_threads = walks->thread_count;
        }
    }
}

struct parallel_walks *parallel_walks_create(const struct perf_watches *watches)
{
    struct parallel_walks *walks = memory_zeroed(1, sizeof *walks);
    *walks = (struct parallel_walks){watches,
                                     worker_count(MAX_THREADS),
                                     .read_lock = PTHREAD_MUTEX_INITIALIZER,
                                     .lock = PTHREAD_MUTEX_INITIALIZER,
                                     .work_came = PTHREAD_COND_INITIALIZER,
                                     .work_done = PTHREAD_COND_INITIALIZER};
    return walks;
}

void parallel_walks_destroy(struct parallel_walks *walks)
{
    if (!walks)
        return;
    pthread_mutex_lock(&walks->lock);
    walks->ending = true;
    pthread_cond_broadcast(&walks->work_came);
    pthread_mutex_unlock(&walks->lock);
    for (size_t at = 0; at < walks->thread_count; at++) {
        if (at)
            pthread_join(walks->threads[at].id, NULL);
        walker_destroy(walks->threads[at].walker);
        buffer_free(&walks->threads[at].unwrapped);
    }
    array_each (ring, &walks->rings) {
        array_free(&ring->samples);
        array_free(&ring->frames);
    }
    array_free(&walks->rings);
    free(walks);
}

void parallel_walks_run(struct parallel_walks *walks, const struct perf_merge *merge,
                        struct target *target)
{
    size_t busy_rings = 0;
    array_each (source, &merge->heap)
        busy_rings += (*source)->role == PERF_ROLE_SAMPLES;
    walks->valid = false;
    if (busy_rings < FEWEST_BUSY_RINGS || walks->most_threads < 2)
        return;
    walks->pass_began_ns = clock_monotonic_ns();
    if (walks->alone)
        return;
    add_threads(walks, busy_rings / RINGS_PER_THREAD);
    while (walks->rings.count < merge->sources.count)
        array_push(&walks->rings, (struct ring_walks){0});
    array_each (ring, &walks->rings)
        ring->samples.count = ring->frames.count = ring->taken = 0;
    walks->merge = merge;
    walks->target = target;

    pthread_mutex_lock(&walks->lock);
    walks->unclaimed = walks->unfinished = merge->heap.count;
    pthread_cond_broadcast(&walks->work_came);
    walk_unclaimed(&walks->threads[0]);
    while (walks->unfinished)
        pthread_cond_wait(&walks->work_done, &walks->lock);
    pthread_mutex_unlock(&walks->lock);
    walks->valid = target_early_walks_hold(target);
}

struct early_walk parallel_walks_take(struct parallel_walks *walks,
                                      const struct merge_source *source)
{
    walks->trial_samples += walks->pass_began_ns != 0;
    struct ring_walks *ring = walks->valid ? walks_of(walks, source) : NULL;
    for (; ring && ring->taken < ring->samples.count; ring->taken++) {
        struct walked_sample *sample = &ring->samples.items[ring->taken];
        if (sample->position > source->ring->tail)
            break;
        sample->walk.stack.frames = ring->frames.items + sample->first_frame;
        if (sample->position == source->ring->tail)
            return sample->walk;
    }
    return (struct early_walk){0};
}

void parallel_walks_end_pass(struct parallel_walks *walks)
{
    if (walks->pass_began_ns)
        walks->trial_ns += clock_monotonic_ns() - walks->pass_began_ns;
    walks->pass_began_ns = 0;
    if (walks->trial_samples < SAMPLES_PER_TRIAL)
        return;
    /* The first trial fills the caches, and says nothing. */
    if (walks->trials++)
        walks->sample_ns[walks->alone] = walks->trial_ns / walks->trial_samples;
    walks->trial_ns = walks->trial_samples = 0;
    bool retries = walks->trials % TRIALS_PER_RETRY == 0;
    walks->alone = (walks->sample_ns[true] < walks->sample_ns[false]) != retries;
}
