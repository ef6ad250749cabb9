#include "query/evaluate.h"

#include <string.h>

enum { CHUNK_WORDS = EVALUATE_CHUNK / 64 };

static void mark_by_table(const uint8_t *truths, const uint32_t *ids, size_t count, uint64_t *bits)
{
    for (size_t from = 0; from < count; from += 64) {
        uint64_t word = 0;
        for (size_t i = 0; i < MIN(count - from, 64); i++)
            word |= (uint64_t)truths[ids[from + i]] << i;
        bits[from / 64] = word;
    }
}

static void mark_term(const struct binding *binding, uint32_t id, size_t first, size_t count,
                      uint64_t *bits)
{
    const struct filter_node *node = &binding->filter->nodes.items[id];
    const struct bound_term *term = &binding->terms[id];
    const struct profile_samples *samples = profile_samples_of(binding->profile, binding->metric);
    if (node->kind == NODE_NAME || node->kind == NODE_TIME) {
        coverage_mark_samples(&term->coverage, samples, first, count, bits);
    } else if (node->kind == NODE_CPU) {
        for (size_t i = 0; i < count; i++) {
            uint16_t cpu = samples->cpu[first + i];
            bits[i / 64] |= (uint64_t)node_accepts(node, cpu == RECORD_NO_CPU ? -1 : cpu) << i % 64;
        }
    } else {
        mark_by_table(term->truths.items,
                      (node_is_about_stacks(node->kind) ? samples->stack : samples->thread) + first,
                      count, bits);
    }
}

static void mark(const struct binding *binding, uint32_t id, size_t first, size_t count,
                 uint64_t *bits)
{
    enum node_kind kind = binding->filter->nodes.items[id].kind;
    size_t words = (count + 63) / 64;
    memset(bits, kind == NODE_ALL_OF ? 0xff : 0, words * sizeof *bits);
    if (kind >= NODE_NAME)
        mark_term(binding, id, first, count, bits);
    filter_each_child (child, binding->filter, id) {
        uint64_t inner[CHUNK_WORDS];
        mark(binding, child, first, count, inner);
        uint64_t any = 0;
        for (size_t i = 0; i < words; i++)
            any |= bits[i] = kind == NODE_NOT      ? ~inner[i]
                             : kind == NODE_ALL_OF ? bits[i] & inner[i]
                                                   : bits[i] | inner[i];
        if (kind == NODE_ALL_OF && !any)
            break;
    }
}

void evaluate_samples(const struct binding *binding, size_t first, size_t count, uint64_t *bits)
{
    mark(binding, binding->filter->root, first, count, bits);
}

struct moment {
    uint32_t thread, stack;
    int64_t time_ns, until_ns;
};

static bool term_holds(const struct filter_node *node, const struct bound_term *term,
                       struct moment *moment)
{
    if (node->kind == NODE_NAME || node->kind == NODE_TIME)
        return coverage_at(&term->coverage, moment->thread, moment->time_ns, &moment->until_ns);
    if (node->kind == NODE_CPU)
        return node_accepts(node, -1);
    return term->truths.items[node_is_about_stacks(node->kind) ? moment->stack : moment->thread];
}

static enum verdict judge(const struct binding *binding, uint32_t id, struct moment *moment)
{
    const struct filter_node *node = &binding->filter->nodes.items[id];
    if (moment->stack == NO_ID && (node_is_about_stacks(node->kind) || node->kind == NODE_CPU))
        return VERDICT_UNKNOWN;
    if (moment->time_ns == EVALUATE_ANY_TIME &&
        (node->kind == NODE_NAME || node->kind == NODE_TIME))
        return VERDICT_UNKNOWN;
    if (node->kind >= NODE_NAME)
        return term_holds(node, &binding->terms[id], moment) ? VERDICT_YES : VERDICT_NO;
    if (node->kind == NODE_NOT)
        return VERDICT_YES - judge(binding, node->first_child, moment);
    enum verdict decisive = node->kind == NODE_ALL_OF ? VERDICT_NO : VERDICT_YES;
    enum verdict verdict = VERDICT_YES - decisive;
    filter_each_child (child, binding->filter, id) {
        enum verdict inner = judge(binding, child, moment);
        if (inner == decisive)
            return decisive;
        if (inner == VERDICT_UNKNOWN)
            verdict = VERDICT_UNKNOWN;
    }
    return verdict;
}

enum verdict evaluate_moment(const struct binding *binding, uint32_t thread, uint32_t stack,
                             int64_t time_ns, int64_t *until_ns)
{
    struct moment moment = {thread, stack, time_ns, INT64_MAX};
    enum verdict verdict = judge(binding, binding->filter->root, &moment);
    *until_ns = moment.until_ns;
    return verdict;
}

/* The time in which the node could come out as `wanted` for some thread and stack. */
static struct interval_set possible_times(const struct binding *binding, uint32_t id, bool wanted)
{
    const struct filter_node *node = &binding->filter->nodes.items[id];
    if (node->kind == NODE_NOT)
        return possible_times(binding, node->first_child, !wanted);
    struct interval_set times = {0};
    if (node->kind == NODE_NAME || node->kind == NODE_TIME) {
        const struct coverage *coverage = &binding->terms[id].coverage;
        if (wanted) {
            coverage_add_times(coverage, &times);
        } else {
            interval_set_unite(&times, &coverage->everyone);
            interval_set_complement(&times);
        }
        return times;
    }
    bool needs_all = node->kind > NODE_NAME || (node->kind == NODE_ALL_OF) == wanted;
    if (needs_all)
        interval_set_complement(&times);
    filter_each_child (child, binding->filter, id) {
        struct interval_set inner = possible_times(binding, child, wanted);
        (needs_all ? interval_set_intersect : interval_set_unite)(&times, &inner);
        interval_set_free(&inner);
    }
    return times;
}

void evaluate_times(const struct binding *binding, struct interval_set *times)
{
    interval_set_free(times);
    *times = possible_times(binding, binding->filter->root, true);
}

static bool keeps_some_of(const struct binding *binding, const struct instance *instance,
                          const struct interval_set *times)
{
    int64_t stop_ns = MAX(instance->stop_ns, instance->start_ns + 1);
    if (instance->thread == NO_ID) {
        size_t at = interval_set_seek(times, instance->start_ns);
        return at < times->count && times->items[at].start_ns < stop_ns;
    }
    for (int64_t time_ns = instance->start_ns; time_ns < stop_ns;)
        if (evaluate_moment(binding, instance->thread, NO_ID, time_ns, &time_ns) != VERDICT_NO)
            return true;
    return false;
}

static size_t count_intervals(const struct binding *binding, uint32_t id, bool selects,
                              const struct interval_set *times)
{
    const struct filter_node *node = &binding->filter->nodes.items[id];
    size_t count = 0;
    struct instances instances;
    struct error ignored;
    if (node->kind == NODE_NAME && selects &&
        instances_find(binding->profile, node->text, &instances, &ignored)) {
        array_each (index, &binding->terms[id].picked) {
            struct instance instance = instances_get(&instances, *index);
            count += keeps_some_of(binding, &instance, times);
        }
    }
    /* In `load && request`, the finer of the two is what gets counted. */
    bool narrows = (node->kind == NODE_ALL_OF) == selects;
    filter_each_child (child, binding->filter, id) {
        size_t inner = count_intervals(binding, child, selects != (node->kind == NODE_NOT), times);
        count = narrows ? MAX(count, inner) : count + inner;
    }
    return count;
}

size_t evaluate_interval_count(const struct binding *binding, const struct interval_set *times)
{
    return count_intervals(binding, binding->filter->root, true, times);
}
