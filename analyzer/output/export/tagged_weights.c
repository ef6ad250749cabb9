#include "output/export/tagged_weights.h"

#include "analysis/fold.h"

struct tagged_wait {
    struct span_piece piece;
    uint32_t labels;
};

struct tagged_waits {
    ARRAY_OF(struct tagged_wait);
};

static uint32_t set_with(struct tagged_weights *weights, uint32_t set, uint32_t label)
{
    uint32_t larger = id_map_get(&weights->larger_sets, id_map_key(set, label));
    if (larger == NO_ID) {
        larger = (uint32_t)weights->label_sets.count;
        id_map_put(&weights->larger_sets, id_map_key(set, label), larger);
        array_push(&weights->label_sets, (struct label_tags){set, label});
    }
    return larger;
}

static void tag_samples(struct tagged_weights *weights, const struct selection *kept,
                        uint32_t label, uint32_t *sets)
{
    const struct profile *profile = kept->profile;
    const struct profile_samples *samples = selection_samples(kept);
    struct instances instances = {.label = &profile->labels->items[label]};
    int64_t tagged_until_ns = 0; /* on all threads; spares overlapping intervals the same work */
    for (size_t place = 0; place < instances_count(&instances); place++) {
        struct instance instance = instances_get(&instances, place);
        size_t end = profile_samples_at(samples, instance.stop_ns);
        for (size_t i = profile_samples_at(samples, MAX(instance.start_ns, tagged_until_ns));
             i < end; i++) {
            if (weights->label_sets.items[sets[i]].label == label ||
                !instance_covers_thread(&instance, profile, samples->thread[i]))
                continue;
            sets[i] = set_with(weights, sets[i], label);
        }
        if (!instance.pid && !instance.tid)
            tagged_until_ns = MAX(tagged_until_ns, instance.stop_ns);
    }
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

static void list_wait(void *waits, const struct span_piece *piece)
{
    if (piece->state != THREAD_RUNNING)
        array_push((struct tagged_waits *)waits, (struct tagged_wait){*piece});
}

/* Splits each wait into the parts that the label covers and those that it does not. */
static void tag_waits(struct tagged_weights *weights, const struct profile *profile, uint32_t label,
                      struct tagged_waits *waits)
{
    struct buffer filter = {0};
    filter_add_name(&filter, profile->labels->items[label].name);
    struct selection *labelled =
        selection_create(profile, buffer_text(&filter), &(struct error){0});
    struct tagged_waits covered = {0};
    for (size_t i = 0, count = waits->count; labelled && i < count; i++) {
        struct tagged_wait rest = waits->items[i];
        covered.count = 0;
        selection_each_span(labelled, rest.piece.thread, rest.piece.start_ns, rest.piece.stop_ns,
                            list_wait, &covered);
        array_each (part, &covered) {
            struct tagged_wait before = rest;
            before.piece.stop_ns = part->piece.start_ns;
            if (before.piece.start_ns < before.piece.stop_ns)
                array_push(waits, before);
            part->labels = set_with(weights, rest.labels, label);
            rest.piece.start_ns = part->piece.stop_ns;
            if (rest.piece.start_ns < rest.piece.stop_ns)
                array_push(waits, *part);
            else
                rest = *part;
        }
        waits->items[i] = rest;
    }
    array_free(&covered);
    selection_destroy(labelled);
    buffer_free(&filter);
}

static void add_waits(struct tagged_weights *weights, const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    struct tagged_waits waits = {0};
    for (uint32_t thread = 0; thread < profile->threads.count; thread++)
        selection_each_span(selection, thread, 0, INT64_MAX, list_wait, &waits);
    for (uint32_t label = 0; label < profile->labels->count; label++)
        tag_waits(weights, profile, label, &waits);
    array_each (wait, &waits)
        entry_for(weights, wait->piece.stack, wait->piece.thread, wait->labels)->wait_ns +=
            wait->piece.stop_ns - wait->piece.start_ns;
    array_free(&waits);
}

struct tagged_weights tagged_weights_of(const struct selection *selection, enum metric metric)
{
    const struct profile *profile = selection->profile;
    const struct selection *kept = selection_of_metric(selection, metric);
    const struct profile_samples *samples = selection_samples(kept);
    struct tagged_weights weights = {0};
    array_push(&weights.label_sets, (struct label_tags){0, NO_ID});
    uint32_t *sets = memory_zeroed(samples->count, sizeof *sets);
    for (uint32_t label = 0; label < profile->labels->count; label++)
        tag_samples(&weights, kept, label, sets);
    for (size_t i = 0; i < samples->count; i++)
        if (selection_keeps(kept, i))
            weight_add(
                &entry_for(&weights, samples->stack[i], samples->thread[i], sets[i])->sampled,
                profile->weights.items[samples->weight[i]]);
    free(sets);
    if (metric == METRIC_WALL)
        add_waits(&weights, selection);
    return weights;
}

void tagged_weights_free(struct tagged_weights *weights)
{
    array_free(weights);
    array_free(&weights->label_sets);
    id_map_free(&weights->larger_sets);
    hash_index_free(&weights->index);
}
