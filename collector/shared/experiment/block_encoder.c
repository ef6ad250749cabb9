#include "experiment/block_encoder.h"

#include <string.h>

#include "base/id_map.h"
#include "base/quantity.h"
#include "base/string_pool.h"
#include "experiment/sections.h"

/* Bounds the collector's memory at a few megabytes. */
enum { SEGMENT_FULL_IDS = 300000 };

struct location {
    uint64_t address;
    uint32_t object;
    uint32_t name, file; /* in `names`, or NO_ID */
    uint32_t line;
};

struct node {
    uint32_t parent;
    uint32_t location;
};

/* One frame of the stack that was interned last. */
struct path_step {
    struct location location;
    uint32_t location_id; /* while it is being written as part of a branch */
    uint32_t stack;
    uint32_t hash; /* of the whole path up to here, so that it is known before any id is */
};

/* What many records of a block have in common. */
struct lane {
    struct thread_id thread;
    uint16_t cpu;
    uint64_t samples;
    int64_t cpu_ns;
    bool coarse, estimated;
    int64_t last_sample_ns;
};

struct block_encoder {
    /* For the segment. */
    uint32_t next_ids[TABLE_COUNT];
    struct string_pool names;
    ARRAY(struct location) locations;
    struct hash_index location_index;
    ARRAY(struct node) nodes;
    struct hash_index node_index;
    struct id_map pairs;          /* two locations in a row, to the first stack where they were */
    ARRAY(struct path_step) path; /* outermost first */
    enum stack_root path_root;

    /* For the block. */
    uint32_t first_ids[TABLE_COUNT];
    struct buffer sections[SECTION_COUNT];
    size_t queued_bytes;
    ARRAY(struct lane) lanes;
    struct hash_index lane_index;
    ARRAY(uint32_t) branch_tips;
    size_t next_tip;
    int64_t last_state_ns, last_wait_ns, last_event_ns, last_metric_sample_ns;
    int64_t last_process_ns;
    int64_t last_wait_object_ns, last_latency_ns;
    uint64_t last_address;
};

struct block_encoder *block_encoder_create(void)
{
    struct block_encoder *encoder = memory_zeroed(1, sizeof *encoder);
    block_encoder_begin_segment(encoder);
    return encoder;
}

void block_encoder_destroy(struct block_encoder *encoder)
{
    if (!encoder)
        return;
    string_pool_free(&encoder->names);
    array_free(&encoder->locations);
    hash_index_free(&encoder->location_index);
    array_free(&encoder->nodes);
    hash_index_free(&encoder->node_index);
    id_map_free(&encoder->pairs);
    array_free(&encoder->path);
    for (size_t i = 0; i < SECTION_COUNT; i++)
        buffer_free(&encoder->sections[i]);
    array_free(&encoder->lanes);
    hash_index_free(&encoder->lane_index);
    array_free(&encoder->branch_tips);
    free(encoder);
}

static void put(struct block_encoder *encoder, enum section section, uint64_t value)
{
    buffer_add_varint(&encoder->sections[section], value);
    encoder->queued_bytes += 2;
}

static void put_signed(struct block_encoder *encoder, enum section section, int64_t value)
{
    buffer_add_zigzag(&encoder->sections[section], value);
    encoder->queued_bytes += 2;
}

static void put_text(struct block_encoder *encoder, enum section section, const char *text)
{
    size_t length = text ? strnlen(text, RECORD_MAX_TEXT) : 0;
    buffer_add(&encoder->sections[section], text, length);
    buffer_add_byte(&encoder->sections[section], 0);
    encoder->queued_bytes += length + 1;
}

static void put_time(struct block_encoder *encoder, enum section section, int64_t time_ns,
                     int64_t *last_ns)
{
    put_signed(encoder, section, time_ns - *last_ns);
    *last_ns = time_ns;
}

uint32_t block_encoder_object(struct block_encoder *encoder, const struct object_record *object)
{
    put(encoder, SECTION_OBJECTS, object->kind);
    put_text(encoder, SECTION_OBJECTS, object->path);
    put_text(encoder, SECTION_OBJECTS, object->build_id);
    put_signed(encoder, SECTION_OBJECTS, object->size_bytes);
    put_signed(encoder, SECTION_OBJECTS, object->modified_ns);
    if (object->name && object->name[0]) {
        put(encoder, SECTION_OBJECT_NAMES, encoder->next_ids[TABLE_OBJECTS]);
        put_text(encoder, SECTION_OBJECT_NAMES, object->name);
    }
    return encoder->next_ids[TABLE_OBJECTS]++;
}

