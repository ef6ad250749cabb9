#include "analysis/wait_holder.h"

#include <math.h>

#include "base/clock.h"

enum { PROBES = 512, LONGEST_CONVOY = 16, MOST_HELPERS = 3 };
static const double most = 0.6, least_known_share = 0.3;
/* From a thread's asking for a wake-up until another CPU has heard of it. */
static const int64_t wake_delivery_ns = 300 * NS_PER_US;
/* How long a woken thread is taken to have waited for a CPU, where the kernel did not say. */
static const int64_t unknown_latency_ns = 10 * NS_PER_MS;

void holder_search_free(struct holder_search *search)
{
    free(search->callers);
}

/* Polling shares out running and preempted time in whole polls, so there either may have run. */
static bool ran_within(const struct profile *profile, const struct profile_thread *thread,
                       struct interval time)
{
    const struct profile_span *spans = thread->spans.items;
    for (size_t at = profile_span_at(thread, time.start_ns);
         at < thread->spans.count && spans[at].start_ns <= time.stop_ns; at++)
        if (spans[at].state == THREAD_RUNNING ||
            (spans[at].state == THREAD_PREEMPTED && profile_is_polled(profile, thread)))
            return true;
    return false;
}

/* When the thread that ended the wait must have been running. Empty if the wait has not ended. */
static struct interval waking_time(const struct profile *profile,
                                   const struct profile_thread *thread,
                                   const struct profile_span *span)
{
    const struct profile_wait *wait = profile_span_wait(profile, span);
    const struct stream_header *header = &profile->streams.items[thread->stream].header;
    if (span == array_last(&thread->spans) || span[1].state == THREAD_ABSENT)
        return (struct interval){0, -1};
    int64_t end_ns = span[1].start_ns, poll_ns = MIN(header->period_ns, NS_PER_SECOND);
    if (profile_is_polled(profile, thread))
        return (struct interval){end_ns - 2 * poll_ns, end_ns + poll_ns};
    int64_t from_ns = wait->woke_until_ns ? wait->woke_from_ns : end_ns - unknown_latency_ns;
    return (struct interval){MAX(from_ns - wake_delivery_ns, span->start_ns),
                             wait->woke_until_ns ? wait->woke_until_ns : end_ns};
}

/* A futex can be woken only from its own process, and a pipe or a socket only by the process that
 * has the other end. If just one thread of that process was running at the time, it did it. */
uint32_t wait_find_holder(const struct profile *profile, uint32_t id,
                          const struct profile_span *span)
{
    const struct profile_thread *waiter = &profile->threads.items[id];
    const struct profile_wait *wait = profile_span_wait(profile, span);
    if (!wait || span->wait_is_borrowed || !wait->holder.pid)
        return NO_ID;
    struct interval time = waking_time(profile, waiter, span);
    bool timed_out = wait->deadline_ns && wait->deadline_ns <= time.stop_ns;
    if (!wait->holder_is_certain && (timed_out || time.stop_ns < time.start_ns))
        return NO_ID;
    uint32_t found = NO_ID, count = 0;
    for (uint32_t other = 0; other < profile->threads.count; other++) {
        const struct profile_thread *thread = &profile->threads.items[other];
        if (other == id || thread->id.pid != wait->holder.pid || thread->stream != waiter->stream)
            continue;
        bool is_named = thread->id.tid == wait->holder.tid;
        if (wait->holder_is_certain ? !is_named : !ran_within(profile, thread, time))
            continue;
        if (is_named)
            return other;
        found = other;
        count++;
    }
    return count == 1 ? found : NO_ID;
}

/* What a holder was doing at one instant of a wait. */
struct holder_sample {
    uint32_t thread, stack;
    double weight;
    const struct span_piece *wait;
    struct span_piece own_wait; /* if it was blocked itself; otherwise its span is NULL */
};

struct holder_samples {
    ARRAY_OF(struct holder_sample);
    size_t known_probes;
};

