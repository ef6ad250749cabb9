#include "sampler/perf/perf_merge.h"

/* A ring with less room than this may have refused a record. */
enum { LARGEST_SAMPLE_BYTES = 65536, LARGEST_TASK_RECORD_BYTES = 512 };

static void add_source(struct perf_merge *merge, struct merge_source source)
{
    if (source.waits && !source.waits->size)
        source.waits = NULL;
    if (source.ring->size)
        array_push(&merge->sources, source);
}

void perf_merge_list(struct perf_merge *merge, const struct perf_watches *watches)
{
    merge->sources.count = 0;
    for (enum perf_role role = 0; role < PERF_ROLE_WAITS; role++) {
        for (size_t place = 0; place < watches->cpus; place++)
            add_source(merge, (struct merge_source){
                                  .ring = &perf_watches_rings(watches, role)[place],
                                  .role = role,
                                  .waits = &perf_watches_rings(watches, PERF_ROLE_WAITS)[place],
                                  .place = place});
        array_each (watch, &watches->own)
            add_source(merge, (struct merge_source){.ring = &(*watch)->rings[role],
                                                    .role = role,
                                                    .waits = &(*watch)->rings[PERF_ROLE_WAITS],
                                                    .watch = *watch});
    }
}

void perf_merge_free(struct perf_merge *merge)
{
    array_free(&merge->sources);
    array_free(&merge->heap);
}

static bool load(const struct perf_merge *merge, struct merge_source *source)
{
    struct perf_ring *ring = source->ring;
    if (ring->tail == ring->head)
        return false;
    if (!perf_ring_read(ring, ring->tail, source->role, &source->record)) {
        perf_ring_release(ring, ring->head);
        return false;
    }
    return source->record.time_ns <= merge->until_ns;
}

static void sift_down(struct perf_merge *merge, size_t at)
{
    struct merge_source **heap = merge->heap.items;
    for (size_t child; (child = 2 * at + 1) < merge->heap.count; at = child) {
        if (child + 1 < merge->heap.count &&
            heap[child + 1]->record.time_ns < heap[child]->record.time_ns)
            child++;
        if (heap[at]->record.time_ns <= heap[child]->record.time_ns)
            break;
        struct merge_source *later = heap[at];
        heap[at] = heap[child];
        heap[child] = later;
    }
}

void perf_merge_begin(struct perf_merge *merge, int64_t until_ns)
{
    merge->until_ns = until_ns;
    merge->heap.count = 0;
    merge->taken = false;
    array_each (source, &merge->sources) {
        perf_ring_refresh(source->ring);
        if (load(merge, source))
            array_push(&merge->heap, source);
    }
    for (size_t at = merge->heap.count / 2; at-- > 0;)
        sift_down(merge, at);
}

/* A ring is fullest just before a release, and the collector can be held up before any. */
static void release_record(struct perf_merge *merge, const struct merge_source *source)
{
    struct perf_ring *ring = source->ring;
    uint64_t tail = ring->tail;
    perf_ring_release(ring, tail + source->record.size);
    uint64_t written = perf_ring_written(ring);
    size_t largest_bytes =
        source->role == PERF_ROLE_TASKS ? LARGEST_TASK_RECORD_BYTES : LARGEST_SAMPLE_BYTES;
    if (written - tail < ring->size - MIN(largest_bytes, ring->size / 4))
        return;
    merge->may_have_filled[source->role] = true;
    if (ring->full_head <= ring->tail)
        ring->full_head = written;
}

const struct merge_source *perf_merge_next(struct perf_merge *merge)
{
    if (merge->taken) {
        struct merge_source *top = merge->heap.items[0];
        release_record(merge, top);
        if (!load(merge, top))
            merge->heap.items[0] = merge->heap.items[--merge->heap.count];
        sift_down(merge, 0);
    }
    merge->taken = merge->heap.count > 0;
    /* Other CPUs wrote the records, and the one after this is at one of the top's children. */
    struct merge_source **heap = merge->heap.items;
    if (merge->heap.count > 2) {
        const struct merge_source *next =
            heap[1 + (heap[2]->record.time_ns < heap[1]->record.time_ns)];
        perf_ring_prefetch(next->ring, next->record.size);
    }
    return merge->taken ? merge->heap.items[0] : NULL;
}