uint32_t block_encoder_timer(struct block_encoder *encoder, const struct timer_record *timer)
{
    put(encoder, SECTION_TIMERS, timer->kind);
    put(encoder, SECTION_TIMERS, timer->units);
    put_text(encoder, SECTION_TIMERS, timer->name);
    return encoder->next_ids[TABLE_TIMERS]++;
}

static bool same_location(const struct location *a, const struct location *b)
{
    return a->address == b->address && a->object == b->object && a->name == b->name &&
           a->file == b->file && a->line == b->line;
}

static uint32_t hash_location(const struct location *location, uint32_t parent)
{
    return hash_pair(location->address + ((uint64_t)parent << 40) +
                         ((uint64_t)(location->file + location->line) << 20),
                     ((uint64_t)location->name << 32 | location->object) + parent);
}

static uint32_t intern_location(struct block_encoder *encoder, const struct location *location)
{
    uint32_t hash = hash_location(location, 0);
    uint32_t id;
    for (struct hash_probe probe = hash_probe_for(hash);
         hash_index_next(&encoder->location_index, &probe, &id);)
        if (same_location(&encoder->locations.items[id], location))
            return id;
    id = encoder->next_ids[TABLE_LOCATIONS]++;
    array_push(&encoder->locations, *location);
    hash_index_add(&encoder->location_index, hash, id);
    put(encoder, SECTION_LOCATION_OBJECTS,
        (uint64_t)location->object << 1 | (location->name != NO_ID));
    put_signed(encoder, SECTION_LOCATION_ADDRESSES,
               (int64_t)(location->address - encoder->last_address));
    encoder->last_address = location->address;
    if (location->name != NO_ID)
        put_text(encoder, SECTION_LOCATION_NAMES, encoder->names.strings.items[location->name]);
    if (location->file != NO_ID) {
        put(encoder, SECTION_LOCATION_SOURCES, id - encoder->first_ids[TABLE_LOCATIONS]);
        put_text(encoder, SECTION_LOCATION_SOURCES, encoder->names.strings.items[location->file]);
        put(encoder, SECTION_LOCATION_SOURCES, location->line);
    }
    return id;
}

static uint32_t find_node(const struct block_encoder *encoder, uint32_t parent,
                          const struct path_step *step)
{
    struct hash_probe probe = hash_probe_for(step->hash);
    for (uint32_t id; hash_index_next(&encoder->node_index, &probe, &id);) {
        const struct node *node = &encoder->nodes.items[id];
        if (node->parent == parent &&
            same_location(&encoder->locations.items[node->location], &step->location))
            return id;
    }
    return NO_ID;
}

/* Writes how to find the location of the path's step. `*source` is the stack last copied. */
static enum branch_step put_known_step(struct block_encoder *encoder, size_t place,
                                       uint32_t *source)
{
    const struct path_step *step = &encoder->path.items[place];
    if (*source != NO_ID && encoder->nodes.items[*source + 1].location == step->location_id) {
        ++*source;
        return STEP_COPY_NEXT;
    }
    bool has_next = place + 1 < encoder->path.count;
    *source = has_next
                  ? id_map_get(&encoder->pairs, id_map_key(step->location_id, step[1].location_id))
                  : NO_ID;
    put(encoder, SECTION_BRANCH_IDS, *source != NO_ID ? *source : step->location_id);
    return *source != NO_ID ? STEP_COPY : STEP_KNOWN;
}

