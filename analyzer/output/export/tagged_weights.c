#include "output/export/tagged_weights.h"

#include "analysis/fold.h"

static void tag_samples(struct tagged_weights *weights, const struct profile *profile,
                        uint32_t label, uint32_t *sets)
{
    struct instances instances = {.label = &profile->labels->items[label]};
    struct id_map larger_sets = {0};
    int64_t tagged_until_ns = 0; /* on all threads; spares overlapping intervals the same work */
    for (size_t place = 0; place < instances_count(&instances); place++) {
        struct instance instance = instances_get(&instances, place);
        size_t end = profile_sample_at(profile, instance.stop_ns);
        for (size_t i = profile_sample_at(profile, MAX(instance.start_ns, tagged_until_ns));
             i < end; i++) {
            if (weights->label_sets.items[sets[i]].label == label ||
                !instance_covers_thread(&instance, profile, profile->samples.thread[i]))
                continue;
            if (id_map_get(&larger_sets, sets[i]) == NO_ID) {
                id_map_put(&larger_sets, sets[i], (uint32_t)weights->label_sets.count);
                array_push(&weights->label_sets, (struct label_tags){sets[i], label});
            }
            sets[i] = id_map_get(&larger_sets, sets[i]);
        }
        if (!instance.pid && !instance.tid)
            tagged_until_ns = MAX(tagged_until_ns, instance.stop_ns);
    }
    id_map_free(&larger_sets);
}

static struct tagged_weight *entry_for(struct tagged_weights *weights, uint32_t stack,
                                       uint32_t thread, uint32_t labels)
{
    uint32_t hash = hash_pair(id_map_key(stack, thread), labels);
    uint32_t id;
    for (struct hash_probe probe = hash_probe_for(hash);
         hash_index_next(&weights->index, &probe, &id);) {
        struct tagged_weight *known = &weights->items[id];
        if (known->stack == stack && known->thread == thread && known->labels == labels)
            return known;
    }
    hash_index_add(&weights->index, hash, (uint32_t)weights->count);
    array_push(weights, (struct tagged_weight){stack, thread, labels});
    return array_last(weights);
}

static void add_wait(void *context, const struct span_piece *piece)
{
    if (piece->state != THREAD_RUNNING)
        entry_for(context, piece->stack, piece->thread, 0)->wait_ns +=
            piece->stop_ns - piece->start_ns;
}

struct tagged_weights tagged_weights_of(const struct selection *selection, enum metric metric)
{
    const struct profile *profile = selection->profile;
    const struct profile_samples *samples = &profile->samples;
    struct tagged_weights weights = {0};
    array_push(&weights.label_sets, (struct label_tags){0, NO_ID});
    uint32_t *sets = memory_zeroed(samples->count, sizeof *sets);
    for (uint32_t label = 0; label < profile->labels->count; label++)
        tag_samples(&weights, profile, label, sets);
    for (size_t i = 0; i < samples->count; i++)
        if (selection_keeps(selection, i))
            weight_add(&entry_for(&weights, samples->stack[i], samples->thread[i], sets[i])->cpu,
                       profile->weights.items[samples->weight[i]]);
    free(sets);
    for (uint32_t thread = 0; metric == METRIC_WALL && thread < profile->threads.count; thread++)
        selection_each_span(selection, thread, 0, INT64_MAX, add_wait, &weights);
    return weights;
}

void tagged_weights_free(struct tagged_weights *weights)
{
    array_free(weights);
    array_free(&weights->label_sets);
    hash_index_free(&weights->index);
}