static const struct profile_span *span_at(const struct profile *profile, uint32_t id,
                                          int64_t time_ns)
{
    const struct profile_thread *thread = &profile->threads.items[id];
    const struct profile_span *span =
        thread->spans.count ? &thread->spans.items[profile_span_at(thread, time_ns)] : NULL;
    return span && span->start_ns <= time_ns && span->state != THREAD_ABSENT ? span : NULL;
}

/* A runtime may park each waiter for a lock on a futex of its own, so the place counts too. */
static bool waits_alike(const struct holder_search *search, const struct profile_span *one,
                        const struct profile_span *other)
{
    const struct profile *profile = search->profile;
    const struct profile_wait *a = profile_span_wait(profile, one),
                              *b = profile_span_wait(profile, other);
    if (!a || !b)
        return false;
    const struct profile_wait_object *objects = profile->wait_objects.items;
    return objects[a->object].name == objects[b->object].name ||
           (!a->holder_is_certain && profile_wait_object_is_nameless(&objects[a->object]) &&
            search->sites->of_stack[one->stack] == search->sites->of_stack[other->stack]);
}

/* The thread that was in the way at `*time_ns`. Where waiters hand a lock on in turn, that is not
 * the one that ended this wait, which was itself still waiting then. */
static uint32_t follow_convoy(const struct holder_search *search, const struct span_piece *piece,
                              int64_t *time_ns)
{
    const struct profile *profile = search->profile;
    const struct profile_span *span = piece->span;
    const struct profile_wait *wait = profile_span_wait(profile, span);
    uint32_t holder = wait_find_holder(profile, piece->thread, span);
    /* An owner that did not end the wait is known to have held the lock only when it was seen to.
     */
    struct interval waking = waking_time(profile, &profile->threads.items[piece->thread], span);
    if (holder != NO_ID && profile->wait_objects.items[wait->object].kind == WAIT_ON_LOCK &&
        waking.start_ns <= waking.stop_ns &&
        !ran_within(profile, &profile->threads.items[holder], waking))
        *time_ns = wait->seen_ns + (profile_is_polled(profile, &profile->threads.items[holder])
                                        ? MIN(profile->period_ns, NS_PER_SECOND) / 2
                                        : 0);
    for (int step = 0; holder != NO_ID && step < LONGEST_CONVOY; step++) {
        span = span_at(profile, holder, *time_ns);
        if (!span || !waits_alike(search, span, piece->span))
            return span ? holder : NO_ID;
        holder = wait_find_holder(profile, holder, span);
    }
    return NO_ID;
}

/* A running holder is known by its samples near that instant but within the wait. A brief wait
 * seldom has one, which then weighs more. */
static void probe_holder(const struct holder_search *search, const struct span_piece *piece,
                         int64_t time_ns, struct holder_samples *found)
{
    const struct profile *profile = search->profile;
    uint32_t holder = follow_convoy(search, piece, &time_ns);
    if (holder == NO_ID)
        return;
    found->known_probes++;
    const struct profile_thread *thread = &profile->threads.items[holder];
    const struct profile_span *span = span_at(profile, holder, time_ns);
    int64_t from_ns = MAX(span->start_ns, piece->span->start_ns);
    int64_t until_ns =
        MIN(profile_span_end_ns(profile, thread, (size_t)(span - thread->spans.items)),
            MAX(piece->stop_ns, time_ns + 1));
    struct holder_sample sample = {holder, span->stack, 1, piece};
    if (span->state == THREAD_BLOCKED)
        sample.own_wait =
            (struct span_piece){from_ns, until_ns, holder, span->stack, THREAD_BLOCKED, span};
    /* One with no stack still counts for its thread. */
    array_push(found, sample);
    if (span->state != THREAD_RUNNING)
        return;
    int64_t reach_ns = MIN(profile->period_ns, NS_PER_SECOND) / 2 + 1;
    from_ns = MAX(from_ns, time_ns - reach_ns);
    until_ns = MIN(until_ns, time_ns + reach_ns);
    const struct profile_samples *samples = &profile->samples;
    for (size_t i = profile_sample_at(profile, from_ns);
         i < samples->count && samples->time_ns[i] < until_ns; i++)
        if (samples->thread[i] == holder && samples->stack[i] >= ROOT_COUNT)
            array_push(found, (struct holder_sample){
                                  holder, samples->stack[i],
                                  (double)profile->weights.items[samples->weight[i]].value /
                                      (double)(until_ns - from_ns)});
}