/* Defines the steps of the path from `from` on, as one branch on top of `stack`. */
static uint32_t put_branch(struct block_encoder *encoder, uint32_t stack, size_t from)
{
    put(encoder, SECTION_BRANCH_PARENTS, stack);
    uint32_t next_new = encoder->next_ids[TABLE_LOCATIONS];
    for (size_t i = from; i < encoder->path.count; i++) {
        struct path_step *step = &encoder->path.items[i];
        step->location_id = intern_location(encoder, &step->location);
        if (i > from)
            id_map_prefetch(&encoder->pairs, id_map_key(step[-1].location_id, step->location_id));
    }
    uint32_t source = NO_ID;
    for (size_t i = from; i < encoder->path.count; i++) {
        struct path_step *step = &encoder->path.items[i];
        enum branch_step how =
            step->location_id == next_new ? STEP_NEW : put_known_step(encoder, i, &source);
        next_new += how == STEP_NEW;
        put(encoder, SECTION_BRANCH_STEPS, how | (i + 1 == encoder->path.count ? STEP_LAST : 0));

        step->stack = encoder->next_ids[TABLE_STACKS]++;
        uint64_t pair = id_map_key(encoder->nodes.items[stack].location, step->location_id);
        if (i > from && id_map_get(&encoder->pairs, pair) == NO_ID)
            id_map_put(&encoder->pairs, pair, stack);
        array_push(&encoder->nodes, (struct node){stack, step->location_id});
        hash_index_add(&encoder->node_index, step->hash, step->stack);
        stack = step->stack;
    }
    array_push(&encoder->branch_tips, stack);
    return stack;
}

/* Makes the stack the current path, and returns how many steps it shares with the one before. */
static size_t set_path(struct block_encoder *encoder, const struct stack_record *stack,
                       const uint32_t *object_ids)
{
    size_t shared = stack->root == encoder->path_root ? MIN(encoder->path.count, stack->depth) : 0;
    array_reserve(&encoder->path, stack->depth);
    encoder->path.count = stack->depth;
    encoder->path_root = stack->root;
    for (size_t i = 0; i < stack->depth; i++) {
        const struct frame_record *frame = &stack->frames[stack->depth - 1 - i];
        struct location location = {
            frame->address, object_ids[frame->object],
            frame->name ? string_pool_add(&encoder->names, frame->name) : NO_ID,
            frame->file ? string_pool_add(&encoder->names, frame->file) : NO_ID,
            frame->file ? frame->line : 0};
        if (i < shared && !same_location(&encoder->path.items[i].location, &location))
            shared = i;
        encoder->path.items[i].location = location;
    }
    return shared;
}

/* The tables are cold, and a search waits for a slot, a node and a location in turn. This asks for
 * each of them for all the steps at once. */
static void prepare_search(struct block_encoder *encoder, size_t from)
{
    struct path_step *first = encoder->path.items + from;
    struct path_step *end = encoder->path.items + encoder->path.count, *step;
    uint32_t hash = from ? first[-1].hash : encoder->path_root;
    for (step = first; step < end; step++) {
        step->hash = hash = hash_location(&step->location, hash);
        hash_index_prefetch(&encoder->node_index, hash);
    }
    for (step = first; step < end; step++) {
        struct hash_probe probe = hash_probe_for(step->hash);
        if (!hash_index_next(&encoder->node_index, &probe, &step->stack))
            break;
        __builtin_prefetch(&encoder->nodes.items[step->stack]);
    }
    for (const struct path_step *fresh = step; fresh < end; fresh++)
        hash_index_prefetch(&encoder->location_index, hash_location(&fresh->location, 0));
    for (; first < step; first++)
        __builtin_prefetch(&encoder->locations.items[encoder->nodes.items[first->stack].location]);
}

uint32_t block_encoder_stack(struct block_encoder *encoder, const struct stack_record *stack,
                             const uint32_t *object_ids)
{
    if (!stack->depth)
        return stack->root;
    size_t shared = set_path(encoder, stack, object_ids);
    prepare_search(encoder, shared);
    uint32_t id = shared ? encoder->path.items[shared - 1].stack : stack->root;
    for (size_t i = shared; i < stack->depth; i++) {
        struct path_step *step = &encoder->path.items[i];
        step->stack = find_node(encoder, id, step);
        if (step->stack == NO_ID)
            return put_branch(encoder, id, i);
        id = step->stack;
    }
    return id;
}

