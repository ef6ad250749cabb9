#include "tools/synthesizer/bulk.h"

#include <stdio.h>

#include "base/id_map.h"
#include "tools/seeded_random.h"

enum { SITES_PER_FUNCTION = 8, TRUNK_DEPTH = 4, SAMPLES_PER_FLUSH = 1 << 16 };

struct call {
    uint32_t parent; /* NO_ID for the root */
    uint32_t site;
    uint32_t depth;
};

struct call_tree {
    struct seeded_random random;
    struct string_pool names;
    ARRAY(struct frame_record) sites;
    ARRAY(struct call) calls;
};

/* Favours low numbers, as profiles favour a few paths. */
static uint32_t skewed_below(struct call_tree *tree, size_t limit)
{
    double fraction = seeded_random_fraction(&tree->random);
    return (uint32_t)(fraction * fraction * fraction * fraction * (double)limit);
}

static void make_sites(struct call_tree *tree, struct synthetic_stream *stream, size_t functions)
{
    static const char *const verbs[] = {"parse", "lookup", "copy", "encode", "flush", "merge"};
    static const char *const nouns[] = {"request", "page", "index", "token", "frame"};
    const char *paths[] = {stream->stacks.default_object, "libstore.so.1", "libnet.so.2"};
    for (size_t i = 0; i < functions; i++) {
        char name[64] = "main";
        if (i > 0)
            snprintf(name, sizeof name, "%s_%s_%zu", verbs[i % COUNT_OF(verbs)],
                     nouns[i % COUNT_OF(nouns)], i);
        struct object_record object = {OBJECT_NAMED, paths[i % COUNT_OF(paths)]};
        struct frame_record frame = {stream_writer_object(stream->writer, &object), 0x100 * (i + 1),
                                     string_pool_keep(&tree->names, name)};
        for (int site = 0; site < SITES_PER_FUNCTION; site++, frame.address += 0x10)
            array_push(&tree->sites, frame);
    }
}

/* Each new call hangs under an earlier one; favouring recent ones makes long chains. */
static uint32_t pick_parent(struct call_tree *tree, const struct bulk_plan *plan)
{
    uint32_t count = (uint32_t)tree->calls.count;
    if (count <= TRUNK_DEPTH)
        return count - 1;
    uint32_t parent = seeded_random_below(&tree->random, 2)
                          ? count - 1
                          : seeded_random_below(&tree->random, count);
    while (tree->calls.items[parent].depth >= 2 * plan->depth)
        parent = tree->calls.items[parent].parent;
    return parent;
}

static void grow_tree(struct call_tree *tree, const struct bulk_plan *plan)
{
    struct id_map known = {0};
    array_push(&tree->calls, (struct call){NO_ID, 0, 1});
    while (tree->calls.count < (size_t)plan->stacks) {
        uint32_t parent = pick_parent(tree, plan);
        uint32_t site =
            SITES_PER_FUNCTION + skewed_below(tree, tree->sites.count - SITES_PER_FUNCTION);
        if (id_map_get(&known, id_map_key(parent, site)) != NO_ID)
            continue;
        id_map_put(&known, id_map_key(parent, site), 0);
        struct call call = {parent, site, tree->calls.items[parent].depth + 1};
        array_push(&tree->calls, call);
    }
    id_map_free(&known);
}

static struct stack_record stack_of(const struct call_tree *tree, uint32_t call,
                                    struct frame_record *frames)
{
    uint32_t depth = 0;
    for (; call != NO_ID; call = tree->calls.items[call].parent)
        frames[depth++] = tree->sites.items[tree->calls.items[call].site];
    return (struct stack_record){frames, depth, ROOT_WHOLE};
}

static struct thread_id worker_id(struct thread_id first, int64_t worker)
{
    return (struct thread_id){first.pid, first.tid + 1 + (int32_t)worker};
}

static void set_states(struct synthetic_stream *stream, const struct bulk_plan *plan,
                       enum thread_state state)
{
    const struct synthetic_thread *thread = synthetic_stream_thread(stream);
    for (int64_t i = 0; i < plan->threads && stream->traits & STREAM_STATES; i++)
        stream_writer_state(stream->writer, stream->zero_ns + thread->now_ns,
                            worker_id(thread->id, i), state);
}

static bool write_samples(struct call_tree *tree, struct synthetic_stream *stream,
                          const struct bulk_plan *plan, struct error *error)
{
    static struct frame_record frames[RECORD_MAX_DEPTH];
    struct synthetic_thread *thread = synthetic_stream_thread(stream);
    int64_t start_ns = stream->zero_ns + thread->now_ns;
    /* Evenly spaced samples go through every stack in turn, so that none is left out. */
    int64_t spacing = plan->samples / plan->stacks;
    for (int64_t i = 0; i < plan->samples; i++) {
        bool in_turn = i % spacing == 0 && i / spacing < plan->stacks;
        uint32_t call = in_turn ? (uint32_t)(i / spacing) : skewed_below(tree, tree->calls.count);
        struct sample_record sample = {
            .time_ns = start_ns + i * stream->period_ns / plan->threads,
            .thread = worker_id(thread->id, i % plan->threads),
            .cpu = (uint16_t)(i % plan->threads),
            .samples = 1,
            .cpu_ns = stream->period_ns,
            .stack = stack_of(tree, call, frames),
        };
        stream_writer_sample(stream->writer, &sample);
        if ((i + 1) % SAMPLES_PER_FLUSH == 0 &&
            !stream_writer_flush(stream->writer, sample.time_ns, error))
            return false;
    }
    thread->now_ns += plan->samples * stream->period_ns / plan->threads;
    stream->reached_ns = MAX(stream->reached_ns, thread->now_ns);
    return true;
}

bool bulk_write(struct synthetic_stream *stream, const struct bulk_plan *plan, struct error *error)
{
    if (plan->stacks < 1 || plan->stacks > plan->samples)
        return error_malformed(error, "give samples=N and stacks=M, with M from 1 to N");
    if (!synthetic_stream_flush(stream, error))
        return false;
    for (int64_t i = 0; i < plan->threads; i++) {
        char name[32];
        snprintf(name, sizeof name, "worker-%d", (int)i);
        stream_writer_thread_name(stream->writer, worker_id(synthetic_stream_thread(stream)->id, i),
                                  name);
    }

    struct call_tree tree = {.random = {(uint64_t)plan->seed}};
    make_sites(&tree, stream, (size_t)plan->functions);
    grow_tree(&tree, plan);
    set_states(stream, plan, THREAD_RUNNING);
    bool written = write_samples(&tree, stream, plan, error);
    set_states(stream, plan, THREAD_ABSENT);

    string_pool_free(&tree.names);
    array_free(&tree.sites);
    array_free(&tree.calls);
    return written;
}