/* Probes at even steps through the waits' time, laid end to end. */
static struct holder_samples probe_holders(const struct holder_search *search,
                                           const struct span_pieces *waits)
{
    struct holder_samples found = {0};
    double total_ns = 0, passed_ns = 0;
    array_each (piece, waits)
        total_ns += (double)(piece->stop_ns - piece->start_ns);
    size_t probe = 0;
    array_each (piece, waits) {
        double ns = (double)(piece->stop_ns - piece->start_ns), at_ns;
        for (;
             probe < PROBES && (at_ns = ((double)probe + 0.5) * total_ns / PROBES - passed_ns) < ns;
             probe++)
            probe_holder(search, piece,
                         MIN(piece->start_ns + (int64_t)fmax(0, at_ns), piece->stop_ns - 1),
                         &found);
        passed_ns += ns;
    }
    return found;
}

static const uint32_t several_callers = NO_ID;

/* By function: 0 if it has no caller, that caller plus one, or `several_callers`. */
static uint32_t *find_callers(const struct profile *profile)
{
    uint32_t *callers = memory_zeroed(profile->functions.count + 1, sizeof *callers);
    for (uint32_t stack = ROOT_COUNT; stack < profile->stacks.count; stack++) {
        uint32_t parent = profile->stacks.items[stack].parent;
        uint32_t caller =
            parent < ROOT_COUNT ? NO_ID : profile_stack_leaf(profile, parent)->function;
        const struct profile_location *location = profile_stack_location(profile, stack);
        for (uint32_t i = location->frame_count; i-- > 0;) {
            uint32_t function = profile->frames.items[location->first_frame + i].function;
            if (caller != NO_ID && caller != function && callers[function] != caller + 1)
                callers[function] = callers[function] ? several_callers : caller + 1;
            caller = function;
        }
    }
    return callers;
}

struct function_share {
    uint32_t function;
    double weight, depth;
    size_t last_sample; /* plus one, so that recursion counts once */
};

static int compare_depths(const void *left, const void *right)
{
    const struct function_share *a = left, *b = right;
    return a->depth != b->depth ? COMPARE(a->depth, b->depth) : COMPARE(a->function, b->function);
}

/* Fills `common` with the functions that most of the samples are in, from the root. */
static void find_common_path(const struct profile *profile, const struct holder_samples *samples,
                             struct function_list *common)
{
    ARRAY(struct function_share) shares = {0};
    struct id_map places = {0};
    double total = 0;
    for (size_t i = 0; i < samples->count; i++) {
        fold_stack_path(profile, samples->items[i].stack, common);
        total += common->count ? samples->items[i].weight : 0;
        for (size_t depth = 0; depth < common->count; depth++) {
            uint32_t function = common->items[depth];
            uint32_t place = id_map_get(&places, function);
            if (place >= shares.count) {
                place = (uint32_t)shares.count;
                id_map_put(&places, function, place);
                array_push(&shares, (struct function_share){function, .depth = (double)depth});
            }
            struct function_share *share = &shares.items[place];
            share->weight += share->last_sample == i + 1 ? 0 : samples->items[i].weight;
            share->last_sample = i + 1;
        }
    }
    array_sort(&shares, compare_depths);
    common->count = 0;
    array_each (share, &shares)
        if (share->weight >= most * total &&
            total >= least_known_share * (double)samples->known_probes)
            array_push(common, share->function);
    array_free(&shares);
    id_map_free(&places);
}

/* The innermost of the program's functions that most of the samples are in. A helper, which is
 * inlined or has other callers too, says less than the function that called it. */