static uint32_t lane_of(struct block_encoder *encoder, struct lane wanted)
{
    uint32_t hash = hash_pair((uint64_t)wanted.thread.tid << 16 | wanted.cpu,
                              (uint64_t)wanted.cpu_ns + wanted.samples);
    uint32_t id;
    for (struct hash_probe probe = hash_probe_for(hash);
         hash_index_next(&encoder->lane_index, &probe, &id);) {
        const struct lane *lane = &encoder->lanes.items[id];
        if (lane->thread.tid == wanted.thread.tid && lane->thread.pid == wanted.thread.pid &&
            lane->cpu == wanted.cpu && lane->samples == wanted.samples &&
            lane->cpu_ns == wanted.cpu_ns && lane->coarse == wanted.coarse &&
            lane->estimated == wanted.estimated)
            return id;
    }
    id = (uint32_t)encoder->lanes.count;
    array_push(&encoder->lanes, wanted);
    hash_index_add(&encoder->lane_index, hash, id);
    put_signed(encoder, SECTION_LANES, wanted.thread.pid);
    put_signed(encoder, SECTION_LANES, (int64_t)wanted.thread.tid - wanted.thread.pid);
    put(encoder, SECTION_LANES, (uint16_t)(wanted.cpu + 1));
    put(encoder, SECTION_LANES, wanted.samples << 1 | wanted.coarse);
    put(encoder, SECTION_LANES, (uint64_t)wanted.cpu_ns);
    if (wanted.estimated)
        put(encoder, SECTION_ESTIMATED_LANES, id);
    return id;
}

static uint32_t thread_lane(struct block_encoder *encoder, struct thread_id thread)
{
    return lane_of(encoder, (struct lane){.thread = thread, .cpu = RECORD_NO_CPU});
}

void block_encoder_stream_header(struct block_encoder *encoder, const struct stream_header *header)
{
    put_signed(encoder, SECTION_STREAM_HEADER, header->zero.monotonic_ns);
    put_signed(encoder, SECTION_STREAM_HEADER, header->zero.wall_ns);
    put_text(encoder, SECTION_STREAM_HEADER, header->zero.boot_id);
    put(encoder, SECTION_STREAM_HEADER, (uint64_t)header->period_ns);
    put_signed(encoder, SECTION_STREAM_HEADER, header->rank);
    put(encoder, SECTION_STREAM_HEADER, header->traits);
    put_text(encoder, SECTION_STREAM_HEADER, header->sampler);
    put_text(encoder, SECTION_STREAM_HEADER, header->host);
    put_text(encoder, SECTION_STREAM_HEADER, header->command);
}

void block_encoder_metric(struct block_encoder *encoder, const struct metric_record *metric)
{
    put_text(encoder, SECTION_METRICS, metric->name);
    put_text(encoder, SECTION_METRICS, metric->unit);
}

/* Periods adapt, so the weight is the sample's own and not its lane's. */
static void put_metric_sample(struct block_encoder *encoder, const struct sample_record *sample,
                              uint32_t stack)
{
    struct lane lane = {sample->thread, sample->cpu, .estimated = sample->stack.estimated};
    put(encoder, SECTION_METRIC_SAMPLE_METRICS, sample->metric - METRIC_BUILTIN_COUNT);
    put(encoder, SECTION_METRIC_SAMPLE_LANES, lane_of(encoder, lane));
    put_time(encoder, SECTION_METRIC_SAMPLE_TIMES, sample->time_ns,
             &encoder->last_metric_sample_ns);
    put(encoder, SECTION_METRIC_SAMPLE_STACKS, stack);
    put(encoder, SECTION_METRIC_SAMPLE_WEIGHTS, sample->samples);
    put(encoder, SECTION_METRIC_SAMPLE_WEIGHTS, (uint64_t)sample->value);
}

void block_encoder_sample(struct block_encoder *encoder, const struct sample_record *sample,
                          uint32_t stack)
{
    if (sample->metric != METRIC_CPU) {
        put_metric_sample(encoder, sample, stack);
        return;
    }
    bool coarse = sample->interrupted && sample->time_ns % (1 << COARSE_SHIFT) == 0;
    uint32_t id = lane_of(encoder, (struct lane){sample->thread, sample->cpu, sample->samples,
                                                 sample->cpu_ns, coarse, sample->stack.estimated});
    struct lane *lane = &encoder->lanes.items[id];
    put(encoder, SECTION_SAMPLE_LANES, id);
    /* A busy thread's samples are one period apart, which leaves only the jitter to store. */
    unsigned shift = coarse ? COARSE_SHIFT : 0;
    put_signed(encoder, SECTION_SAMPLE_TIMES,
               (sample->time_ns >> shift) - ((lane->last_sample_ns + lane->cpu_ns) >> shift));
    lane->last_sample_ns = sample->time_ns;

    const uint32_t *tips = encoder->branch_tips.items;
    bool is_next_tip =
        encoder->next_tip < encoder->branch_tips.count && tips[encoder->next_tip] == stack;
    put(encoder, SECTION_SAMPLE_STACKS, is_next_tip ? 0 : stack);
    while (encoder->next_tip < encoder->branch_tips.count && tips[encoder->next_tip] <= stack)
        encoder->next_tip++;
}

