/* Terms that are valid, and yet ask for something that the experiment does not have. */
#include <inttypes.h>

#include "base/quantity.h"
#include "query/selection_state.h"

static bool has_ranks(const struct profile *profile)
{
    array_each (thread, &profile->threads)
        if (thread->rank >= 0)
            return true;
    return false;
}

static bool lacks_cpus(const struct profile_samples *samples)
{
    for (size_t i = 0; i < samples->count; i++)
        if (samples->cpu[i] != RECORD_NO_CPU)
            return false;
    return samples->count;
}

/* Whether most of the time that the term picks lies in intervals too short for the log's times. */
static bool is_misplaced(const struct label *label, const struct index_list *picked)
{
    double short_ns = 0, all_ns = 0;
    for (size_t i = 0; label->resolution_ns && i < picked->count; i++) {
        if (picked->items[i] >= label->intervals.count)
            break;
        const struct label_interval *interval = &label->intervals.items[picked->items[i]];
        int64_t ns = interval->stop_ns - interval->start_ns;
        short_ns += ns < label->resolution_ns ? (double)ns : 0;
        all_ns += (double)ns;
    }
    return short_ns > all_ns / 2;
}

char *selection_doubt(const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    const struct binding *binding = &selection->state->binding;
    for (size_t id = 0; selection->state->bound && id < binding->filter->nodes.count; id++) {
        const struct filter_node *node = &binding->filter->nodes.items[id];
        size_t count = binding->terms[id].instance_count;
        if (node->kind == NODE_RANK && profile->threads.count && !has_ranks(profile))
            return memory_string("No ranks: the filter asks for one, and this is no MPI job.");
        if (node->kind == NODE_CPU && lacks_cpus(selection_samples(selection)))
            return memory_string("No CPU numbers: the filter asks for one, and no sample has any.");
        if (node->kind == NODE_NAME && node->selector.kind == SELECT_NUMBERS &&
            (uint64_t)node->selector.lowest > count)
            return memory_format("No interval %" PRId64
                                 ": the filter asks for it, and %.200s has %zu.",
                                 node->selector.lowest, node->text, count);
        const struct label *label =
            node->kind == NODE_NAME ? label_set_find(profile->labels, node->text) : NULL;
        if (label && is_misplaced(label, &binding->terms[id].picked))
            return memory_format("Coarse times: those of %.200s are rounded to %s, so what it "
                                 "selects is not what its intervals did. Log finer times.",
                                 label->name, quantity_duration(label->resolution_ns).text);
    }
    return NULL;
}
