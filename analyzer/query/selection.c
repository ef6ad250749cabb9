#include "query/selection.h"

#include <assert.h>
#include <string.h>

#include "base/clock.h"
#include "query/evaluate.h"
#include "query/selection_state.h"

/* How far back a live refresh may reach without everything being folded again. */
#define RECENT_NS (3 * NS_PER_SECOND)

static struct selection *create(const struct profile *profile, const char *text, enum metric metric,
                                struct error *error)
{
    struct filter *filter = filter_parse(text, error);
    if (!filter)
        return NULL;
    struct selection *selection = memory_zeroed(1, sizeof *selection);
    selection->profile = profile;
    selection->filter = filter->text;
    selection->state = memory_zeroed(1, sizeof *selection->state);
    selection->state->binding = binding_create(filter);
    selection->metric = selection->state->binding.metric = metric;
    array_each (node, &filter->nodes) {
        selection->by_stack_or_cpu |= node_is_about_stacks(node->kind) || node->kind == NODE_CPU;
        selection->by_name |= node->kind == NODE_NAME;
    }
    return selection;
}

struct selection *selection_create(const struct profile *profile, const char *text,
                                   struct error *error)
{
    struct selection *selection = create(profile, text, METRIC_CPU, error);
    if (!selection || selection_update(selection, error))
        return selection;
    selection_destroy(selection);
    return NULL;
}

const struct selection *selection_of_metric(const struct selection *selection, enum metric metric)
{
    if (metric < METRIC_BUILTIN_COUNT || metric == selection->metric)
        return selection;
    assert(metric < selection->profile->metrics.count);
    struct error reported; /* already, when the same filter was applied to CPU time */
    array_resize(&selection->state->of_metrics, selection->profile->metrics.count);
    struct selection **other = &selection->state->of_metrics.items[metric];
    if (!*other)
        *other = create(selection->profile, selection->filter, metric, &reported);
    assert(*other);
    selection_update(*other, &reported);
    return *other;
}

void selection_destroy(struct selection *selection)
{
    if (!selection)
        return;
    array_each (other, &selection->state->of_metrics)
        selection_destroy(*other);
    array_free(&selection->state->of_metrics);
    binding_free(&selection->state->binding);
    array_free(&selection->state->recent);
    array_free(&selection->state->wait_ns);
    free(selection->state);
    array_free(&selection->stacks);
    array_free(&selection->threads);
    array_free(&selection->kept);
    free(selection);
}

/* Takes back the samples from `from` on, which must be a recent one. */
static void unfold(struct selection *selection, size_t from)
{
    struct selection_state *state = selection->state;
    for (; state->recent.count && array_last(&state->recent)->index >= from;
         state->recent.count--) {
        const struct recent_sample *sample = array_last(&state->recent);
        struct weight weight = selection->profile->weights.items[sample->weight];
        weight = (struct weight){0 - weight.count, -weight.value};
        weight_add(&selection->stacks.items[sample->stack], weight);
        weight_add(&selection->threads.items[sample->thread], weight);
    }
}

static void remember_recent(struct selection *selection)
{
    struct selection_state *state = selection->state;
    const struct profile *profile = selection->profile;
    const struct profile_samples *samples = selection_samples(selection);
    size_t from = profile->recording ? profile_samples_at(samples, profile->duration_ns - RECENT_NS)
                                     : samples->count;
    state->recent_from = from / 64 * 64;
    state->recent.count = 0;
    for (size_t i = state->recent_from; i < samples->count; i++)
        if (selection_keeps(selection, i))
            array_push(&state->recent,
                       (struct recent_sample){i, samples->thread[i], samples->stack[i],
                                              samples->weight[i]});
    state->folded_count = samples->count;
}

static void add_up(struct selection *selection)
{
    selection->cpu = (struct weight){0};
    array_each (weight, &selection->threads)
        weight_add(&selection->cpu, *weight);
    const uint8_t *marks = selection->profile->stack_marks.items;
    uint64_t truncated = 0;
    for (size_t id = 0; id < selection->stacks.count; id++)
        if (marks[id] & MARK_TRUNCATED)
            truncated += selection->stacks.items[id].count;
    selection->truncated = truncated;
}

bool selection_update(struct selection *selection, struct error *error)
{
    struct selection_state *state = selection->state;
    const struct profile *profile = selection->profile;
    int64_t changed_ns =
        state->bound ? profile_samples_changed_from_ns(profile, state->generation) : 0;
    state->bound = binding_update(&state->binding, profile, &changed_ns, error);
    if (state->bound && changed_ns == INT64_MAX && state->generation == profile->generation)
        return true;

    const struct profile_samples *samples = selection_samples(selection);
    size_t from = MIN(profile_samples_at(samples, changed_ns), state->folded_count) / 64 * 64;
    if (!state->bound || from < state->recent_from)
        from = selection->stacks.count = selection->threads.count = selection->kept.count = 0;
    else
        unfold(selection, from);
    array_resize(&selection->stacks, profile->stacks.count);
    array_resize(&selection->threads, profile->threads.count);
    array_resize(&selection->kept, samples->count / 64 + 1);
    if (state->bound)
        selection_fold(selection, from);
    remember_recent(selection);
    add_up(selection);
    state->generation = profile->generation;
    state->wait_ns.count = 0;
    return state->bound;
}

bool selection_keeps_event(const struct selection *selection, uint32_t thread, int64_t start_ns)
{
    int64_t until_ns;
    return selection->state->bound && evaluate_moment(&selection->state->binding, thread, NO_ID,
                                                      start_ns, &until_ns) != VERDICT_NO;
}

bool *selection_processes(const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    bool *kept = memory_zeroed(profile->processes.count, sizeof *kept);
    for (size_t id = 0; id < profile->processes.count; id++)
        kept[id] = !*selection->filter;
    for (uint32_t id = 0; id < profile->threads.count; id++)
        kept[profile->threads.items[id].process] |=
            selection_keeps_event(selection, id, EVALUATE_ANY_TIME);
    return kept;
}

void selection_times(const struct selection *selection, struct interval_set *times)
{
    struct interval_set experiment = {0};
    if (selection->state->bound)
        interval_set_add(&experiment, 0, selection->profile->duration_ns);
    evaluate_times(&selection->state->binding, times);
    interval_set_intersect(times, &experiment);
    interval_set_free(&experiment);
}

size_t selection_interval_count(const struct selection *selection)
{
    if (!selection->state->bound)
        return 0;
    struct interval_set times = {0};
    selection_times(selection, &times);
    size_t count = evaluate_interval_count(&selection->state->binding, &times);
    interval_set_free(&times);
    return count;
}

bool selection_keeps_instance(const struct selection *selection, const struct instance *instance)
{
    if (instance->thread != NO_ID)
        return selection_keeps_event(selection, instance->thread, instance->start_ns);
    if (!*selection->filter)
        return true;
    for (uint32_t thread = 0; thread < selection->profile->threads.count; thread++)
        if (instance_covers_thread(instance, selection->profile, thread) &&
            selection_keeps_event(selection, thread, instance->start_ns))
            return true;
    return false;
}
