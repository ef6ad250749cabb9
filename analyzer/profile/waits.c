#include "profile/waits.h"

#include <assert.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/search.h"
#include "profile/tables.h"

/* A shorter delay is the cost of any wake-up, and stays part of its wait. */
#define LEAST_LATENCY_NS (10 * NS_PER_US)
/* How far the kernel's figure for one wake-up may be from the truth. */
#define LATENCY_ERROR_NS (20 * NS_PER_US)
enum { MOST_CLASSES_APART = 4, SPANS_LOOKED_BACK = 1 << 14, MOST_PERIODS_FROM_A_SAMPLE = 16 };

void waits_free(struct profile *profile)
{
    array_free(&profile->waits);
    array_free(&profile->wait_objects);
    array_free(&profile->loader->latencies);
    array_free(&profile->loader->preemption_cursors);
    hash_index_free(&profile->loader->wait_object_index);
}

static uint32_t find_object(struct profile *profile, const struct wait_record *record)
{
    struct hash_index *index = &profile->loader->wait_object_index;
    const char *name = catalog_text(&profile->loader->catalog, record->name);
    uint32_t hash = hash_pair(record->address, (uintptr_t)name), id;
    for (struct hash_probe probe = hash_probe_for(hash); hash_index_next(index, &probe, &id);) {
        const struct profile_wait_object *known = &profile->wait_objects.items[id];
        if (known->recorded_name == name && known->address == record->address &&
            known->object == record->object && known->kind == record->kind)
            return id;
    }
    id = (uint32_t)profile->wait_objects.count;
    array_push(
        &profile->wait_objects,
        (struct profile_wait_object){record->kind, name, name, record->object, record->address});
    hash_index_add(index, hash, id);
    return id;
}

void waits_add_object(struct profile *profile, uint32_t id, int64_t time_ns,
                      const struct wait_record *record, bool borrowed)
{
    struct profile_thread *thread = &profile->threads.items[id];
    if (!thread->spans.count || profile->waits.count >= PROFILE_MAX_WAITS)
        return;
    struct profile_span *span = &thread->spans.items[profile_span_at(thread, time_ns)];
    if (span->start_ns > time_ns || span->state != THREAD_BLOCKED || span->wait_plus_one)
        return;
    array_push(&profile->waits,
               (struct profile_wait){find_object(profile, record), record->holder,
                                     record->holder_is_certain, time_ns, record->deadline_ns});
    span->wait_plus_one = profile->waits.count & PROFILE_MAX_WAITS;
    span->wait_is_borrowed = borrowed;
    loader_note_span_change(profile, span->start_ns);
}

void waits_add_latency(struct profile *profile, struct wake_latency latency)
{
    array_push(&profile->loader->latencies, latency);
}

void waits_name_locks(struct profile *profile, struct progress *progress)
{
    for (size_t *named = &profile->loader->named_wait_objects; *named < profile->wait_objects.count;
         ++*named) {
        struct profile_wait_object *lock = &profile->wait_objects.items[*named];
        struct profile_object *object =
            lock->object == NO_ID ? NULL : &profile->objects.items[lock->object];
        if (!object || object->record.kind != OBJECT_ELF)
            continue;
        if (!object->binary)
            object->binary = symbolizer_open(profile->symbolizer, &object->record, progress);
        struct binary_variable variable;
        if (!binary_find_variable(object->binary, lock->address, &variable))
            continue;
        /* No larger than one condition variable, it is the lock; otherwise it holds the lock. */
        uint64_t offset = variable.size_bytes <= 64 ? 0 : variable.offset & ~UINT64_C(7);
        char *name = offset ? memory_format("%s+0x%" PRIx64, variable.name, offset)
                            : memory_string(variable.name);
        lock->name = catalog_text(&profile->loader->catalog, name);
        free(name);
    }
}

struct span_list {
    ARRAY_OF(struct profile_span);
};

static bool is_woken(const struct profile_thread *thread, size_t span)
{
    const struct profile_span *spans = thread->spans.items;
    return span + 1 < thread->spans.count && spans[span].state == THREAD_BLOCKED &&
           spans[span + 1].state == THREAD_RUNNING;
}