void block_encoder_state(struct block_encoder *encoder, int64_t time_ns, struct thread_id thread,
                         unsigned state)
{
    put(encoder, SECTION_STATE_LANES, (uint64_t)thread_lane(encoder, thread) << STATE_BITS | state);
    put_time(encoder, SECTION_STATE_TIMES, time_ns, &encoder->last_state_ns);
}

void block_encoder_wait(struct block_encoder *encoder, int64_t time_ns, struct thread_id thread,
                        uint32_t stack, bool estimated)
{
    put(encoder, SECTION_WAITS,
        lane_of(encoder, (struct lane){thread, RECORD_NO_CPU, .estimated = estimated}));
    put_time(encoder, SECTION_WAITS, time_ns, &encoder->last_wait_ns);
    put(encoder, SECTION_WAITS, stack);
}

void block_encoder_wait_object(struct block_encoder *encoder, int64_t time_ns,
                               struct thread_id thread, const struct wait_record *record,
                               bool estimated)
{
    enum section section = SECTION_WAIT_OBJECTS;
    put(encoder, section,
        lane_of(encoder, (struct lane){thread, RECORD_NO_CPU, .estimated = estimated}));
    put_time(encoder, section, time_ns, &encoder->last_wait_object_ns);
    put(encoder, section, (uint64_t)record->kind << 1 | record->holder_is_certain);
    put_text(encoder, section, record->name);
    put(encoder, section, (uint32_t)(record->object + 1));
    put(encoder, section, record->address);
    put(encoder, section, (uint32_t)record->holder.pid);
    put(encoder, section, (uint32_t)record->holder.tid);
    put(encoder, section,
        record->deadline_ns ? (uint64_t)MAX(record->deadline_ns - time_ns, 1) : 0);
}

void block_encoder_wake_latency(struct block_encoder *encoder, int64_t from_ns, int64_t until_ns,
                                struct thread_id thread, int64_t latency_ns)
{
    put(encoder, SECTION_WAKE_LATENCIES, thread_lane(encoder, thread));
    put_time(encoder, SECTION_WAKE_LATENCIES, until_ns, &encoder->last_latency_ns);
    put(encoder, SECTION_WAKE_LATENCIES, (uint64_t)(until_ns - from_ns));
    put(encoder, SECTION_WAKE_LATENCIES, (uint64_t)latency_ns);
}

void block_encoder_thread_name(struct block_encoder *encoder, struct thread_id thread,
                               const char *name)
{
    put(encoder, SECTION_THREAD_NAMES, thread_lane(encoder, thread));
    put_text(encoder, SECTION_THREAD_NAMES, name);
}

void block_encoder_process(struct block_encoder *encoder, const struct process_record *process)
{
    put_signed(encoder, SECTION_PROCESSES, process->pid);
    put(encoder, SECTION_PROCESSES, process->flags);
    put_time(encoder, SECTION_PROCESSES, process->time_ns, &encoder->last_process_ns);
    for (size_t i = 0; i < PROCESS_FIGURE_COUNT; i++)
        put(encoder, SECTION_PROCESSES,
            (uint64_t)MIN(process->figures[i], QUANTITY_MAX_NS - 1) + 1);
    if (!(process->flags & PROCESS_DESCRIBED))
        return;
    put_signed(encoder, SECTION_PROCESSES, process->parent);
    put(encoder, SECTION_PROCESSES, (uint64_t)(process->time_ns - process->start_ns));
    put_text(encoder, SECTION_PROCESSES, process->command);
}

void block_encoder_event(struct block_encoder *encoder, const struct event_record *event)
{
    int64_t length_ns = event->stop_ns - event->start_ns;
    bool has_value = event->value != length_ns;
    put(encoder, SECTION_EVENT_TIMERS, event->timer);
    put(encoder, SECTION_EVENT_LANES, thread_lane(encoder, event->thread));
    put(encoder, SECTION_EVENT_FLAGS, (uint64_t)event->flags << 1 | has_value);
    put_time(encoder, SECTION_EVENT_STARTS, event->start_ns, &encoder->last_event_ns);
    put(encoder, SECTION_EVENT_LENGTHS, (uint64_t)length_ns);
    if (has_value)
        put_signed(encoder, SECTION_EVENT_VALUES, event->value);
}