static struct wait_holder choose_function(struct holder_search *search,
                                          const struct holder_samples *samples)
{
    const struct profile *profile = search->profile;
    struct function_list common = {0}, own = {0};
    find_common_path(profile, samples, &common);
    array_push(&common, NO_ID);
    call_site_callers(profile, &common, common.count - 1, &own);
    if (own.count && !search->callers)
        search->callers = find_callers(profile);
    size_t at = 0;
    while (at + 2 < own.count && at <= MOST_HELPERS &&
           (search->callers[own.items[at]] == several_callers ||
            profile->functions.items[own.items[at]].inlined))
        at++;
    at = at > MOST_HELPERS ? 0 : at;
    struct wait_holder holder = {.function = own.count ? own.items[at] : NO_ID, .under = NO_ID};
    if (!at && own.count > 2 && search->callers[own.items[1]] != several_callers)
        holder.under = own.items[1];
    array_free(&common);
    array_free(&own);
    return holder;
}

static bool stack_holds(const struct profile *profile, uint32_t stack, uint32_t function)
{
    for (; stack != STACK_EMPTY; stack = profile->stacks.items[stack].parent) {
        const struct profile_location *location = profile_stack_location(profile, stack);
        for (uint32_t i = 0; i < location->frame_count; i++)
            if (profile->frames.items[location->first_frame + i].function == function)
                return true;
    }
    return false;
}

/* Of the threads that were seen in the function, the one that was in the way most. With no function
 * in common, it must have been for most of the time. */
static bool choose_thread(const struct profile *profile, const struct holder_samples *samples,
                          struct wait_holder *holder)
{
    double *probes = memory_zeroed(profile->threads.count, sizeof *probes);
    bool *is_in_function = memory_zeroed(profile->threads.count, sizeof *is_in_function);
    array_each (sample, samples) {
        probes[sample->thread] += sample->wait != NULL;
        is_in_function[sample->thread] = is_in_function[sample->thread] ||
                                         holder->function == NO_ID ||
                                         stack_holds(profile, sample->stack, holder->function);
    }
    holder->thread = NO_ID;
    array_each (sample, samples)
        if (is_in_function[sample->thread] &&
            (holder->thread == NO_ID || probes[sample->thread] > probes[holder->thread]))
            holder->thread = sample->thread;
    bool found =
        holder->thread != NO_ID && (holder->function != NO_ID ||
                                    probes[holder->thread] >= most * (double)samples->known_probes);
    array_each (sample, samples)
        if (sample->wait && sample->thread == holder->thread &&
            sample->wait->stop_ns - sample->wait->start_ns >
                holder->time.stop_ns - holder->time.start_ns)
            holder->time = (struct interval){sample->wait->start_ns, sample->wait->stop_ns};
    free(is_in_function);
    free(probes);
    return found;
}

size_t holder_search_chain(struct holder_search *search, const struct span_pieces *waits,
                           struct wait_holder *holders, size_t limit)
{
    const struct profile *profile = search->profile;
    struct holder_samples samples = probe_holders(search, waits);
    struct span_pieces own_waits = {0};
    size_t count = 0;
    struct wait_holder holder = choose_function(search, &samples);
    if ((double)samples.known_probes >= least_known_share * PROBES &&
        choose_thread(profile, &samples, &holder)) {
        holders[count++] = holder;
        size_t blocked_probes = 0;
        array_each (sample, &samples) {
            const struct profile_span *span = sample->own_wait.span;
            blocked_probes += span && span->wait_plus_one;
            if (span && span->wait_plus_one && !span->wait_is_borrowed &&
                (!own_waits.count || array_last(&own_waits)->span != span))
                array_push(&own_waits, sample->own_wait);
        }
        if ((double)blocked_probes >= most * (double)samples.known_probes && count < limit)
            count += holder_search_chain(search, &own_waits, holders + 1, limit - 1);
    }
    array_free(&own_waits);
    array_free(&samples);
    return count;
}