static int64_t length_of(const struct profile_thread *thread, size_t span)
{
    return thread->spans.items[span + 1].start_ns - thread->spans.items[span].start_ns;
}

/* The kernel gives only the sum for several wake-ups. Each gets an equal share, or as much of that
 * as it is long; what the short ones cannot take goes to the others. */
static int64_t share_of_latency(const struct profile_thread *thread, size_t from, size_t to,
                                int64_t total_ns, size_t *count)
{
    int64_t share_ns = 0;
    for (int round = 0; round < 4; round++) {
        int64_t left_ns = total_ns, longer = 0;
        *count = 0;
        for (size_t i = from; i < to; i++) {
            if (!is_woken(thread, i))
                continue;
            ++*count;
            longer += length_of(thread, i) > share_ns;
            left_ns -= length_of(thread, i) > share_ns ? 0 : length_of(thread, i);
        }
        share_ns = longer ? left_ns / longer : share_ns;
    }
    return share_ns;
}

/* Copies spans [from, to) to `out`, ending each wait with its part of the latency. */
static void split_waits(struct profile *profile, const struct profile_thread *thread, size_t from,
                        size_t to, int64_t total_ns, struct span_list *out)
{
    size_t count;
    int64_t share_ns = share_of_latency(thread, from, to, total_ns, &count);
    for (size_t i = from; i < to; i++) {
        const struct profile_span *span = &thread->spans.items[i];
        array_push(out, *span);
        if (!is_woken(thread, i))
            continue;
        int64_t ran_ns = span[1].start_ns, woke_ns = MAX(ran_ns - share_ns, span->start_ns + 1);
        if (span->wait_plus_one && !span->wait_is_borrowed) {
            struct profile_wait *wait = &profile->waits.items[span->wait_plus_one - 1];
            wait->woke_from_ns = MAX(ran_ns - total_ns - LATENCY_ERROR_NS, span->start_ns);
            wait->woke_until_ns = count == 1 ? MIN(woke_ns + LATENCY_ERROR_NS, ran_ns) : ran_ns;
        }
        if (ran_ns - woke_ns >= LEAST_LATENCY_NS)
            array_push(out, (struct profile_span){woke_ns, STACK_EMPTY, THREAD_PREEMPTED});
    }
}

/* The first span that ends after that time. The last, which has not ended, is never before it. */
static size_t first_ending_after(const struct profile_thread *thread, int64_t time_ns)
{
    return search_first(i, thread->spans.count - 1, thread->spans.items[i + 1].start_ns > time_ns);
}

static void apply_latencies(struct profile *profile, const struct wake_latency *next,
                            const struct wake_latency *end)
{
    struct profile_thread *thread = &profile->threads.items[next->thread];
    if (!thread->spans.count)
        return;
    struct span_list tail = {0};
    size_t first = first_ending_after(thread, next->from_ns), done = first;
    for (; next < end; next++) {
        for (size_t from = first_ending_after(thread, next->from_ns); done < from; done++)
            array_push(&tail, thread->spans.items[done]);
        size_t to = MAX(done, first_ending_after(thread, next->until_ns));
        split_waits(profile, thread, done, to, next->ns, &tail);
        done = to;
    }
    for (; done < thread->spans.count; done++)
        array_push(&tail, thread->spans.items[done]);
    loader_note_span_change(profile, thread->spans.items[first].start_ns);
    assert(first + tail.count >= thread->spans.count);
    thread->spans.count = first;
    array_each (span, &tail)
        array_push(&thread->spans, *span);
    array_free(&tail);
}

static int compare_latencies(const void *left, const void *right)
{
    const struct wake_latency *a = left, *b = right;
    return a->thread != b->thread ? COMPARE(a->thread, b->thread) : COMPARE(a->from_ns, b->from_ns);
}

static void split_off_latencies(struct profile *profile)
{
    typeof(profile->loader->latencies) *all = &profile->loader->latencies;
    array_sort(all, compare_latencies);
    for (size_t from = 0, to = 0; from < all->count; from = to) {
        while (to < all->count && all->items[to].thread == all->items[from].thread)
            to++;
        apply_latencies(profile, all->items + from, all->items + to);
    }
    array_free(all);
}

int profile_wait_class(int64_t length_ns)
{
    int octave = 63 - __builtin_clzll((uint64_t)MAX(length_ns, 2));
    return 2 * octave + (int)(length_ns >> (octave - 1) & 1);
}

