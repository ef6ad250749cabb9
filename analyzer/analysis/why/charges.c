#include "analysis/why/charges.h"

#include "analysis/footprint.h"
#include "analysis/saturating.h"
#include "base/clock.h"

/* How much too early an interval may stop: logs often round their times to this. */
static const int64_t slack_ns = NS_PER_MS;
/* How much too late a wait may end, where states come from polling. */
enum { SLACK_IN_POLLS = 2 };

struct charge_walk {
    struct charger *charger;
    const struct instance *instance;
    void (*visit)(void *context, const struct charge *charge);
    void *context;
    int64_t charged_ns;
    /* Of the thread being walked: */
    int64_t running_ns;
    int64_t outlasting_from_ns; /* where the wait that outlasts the interval begins */
    uint32_t outlasting_stack;  /* or NO_ID */
    uint32_t pool_stack;        /* where it waits for work as one of a pool, or NO_ID */
};

struct charger charger_of(const struct selection *selection)
{
    return (struct charger){.time = thread_time_of(selection)};
}

void charger_free(struct charger *charger)
{
    thread_time_free(&charger->time);
    free(charger->idleness);
    array_free(&charger->threads);
}

static void charge(struct charge_walk *walk, struct charge made)
{
    saturating_add(&walk->charged_ns, made.ns);
    if (made.ns || made.samples)
        walk->visit(walk->context, &made);
}

/* The blocked span that begins within the slack of the end of `span`, or the count of spans. */
static size_t next_wait(const struct profile_thread *thread, size_t span)
{
    const struct profile_span *spans = thread->spans.items;
    for (size_t next = span + 1; next < thread->spans.count; next++) {
        if (spans[next].start_ns - spans[span + 1].start_ns > slack_ns)
            break;
        if (spans[next].state == THREAD_BLOCKED)
            return next;
    }
    return thread->spans.count;
}

/* The interval ended without this thread's waking, so it was not waiting on the interval's behalf:
 * neither then, nor when it waited in the same place earlier, as one that polls does. */
static void find_outlasting_wait(struct charge_walk *walk, const struct profile *profile,
                                 const struct profile_thread *thread)
{
    int64_t stop_ns = walk->instance->stop_ns;
    size_t span = profile_span_at(thread, stop_ns - 1);
    if (span >= thread->spans.count || thread->spans.items[span].state != THREAD_BLOCKED)
        return;
    int64_t start_ns = thread->spans.items[span].start_ns;
    int64_t overhang_ns = profile_span_end_ns(profile, thread, span) - stop_ns;
    bool is_polled = profile->streams.items[thread->stream].header.traits & STREAM_STATES_ESTIMATED;
    bool is_slight = overhang_ns <= slack_ns ||
                     (is_polled && overhang_ns / SLACK_IN_POLLS <= profile->period_ns);
    bool ends_in_time = start_ns > walk->instance->start_ns && span + 1 < thread->spans.count &&
                        is_slight && overhang_ns <= (stop_ns - start_ns) / 4;
    if (ends_in_time)
        span = next_wait(thread, span);
    else
        walk->outlasting_from_ns = start_ns;
    if (span < thread->spans.count && thread->spans.items[span].stack != STACK_EMPTY)
        walk->outlasting_stack = thread->spans.items[span].stack;
}

static bool is_aside(const struct charge_walk *walk, const struct span_piece *piece)
{
    return piece->start_ns >= walk->outlasting_from_ns || piece->stack == walk->outlasting_stack ||
           (piece->stack == walk->pool_stack && piece->start_ns <= walk->instance->start_ns);
}

static void charge_span(void *context, const struct span_piece *piece)
{
    struct charge_walk *walk = context;
    int64_t ns = piece->stop_ns - piece->start_ns;
    if (piece->state == THREAD_RUNNING)
        saturating_add(&walk->running_ns, ns);
    else if (piece->state == THREAD_PREEMPTED)
        charge(walk, (struct charge){TIME_PREEMPTED, STACK_EMPTY, ns});
    else if (!is_aside(walk, piece))
        charge(walk, (struct charge){TIME_BLOCKED, piece->stack, ns});
}

static void charge_stretch(struct charge_walk *walk, uint32_t thread, struct interval stretch)
{
    const struct thread_time *time = &walk->charger->time;
    const struct profile *profile = time->selection->profile;
    bool has_spans = thread_time_has_spans(time->selection, thread);
    walk->running_ns = 0;
    selection_each_span(time->selection, thread, stretch.start_ns, stretch.stop_ns, charge_span,
                        walk);

    struct sample_range range =
        thread_time_samples(time, thread, stretch.start_ns, stretch.stop_ns);
    for (; range.next < range.end; range.next++) {
        struct weight weight = profile->weights.items[profile->samples.weight[*range.next]];
        uint32_t stack = profile->samples.stack[*range.next];
        /* Such an entry is a sum for some longer time, which may lie elsewhere. */
        if (stack == STACK_UNSAMPLED)
            continue;
        charge(walk, (struct charge){time_state_of_stack(profile, stack), stack, weight.value,
                                     weight.count});
        saturating_add(&walk->running_ns, -weight.value);
    }
    if (has_spans)
        charge(walk, (struct charge){TIME_UNSAMPLED, STACK_EMPTY, walk->running_ns});
}

static void charge_thread(struct charge_walk *walk, uint32_t thread)
{
    const struct selection *selection = walk->charger->time.selection;
    walk->outlasting_from_ns = INT64_MAX;
    walk->outlasting_stack = walk->pool_stack = NO_ID;
    if (walk->charger->threads.count > 1) {
        if (!walk->charger->idleness)
            walk->charger->idleness = idleness_find(selection);
        const struct thread_idleness *idleness = &walk->charger->idleness[thread];
        walk->pool_stack = idleness->in_pool ? idleness->rest_stack : NO_ID;
        find_outlasting_wait(walk, selection->profile, &selection->profile->threads.items[thread]);
    }
    for (size_t i = 0; i < footprint_stretch_count(walk->instance); i++)
        charge_stretch(walk, thread, footprint_stretch(walk->instance, i));
}

static void list_threads(struct charger *charger, const struct instance *instance)
{
    const struct profile *profile = charger->time.selection->profile;
    charger->threads.count = 0;
    if (instance->thread != NO_ID) {
        array_push(&charger->threads, instance->thread);
        return;
    }
    for (uint32_t thread = 0; thread < profile->threads.count; thread++)
        if (thread_time_is_alive(profile, thread, instance->start_ns, instance->stop_ns) &&
            instance_covers_thread(instance, profile, thread))
            array_push(&charger->threads, thread);
    charger->many_threads |= charger->threads.count > 1;
}

void charger_visit(struct charger *charger, const struct instance *instance,
                   void (*visit)(void *context, const struct charge *charge), void *context)
{
    struct charge_walk walk = {charger, instance, visit, context};
    list_threads(charger, instance);
    array_each (thread, &charger->threads)
        charge_thread(&walk, *thread);
    int64_t unknown_ns = saturating_sum(instance->duration_ns, -MAX(walk.charged_ns, -INT64_MAX));
    charge(&walk, (struct charge){TIME_UNKNOWN, STACK_EMPTY,
                                  charger->threads.count > 1 ? MAX(0, unknown_ns) : unknown_ns});
}