void block_encoder_calls(struct block_encoder *encoder, uint32_t stack, uint64_t count)
{
    put(encoder, SECTION_CALLS, stack);
    put(encoder, SECTION_CALLS, count);
}

void block_encoder_counters(struct block_encoder *encoder, const uint64_t counters[COUNTER_COUNT])
{
    for (size_t i = 0; i < COUNTER_COUNT; i++) {
        if (counters[i]) {
            put(encoder, SECTION_COUNTERS, i);
            put(encoder, SECTION_COUNTERS, counters[i]);
        }
    }
}

void block_encoder_note(struct block_encoder *encoder, const char *text)
{
    put_text(encoder, SECTION_NOTES, text);
}

size_t block_encoder_queued_bytes(const struct block_encoder *encoder)
{
    return encoder->queued_bytes;
}

bool block_encoder_segment_is_full(const struct block_encoder *encoder)
{
    return encoder->next_ids[TABLE_STACKS] >= SEGMENT_FULL_IDS ||
           encoder->next_ids[TABLE_TIMERS] >= SEGMENT_FULL_IDS;
}

static void begin_block(struct block_encoder *encoder)
{
    memcpy(encoder->first_ids, encoder->next_ids, sizeof encoder->first_ids);
    for (size_t i = 0; i < SECTION_COUNT; i++)
        encoder->sections[i].count = 0;
    encoder->queued_bytes = 0;
    encoder->lanes.count = 0;
    hash_index_clear(&encoder->lane_index);
    encoder->branch_tips.count = encoder->next_tip = 0;
    encoder->last_state_ns = encoder->last_wait_ns = encoder->last_event_ns = 0;
    encoder->last_metric_sample_ns = 0;
    encoder->last_process_ns = 0;
    encoder->last_wait_object_ns = encoder->last_latency_ns = 0;
    encoder->last_address = 0;
}

static void add_sections(const struct block_encoder *encoder, bool small, struct buffer *payload)
{
    static const bool holds_small_numbers[SECTION_COUNT] = {
        [SECTION_LOCATION_OBJECTS] = true,    [SECTION_BRANCH_STEPS] = true,
        [SECTION_SAMPLE_LANES] = true,        [SECTION_SAMPLE_TIMES] = true,
        [SECTION_SAMPLE_STACKS] = true,       [SECTION_STATE_LANES] = true,
        [SECTION_EVENT_TIMERS] = true,        [SECTION_EVENT_LANES] = true,
        [SECTION_EVENT_FLAGS] = true,         [SECTION_METRIC_SAMPLE_METRICS] = true,
        [SECTION_METRIC_SAMPLE_LANES] = true,
    };
    for (size_t tag = 0; tag < SECTION_COUNT; tag++) {
        const struct buffer *section = &encoder->sections[tag];
        if (!section->count || holds_small_numbers[tag] != small)
            continue;
        buffer_add_varint(payload, tag);
        buffer_add_varint(payload, section->count);
        buffer_add(payload, section->items, section->count);
    }
}

size_t block_encoder_take(struct block_encoder *encoder, struct buffer *payload)
{
    for (size_t i = 0; i < TABLE_COUNT; i++)
        put(encoder, SECTION_FIRST_IDS, encoder->first_ids[i]);
    payload->count = 0;
    add_sections(encoder, true, payload);
    size_t split = payload->count;
    add_sections(encoder, false, payload);
    begin_block(encoder);
    return split;
}

void block_encoder_begin_segment(struct block_encoder *encoder)
{
    memset(encoder->next_ids, 0, sizeof encoder->next_ids);
    encoder->next_ids[TABLE_STACKS] = ROOT_COUNT;
    string_pool_free(&encoder->names);
    encoder->locations.count = encoder->nodes.count = encoder->path.count = 0;
    array_resize(&encoder->nodes, ROOT_COUNT);
    hash_index_clear(&encoder->location_index);
    hash_index_clear(&encoder->node_index);
    id_map_clear(&encoder->pairs);
    begin_block(encoder);
}