/* A wait that was seen, which can stand for the unseen ones of its thread. */
struct seen_wait {
    uint64_t key; /* its stack, if that must match, and its class of length */
    size_t span;
};

struct seen_waits {
    ARRAY_OF(struct seen_wait);
};

static int compare_seen(const void *left, const void *right)
{
    const struct seen_wait *a = left, *b = right;
    return a->key != b->key ? COMPARE(a->key, b->key) : COMPARE(a->span, b->span);
}

static uint64_t key_of(uint32_t stack, int length_class)
{
    return id_map_key(stack, (uint32_t)length_class);
}

/* Of the waits that are nearest to that one in length, the nearest in order; or NULL. */
static const struct profile_span *find_similar(const struct profile_thread *thread,
                                               const struct seen_waits *seen, uint32_t stack,
                                               size_t span)
{
    int length_class = profile_wait_class(length_of(thread, span));
    for (int step = 0; seen->count && step <= 2 * MOST_CLASSES_APART; step++) {
        struct seen_wait wanted = {
            key_of(stack, length_class + (step % 2 ? (step + 1) / 2 : -step / 2)), span};
        size_t at = search_first(i, seen->count, compare_seen(&seen->items[i], &wanted) >= 0);
        const struct seen_wait *later =
            at < seen->count && seen->items[at].key == wanted.key ? &seen->items[at] : NULL;
        const struct seen_wait *earlier =
            at && seen->items[at - 1].key == wanted.key ? &seen->items[at - 1] : NULL;
        if (earlier || later)
            return &thread->spans
                        .items[!later || (earlier && span - earlier->span < later->span - span)
                                   ? earlier->span
                                   : later->span];
    }
    return NULL;
}

static bool is_seen(const struct profile *profile, const struct profile_span *span)
{
    return span->stack != STACK_EMPTY &&
           !(profile->stack_marks.items[span->stack] & MARK_ESTIMATED);
}

/* Every wait's length is known, and the chance that the collector saw it depends on that length. So
 * among a thread's waits of about one length, those that were seen are a fair sample, and each of
 * the others takes the stack of the nearest of them. Objects are passed on in the same way, among
 * the waits that have one stack. */
static void estimate_blocked(struct profile *profile, struct profile_thread *thread, size_t from)
{
    struct seen_waits stacks = {0}, objects = {0};
    struct profile_span *spans = thread->spans.items;
    for (size_t i = from - MIN(from, SPANS_LOOKED_BACK); i + 1 < thread->spans.count; i++) {
        if (spans[i].state != THREAD_BLOCKED || !is_seen(profile, &spans[i]))
            continue;
        int length_class = profile_wait_class(length_of(thread, i));
        array_push(&stacks, (struct seen_wait){key_of(STACK_EMPTY, length_class), i});
        if (spans[i].wait_plus_one && !spans[i].wait_is_borrowed)
            array_push(&objects, (struct seen_wait){key_of(spans[i].stack, length_class), i});
    }
    array_sort(&stacks, compare_seen);
    array_sort(&objects, compare_seen);
    for (size_t i = from; i + 1 < thread->spans.count; i++) {
        struct profile_span *span = &spans[i];
        const struct profile_span *model = span;
        if (span->state != THREAD_BLOCKED)
            continue;
        if (span->stack == STACK_EMPTY && (model = find_similar(thread, &stacks, STACK_EMPTY, i)))
            span->stack = tables_estimated_stack(profile, model->stack);
        if (model && !model->wait_plus_one)
            model = find_similar(thread, &objects, model->stack, i);
        if (model && !span->wait_plus_one) {
            span->wait_plus_one = model->wait_plus_one;
            span->wait_is_borrowed = true;
        }
    }
    array_free(&stacks);
    array_free(&objects);
}

uint32_t waits_estimate_from_sample(struct profile *profile, uint32_t stack)
{
    while (stack >= ROOT_COUNT && profile->stack_marks.items[stack] & MARK_KERNEL)
        stack = profile->stacks.items[stack].parent;
    if (stack < ROOT_COUNT)
        return STACK_EMPTY;
    struct profile_stack seen = profile->stacks.items[stack];
    return tables_estimated_stack(profile, tables_stack(profile, seen.parent, seen.location));
}

