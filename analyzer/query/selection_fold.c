/* The part of a selection that applies the filter to samples and sums what passes. */
#include "base/worker.h"
#include "query/evaluate.h"
#include "query/selection_state.h"

enum { MAX_SHARES = 4, LEAST_SHARE_SAMPLES = 250000 };

/* A range of samples. Nearly all have one weight, and it is several times faster to count those
 * than to add them up; so a share counts, and leaves the others marked for later. */
struct share {
    const struct selection *selection;
    size_t from, to;
    uint32_t usual_weight;
    uint32_t *by_stack, *by_thread;
    uint64_t *unusual; /* a bit for each sample, from `from` on */
    pthread_t worker;
    bool has_worker;
};

/* Sets the selection's `kept` for up to EVALUATE_CHUNK samples, and returns those bits. */
static const uint64_t *filter_chunk(const struct selection *selection, size_t first, size_t count)
{
    uint64_t *bits = selection->kept.items + first / 64;
    evaluate_samples(&selection->state->binding, first, count, bits);
    if (count % 64)
        bits[count / 64] &= (UINT64_C(1) << count % 64) - 1;
    return bits;
}

static void add_marked(struct selection *selection, size_t first, size_t count,
                       const uint64_t *bits)
{
    const struct profile_samples *samples = selection_samples(selection);
    for (size_t at = 0; at < count; at += 64) {
        for (uint64_t word = bits[at / 64]; word; word &= word - 1) {
            size_t i = first + at + (size_t)__builtin_ctzll(word);
            struct weight weight = selection->profile->weights.items[samples->weight[i]];
            weight_add(&selection->stacks.items[samples->stack[i]], weight);
            weight_add(&selection->threads.items[samples->thread[i]], weight);
        }
    }
}

static void count_word(const struct share *share, size_t first, uint64_t word)
{
    const struct profile_samples *samples = selection_samples(share->selection);
    const uint32_t *weights = samples->weight + first;
    const uint32_t *stacks = samples->stack + first;
    const uint32_t *threads = samples->thread + first;
    uint32_t *by_stack = share->by_stack;
    uint32_t *by_thread = share->by_thread;
    uint32_t usual_weight = share->usual_weight;
    uint64_t unusual = 0;
    for (; word; word &= word - 1) {
        int i = __builtin_ctzll(word);
        if (weights[i] == usual_weight) {
            by_stack[stacks[i]]++;
            by_thread[threads[i]]++;
        } else {
            unusual |= UINT64_C(1) << i;
        }
    }
    share->unusual[(first - share->from) / 64] = unusual;
}

static void *count_share(void *context)
{
    struct share *share = context;
    share->by_stack = memory_zeroed(share->selection->stacks.count, sizeof *share->by_stack);
    share->by_thread = memory_zeroed(share->selection->threads.count, sizeof *share->by_thread);
    share->unusual = memory_zeroed((share->to - share->from) / 64 + 1, sizeof *share->unusual);
    for (size_t first = share->from; first < share->to; first += EVALUATE_CHUNK) {
        size_t count = MIN(share->to - first, EVALUATE_CHUNK);
        const uint64_t *bits = filter_chunk(share->selection, first, count);
        for (size_t at = 0; at < count; at += 64)
            count_word(share, first + at, bits[at / 64]);
    }
    return NULL;
}

static void add_counts(struct weight *sums, const uint32_t *counts, size_t length,
                       struct weight each)
{
    for (size_t i = 0; i < length; i++)
        if (counts[i])
            weight_add(&sums[i], (struct weight){counts[i] * each.count, counts[i] * each.value});
}

static void take_share(struct selection *selection, struct share *share)
{
    if (share->has_worker)
        pthread_join(share->worker, NULL);
    else
        count_share(share);
    struct weight each = selection->profile->weights.items[share->usual_weight];
    add_counts(selection->stacks.items, share->by_stack, selection->stacks.count, each);
    add_counts(selection->threads.items, share->by_thread, selection->threads.count, each);
    add_marked(selection, share->from, share->to - share->from, share->unusual);
    free(share->by_stack);
    free(share->by_thread);
    free(share->unusual);
}

/* The majority's, if there is one, among a few. */
static uint32_t usual_weight_in(const struct profile_samples *samples, size_t from, size_t to)
{
    uint32_t usual = 0;
    size_t lead = 0;
    for (size_t i = from; i < to; i += (to - from) / 101 + 1) {
        usual = lead ? usual : samples->weight[i];
        lead = samples->weight[i] == usual ? lead + 1 : lead - 1;
    }
    return usual;
}

static void fold_in_shares(struct selection *selection, size_t from, size_t count)
{
    const struct profile_samples *samples = selection_samples(selection);
    struct share shares[MAX_SHARES];
    size_t length = ((samples->count - from) / count / 64 + 1) * 64;
    for (size_t i = 0; i < count; i++, from += length) {
        size_t to = MIN(from + length, samples->count);
        shares[i] = (struct share){selection, from, to, usual_weight_in(samples, from, to)};
        shares[i].has_worker = i && worker_start(&shares[i].worker, count_share, &shares[i]);
    }
    for (size_t i = 0; i < count; i++)
        take_share(selection, &shares[i]);
}

void selection_fold(struct selection *selection, size_t from)
{
    size_t total = selection_samples(selection)->count;
    size_t shares = MIN((total - from) / LEAST_SHARE_SAMPLES, MAX_SHARES);
    if (shares) {
        fold_in_shares(selection, from, worker_count(shares));
        return;
    }
    for (size_t first = from; first < total; first += EVALUATE_CHUNK) {
        size_t count = MIN(total - first, EVALUATE_CHUNK);
        add_marked(selection, first, count, filter_chunk(selection, first, count));
    }
}