/* Goes on to the sample with that time and stack. A thread that was woken is still in its wait. One
 * that was preempted, or yielded, is taken to be where it was sampled nearest in running time. */
static void estimate_preempted(struct profile *profile, struct profile_thread *thread,
                               struct preemption_cursor *cursor, int64_t time_ns, uint32_t stack)
{
    struct profile_span *spans = thread->spans.items;
    int64_t reach_ns = MOST_PERIODS_FROM_A_SAMPLE *
                       MIN(profile->streams.items[thread->stream].header.period_ns, NS_PER_SECOND);
    int64_t until_next_ns = 0, since_last_ns = 0;
    size_t end = cursor->span;
    for (; end < thread->spans.count && spans[end].start_ns < time_ns; end++)
        if (spans[end].state == THREAD_RUNNING)
            until_next_ns +=
                MIN(profile_span_end_ns(profile, thread, end), time_ns) - spans[end].start_ns;
    for (size_t i = cursor->span; i < end; i++) {
        if (spans[i].state == THREAD_RUNNING)
            since_last_ns +=
                MIN(profile_span_end_ns(profile, thread, i), time_ns) - spans[i].start_ns;
        if (spans[i].state != THREAD_PREEMPTED || spans[i].stack != STACK_EMPTY)
            continue;
        int64_t to_last_ns = cursor->stack == STACK_EMPTY ? INT64_MAX : since_last_ns;
        int64_t to_next_ns = stack == STACK_EMPTY ? INT64_MAX : until_next_ns - since_last_ns;
        if (profile_span_follows_waking(profile, thread, &spans[i]))
            spans[i].stack = spans[i - 1].stack;
        else if (i && spans[i - 1].state != THREAD_ABSENT &&
                 MIN(to_last_ns, to_next_ns) <= reach_ns)
            spans[i].stack = waits_estimate_from_sample(
                profile, to_last_ns <= to_next_ns ? cursor->stack : stack);
    }
    *cursor = (struct preemption_cursor){end, stack == STACK_EMPTY ? cursor->stack : stack};
}

static bool samples_its_waits(const struct profile *profile, const struct profile_thread *thread)
{
    return thread->spans.count &&
           profile->streams.items[thread->stream].header.traits & STREAM_WAITS_SAMPLED;
}

void waits_settle(struct profile *profile)
{
    split_off_latencies(profile);
    int64_t from_ns = profile->loader->change.spans_ns, changed_ns = from_ns;
    bool any = false;
    array_resize(&profile->loader->preemption_cursors, profile->threads.count);
    struct preemption_cursor *cursors = profile->loader->preemption_cursors.items;
    for (size_t id = 0; from_ns != INT64_MAX && id < profile->threads.count; id++) {
        struct profile_thread *thread = &profile->threads.items[id];
        if (!samples_its_waits(profile, thread))
            continue;
        any = true;
        size_t from = cursors[id].span = first_ending_after(thread, from_ns - 1);
        const struct profile_span *first = &thread->spans.items[from];
        bool has_ended = from + 1 < thread->spans.count;
        if (first->state == THREAD_PREEMPTED ||
            (has_ended && first->state == THREAD_BLOCKED && !first->wait_plus_one))
            changed_ns = MIN(changed_ns, first->start_ns);
        if (has_ended)
            estimate_blocked(profile, thread, from);
    }
    const struct profile_samples *samples = &profile->samples;
    for (size_t i = any ? profile_sample_at(profile, from_ns) : samples->count; i < samples->count;
         i++) {
        struct profile_thread *thread = &profile->threads.items[samples->thread[i]];
        if (samples->stack[i] >= ROOT_COUNT && samples_its_waits(profile, thread))
            estimate_preempted(profile, thread, &cursors[samples->thread[i]], samples->time_ns[i],
                               samples->stack[i]);
    }
    for (size_t id = 0; any && id < profile->threads.count; id++)
        if (samples_its_waits(profile, &profile->threads.items[id]))
            estimate_preempted(profile, &profile->threads.items[id], &cursors[id], INT64_MAX,
                               STACK_EMPTY);
    loader_note_span_change(profile, changed_ns);
}
