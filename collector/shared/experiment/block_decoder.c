#include "experiment/block_decoder.h"

#include <stdio.h>

#include "base/cursor.h"
#include "base/quantity.h"

struct decoder {
    const struct block_header *header;
    struct block_records *records;
    struct cursor sections[SECTION_COUNT];
};

static inline uint64_t take_below(struct cursor *cursor, uint64_t limit)
{
    uint64_t value = cursor_varint(cursor);
    if (value < limit)
        return value;
    cursor_fail(cursor);
    return 0;
}

static inline uint32_t take_id(struct cursor *cursor, size_t count)
{
    return (uint32_t)take_below(cursor, count);
}

static const char *take_text(struct cursor *cursor)
{
    const uint8_t *start = cursor->next;
    const char *text = cursor_string(cursor);
    if (cursor->next - start > RECORD_MAX_TEXT + 1)
        cursor_fail(cursor);
    return text;
}

/* A time stored as its distance from `expected_ns`, in units of 2^shift nanoseconds. */
static inline int64_t take_time(const struct decoder *decoder, struct cursor *cursor,
                                int64_t expected_ns, unsigned shift)
{
    int64_t time_ns =
        (int64_t)((((uint64_t)expected_ns >> shift) + (uint64_t)cursor_zigzag(cursor)) << shift);
    if (time_ns >= decoder->header->first_ns && time_ns <= decoder->header->last_ns)
        return time_ns;
    cursor_fail(cursor);
    return 0;
}

static size_t stack_limit(const struct block_records *records)
{
    return records->first_ids[TABLE_STACKS] + records->stacks.count;
}

static void decode_stream_header(struct decoder *decoder)
{
    struct cursor *cursor = &decoder->sections[SECTION_STREAM_HEADER];
    struct stream_header *header = &decoder->records->stream_header;
    decoder->records->has_stream_header = cursor_left(cursor);
    if (!cursor_left(cursor))
        return;
    header->zero.monotonic_ns = cursor_zigzag(cursor);
    header->zero.wall_ns = cursor_zigzag(cursor);
    snprintf(header->zero.boot_id, sizeof header->zero.boot_id, "%s", take_text(cursor));
    header->period_ns = (int64_t)take_below(cursor, QUANTITY_MAX_NS);
    header->rank = (int32_t)cursor_zigzag(cursor);
    header->traits = (uint32_t)cursor_varint(cursor);
    header->sampler = take_text(cursor);
    header->host = take_text(cursor);
    header->command = take_text(cursor);
}

static void decode_names(struct decoder *decoder)
{
    struct block_records *records = decoder->records;
    records->objects.count = records->timers.count = 0;
    for (struct cursor *cursor = &decoder->sections[SECTION_OBJECTS]; cursor_left(cursor);) {
        struct object_record object = {.kind = take_id(cursor, OBJECT_KERNEL + 1)};
        object.path = take_text(cursor);
        object.build_id = take_text(cursor);
        object.size_bytes = cursor_zigzag(cursor);
        object.modified_ns = cursor_zigzag(cursor);
        array_push(&records->objects, object);
    }
    for (struct cursor *cursor = &decoder->sections[SECTION_OBJECT_NAMES]; cursor_left(cursor);) {
        uint64_t position = cursor_varint(cursor) - records->first_ids[TABLE_OBJECTS];
        const char *name = take_text(cursor);
        if (position < records->objects.count)
            records->objects.items[position].name = name;
        else
            cursor_fail(cursor);
    }
    for (struct cursor *cursor = &decoder->sections[SECTION_TIMERS]; cursor_left(cursor);) {
        struct timer_record timer = {.kind = take_id(cursor, TIMER_PROBE + 1)};
        timer.units = take_id(cursor, UNITS_REAL + 1);
        timer.name = take_text(cursor);
        array_push(&records->timers, timer);
    }
}

static void decode_locations(struct decoder *decoder)
{
    struct block_records *records = decoder->records;
    size_t object_limit = records->first_ids[TABLE_OBJECTS] + records->objects.count;
    records->locations.count = 0;
    uint64_t address = 0;
    for (struct cursor *objects = &decoder->sections[SECTION_LOCATION_OBJECTS];
         cursor_left(objects);) {
        uint32_t code = take_id(objects, object_limit << 1);
        address += (uint64_t)cursor_zigzag(&decoder->sections[SECTION_LOCATION_ADDRESSES]);
        const char *name = code & 1 ? take_text(&decoder->sections[SECTION_LOCATION_NAMES]) : NULL;
        array_push(&records->locations, (struct block_location){address, name, code >> 1});
    }
    for (struct cursor *cursor = &decoder->sections[SECTION_LOCATION_SOURCES];
         cursor_left(cursor);) {
        uint32_t place = take_id(cursor, records->locations.count);
        if (cursor->failed)
            return;
        records->locations.items[place].file = take_text(cursor);
        records->locations.items[place].line = take_id(cursor, UINT32_MAX);
    }
}

static void decode_branch(struct decoder *decoder, uint32_t stack, uint32_t *next_location)
{
    struct block_records *records = decoder->records;
    struct cursor *steps = &decoder->sections[SECTION_BRANCH_STEPS];
    struct cursor *ids = &decoder->sections[SECTION_BRANCH_IDS];
    uint32_t source = 0;
    for (uint32_t step = 0; !(step & STEP_LAST) && !steps->failed;) {
        step = take_id(steps, 2 * STEP_LAST);
        enum branch_step how = step % STEP_LAST;
        struct block_stack added = {.parent = stack, .copied = how >= STEP_COPY};
        if (added.copied)
            added.location = source =
                how == STEP_COPY ? take_id(ids, stack_limit(records)) : source + 1;
        else
            added.location = how == STEP_NEW ? (*next_location)++ : take_id(ids, *next_location);
        stack = (uint32_t)stack_limit(records);
        if (added.copied && (source < ROOT_COUNT || source >= stack))
            cursor_fail(steps);
        array_push(&records->stacks, added);
    }
    array_push(&records->branch_tips, stack);
}

static void decode_branches(struct decoder *decoder)
{
    struct block_records *records = decoder->records;
    struct cursor *parents = &decoder->sections[SECTION_BRANCH_PARENTS];
    uint32_t next_location = records->first_ids[TABLE_LOCATIONS];
    records->stacks.count = records->branch_tips.count = 0;
    while (cursor_left(parents))
        decode_branch(decoder, take_id(parents, stack_limit(records)), &next_location);
    if (next_location > records->first_ids[TABLE_LOCATIONS] + records->locations.count)
        cursor_fail(parents);
}

static void decode_lanes(struct decoder *decoder)
{
    struct block_records *records = decoder->records;
    records->lanes.count = records->thread_names.count = 0;
    for (struct cursor *cursor = &decoder->sections[SECTION_LANES]; cursor_left(cursor);) {
        struct block_lane lane = {.thread.pid = (int32_t)cursor_zigzag(cursor)};
        lane.thread.tid = (int32_t)((uint32_t)lane.thread.pid + (uint32_t)cursor_zigzag(cursor));
        lane.cpu = (uint16_t)(take_id(cursor, UINT16_MAX + 1) - 1);
        uint64_t code = take_below(cursor, (decoder->header->samples + 1) << 1);
        lane.samples = code >> 1;
        lane.time_shift = code & 1 ? COARSE_SHIFT : 0;
        lane.cpu_ns = (int64_t)take_below(cursor, QUANTITY_MAX_NS + 1);
        array_push(&records->lanes, lane);
    }
    for (struct cursor *cursor = &decoder->sections[SECTION_ESTIMATED_LANES];
         cursor_left(cursor);) {
        uint32_t lane = take_id(cursor, records->lanes.count);
        if (!cursor->failed)
            records->lanes.items[lane].estimated = true;
    }
    for (struct cursor *cursor = &decoder->sections[SECTION_THREAD_NAMES]; cursor_left(cursor);) {
        uint32_t lane = take_id(cursor, records->lanes.count);
        array_push(&records->thread_names, (struct block_thread_name){lane, take_text(cursor)});
    }
}

static bool decode_samples(struct decoder *decoder)
{
    struct block_records *records = decoder->records;
    struct cursor lanes = decoder->sections[SECTION_SAMPLE_LANES];
    struct cursor times = decoder->sections[SECTION_SAMPLE_TIMES];
    struct cursor stacks = decoder->sections[SECTION_SAMPLE_STACKS];
    const uint32_t *tips = records->branch_tips.items;
    size_t next_tip = 0;
    size_t count = 0;
    uint64_t samples = 0;
    array_reserve(&records->samples, cursor_left(&lanes));
    while (cursor_left(&lanes) && samples <= decoder->header->samples) {
        struct block_sample *sample = &records->samples.items[count++];
        sample->lane = take_id(&lanes, records->lanes.count);
        sample->stack = take_id(&stacks, stack_limit(records));
        if (!sample->stack && next_tip < records->branch_tips.count)
            sample->stack = tips[next_tip];
        if (lanes.failed || !sample->stack)
            return false;
        while (next_tip < records->branch_tips.count && tips[next_tip] <= sample->stack)
            next_tip++;
        struct block_lane *lane = &records->lanes.items[sample->lane];
        sample->time_ns = lane->last_sample_ns =
            take_time(decoder, &times, lane->last_sample_ns + lane->cpu_ns, lane->time_shift);
        samples += lane->samples;
    }
    records->samples.count = count;
    return !times.failed && !stacks.failed && samples == decoder->header->samples;
}

static void decode_metrics(struct decoder *decoder)
{
    struct block_records *records = decoder->records;
    struct cursor *sections = decoder->sections;
    records->metrics.count = records->metric_samples.count = 0;
    while (cursor_left(&sections[SECTION_METRICS])) {
        struct metric_record metric = {.name = take_text(&sections[SECTION_METRICS])};
        metric.unit = take_text(&sections[SECTION_METRICS]);
        array_push(&records->metrics, metric);
        if (records->metrics.count > RECORD_MAX_METRICS)
            cursor_fail(&sections[SECTION_METRICS]);
    }
    struct block_metric_sample next = {0};
    while (cursor_left(&sections[SECTION_METRIC_SAMPLE_METRICS])) {
        struct cursor *weights = &sections[SECTION_METRIC_SAMPLE_WEIGHTS];
        next.metric = take_id(&sections[SECTION_METRIC_SAMPLE_METRICS], records->metrics.count);
        next.sample.lane = take_id(&sections[SECTION_METRIC_SAMPLE_LANES], records->lanes.count);
        next.sample.time_ns =
            take_time(decoder, &sections[SECTION_METRIC_SAMPLE_TIMES], next.sample.time_ns, 0);
        next.sample.stack = take_id(&sections[SECTION_METRIC_SAMPLE_STACKS], stack_limit(records));
        next.count = take_below(weights, BLOCK_MAX_COUNT + 1);
        next.value = (int64_t)take_below(weights, QUANTITY_MAX_NS + 1);
        if (next.sample.stack == ROOT_WHOLE || weights->failed)
            cursor_fail(&sections[SECTION_METRIC_SAMPLE_METRICS]);
        array_push(&records->metric_samples, next);
    }
}

static void decode_states(struct decoder *decoder)
{
    struct block_records *records = decoder->records;
    records->states.count = records->waits.count = 0;
    int64_t time_ns = 0;
    for (struct cursor *lanes = &decoder->sections[SECTION_STATE_LANES]; cursor_left(lanes);) {
        uint32_t code = take_id(lanes, records->lanes.count << STATE_BITS);
        time_ns = take_time(decoder, &decoder->sections[SECTION_STATE_TIMES], time_ns, 0);
        array_push(&records->states, (struct block_state){time_ns, code >> STATE_BITS,
                                                          code & ((1 << STATE_BITS) - 1)});
    }
    time_ns = 0;
    for (struct cursor *cursor = &decoder->sections[SECTION_WAITS]; cursor_left(cursor);) {
        uint32_t lane = take_id(cursor, records->lanes.count);
        time_ns = take_time(decoder, cursor, time_ns, 0);
        array_push(&records->waits,
                   (struct block_sample){time_ns, lane, take_id(cursor, stack_limit(records))});
    }
}

static void decode_wait_objects(struct decoder *decoder)
{
    struct block_records *records = decoder->records;
    size_t object_limit = records->first_ids[TABLE_OBJECTS] + records->objects.count;
    records->wait_objects.count = 0;
    int64_t time_ns = 0;
    for (struct cursor *cursor = &decoder->sections[SECTION_WAIT_OBJECTS]; cursor_left(cursor);) {
        uint32_t lane = take_id(cursor, records->lanes.count);
        time_ns = take_time(decoder, cursor, time_ns, 0);
        uint64_t code = cursor_varint(cursor);
        struct wait_record record = {code >> 1 < WAIT_KIND_COUNT ? (enum wait_kind)(code >> 1)
                                                                 : WAIT_ON_NOTHING,
                                     .holder_is_certain = code & 1};
        record.name = take_text(cursor);
        record.object = take_id(cursor, object_limit + 1) - 1;
        record.address = cursor_varint(cursor);
        record.holder.pid = (int32_t)cursor_varint(cursor);
        record.holder.tid = (int32_t)cursor_varint(cursor);
        int64_t left_ns = (int64_t)take_below(cursor, QUANTITY_MAX_NS + 1);
        record.deadline_ns = left_ns ? time_ns + MIN(left_ns, QUANTITY_MAX_NS - time_ns) : 0;
        array_push(&records->wait_objects, (struct block_wait_object){time_ns, lane, record});
    }
}

static void decode_wake_latencies(struct decoder *decoder)
{
    struct block_records *records = decoder->records;
    records->wake_latencies.count = 0;
    int64_t until_ns = 0;
    for (struct cursor *cursor = &decoder->sections[SECTION_WAKE_LATENCIES]; cursor_left(cursor);) {
        uint32_t lane = take_id(cursor, records->lanes.count);
        until_ns = take_time(decoder, cursor, until_ns, 0);
        int64_t from_ns = until_ns - (int64_t)take_below(cursor, (uint64_t)until_ns + 1);
        int64_t ns = (int64_t)take_below(cursor, QUANTITY_MAX_NS + 1);
        array_push(&records->wake_latencies,
                   (struct block_wake_latency){from_ns, until_ns, ns, lane});
    }
}

static void decode_events(struct decoder *decoder)
{
    struct block_records *records = decoder->records;
    struct cursor *sections = decoder->sections;
    size_t timer_limit = records->first_ids[TABLE_TIMERS] + records->timers.count;
    records->events.count = 0;
    int64_t start_ns = 0;
    while (cursor_left(&sections[SECTION_EVENT_TIMERS])) {
        struct event_record event = {.timer =
                                         take_id(&sections[SECTION_EVENT_TIMERS], timer_limit)};
        uint32_t lane = take_id(&sections[SECTION_EVENT_LANES], records->lanes.count);
        if (sections[SECTION_EVENT_LANES].failed)
            return;
        event.thread = records->lanes.items[lane].thread;
        uint64_t code = cursor_varint(&sections[SECTION_EVENT_FLAGS]);
        event.flags = (uint32_t)(code >> 1);
        event.start_ns = start_ns =
            take_time(decoder, &sections[SECTION_EVENT_STARTS], start_ns, 0);
        int64_t length_ns = (int64_t)take_below(
            &sections[SECTION_EVENT_LENGTHS], (uint64_t)(decoder->header->last_ns - start_ns) + 1);
        event.stop_ns = start_ns + length_ns;
        event.value = code & 1 ? cursor_zigzag(&sections[SECTION_EVENT_VALUES]) : length_ns;
        array_push(&records->events, event);
    }
}

static void decode_processes(struct decoder *decoder)
{
    decoder->records->processes.count = 0;
    int64_t time_ns = 0;
    for (struct cursor *cursor = &decoder->sections[SECTION_PROCESSES]; cursor_left(cursor);) {
        struct process_record process = {.pid = (int32_t)cursor_zigzag(cursor)};
        process.flags = (uint32_t)cursor_varint(cursor);
        process.time_ns = time_ns = take_time(decoder, cursor, time_ns, 0);
        for (size_t i = 0; i < PROCESS_FIGURE_COUNT; i++)
            process.figures[i] = (int64_t)take_below(cursor, QUANTITY_MAX_NS + 1) - 1;
        if (process.flags & PROCESS_DESCRIBED) {
            process.parent = (int32_t)cursor_zigzag(cursor);
            process.start_ns = time_ns - (int64_t)take_below(cursor, (uint64_t)time_ns + 1);
            process.command = take_text(cursor);
        }
        array_push(&decoder->records->processes, process);
    }
}

static void decode_remarks(struct decoder *decoder)
{
    struct block_records *records = decoder->records;
    records->calls.count = records->notes.count = 0;
    for (struct cursor *cursor = &decoder->sections[SECTION_CALLS]; cursor_left(cursor);) {
        uint32_t stack = take_id(cursor, stack_limit(records));
        array_push(&records->calls,
                   (struct block_calls){stack, take_below(cursor, BLOCK_MAX_COUNT)});
    }
    memset(records->counters, 0, sizeof records->counters);
    for (struct cursor *cursor = &decoder->sections[SECTION_COUNTERS]; cursor_left(cursor);) {
        uint64_t counter = cursor_varint(cursor);
        uint64_t total = cursor_varint(cursor);
        if (counter < COUNTER_COUNT)
            records->counters[counter] = MIN(total, BLOCK_MAX_COUNT);
    }
    for (struct cursor *cursor = &decoder->sections[SECTION_NOTES]; cursor_left(cursor);)
        array_push(&records->notes, take_text(cursor));
}

bool block_decode(const struct block_header *header, const void *payload, size_t length,
                  struct block_records *records)
{
    struct decoder decoder = {header, records};
    for (size_t tag = 0; tag < SECTION_COUNT; tag++)
        decoder.sections[tag] = cursor_over(NULL, 0);
    struct cursor cursor = cursor_over(payload, length);
    while (cursor_left(&cursor)) {
        uint64_t tag = cursor_varint(&cursor);
        struct cursor section = cursor_slice(&cursor, cursor_varint(&cursor));
        if (tag < SECTION_COUNT)
            decoder.sections[tag] = section;
    }
    for (size_t i = 0; i < TABLE_COUNT; i++)
        records->first_ids[i] = take_id(&decoder.sections[SECTION_FIRST_IDS], SEGMENT_MAX_IDS);

    decode_stream_header(&decoder);
    decode_names(&decoder);
    decode_locations(&decoder);
    decode_branches(&decoder);
    decode_lanes(&decoder);
    decode_metrics(&decoder);
    decode_states(&decoder);
    decode_wait_objects(&decoder);
    decode_wake_latencies(&decoder);
    decode_events(&decoder);
    decode_processes(&decoder);
    decode_remarks(&decoder);
    bool intact = !cursor.failed && records->first_ids[TABLE_STACKS] >= ROOT_COUNT &&
                  decode_samples(&decoder);
    for (size_t tag = 0; tag < SECTION_COUNT; tag++)
        intact &= !decoder.sections[tag].failed;
    return intact;
}

void block_records_free(struct block_records *records)
{
    array_free(&records->objects);
    array_free(&records->timers);
    array_free(&records->locations);
    array_free(&records->stacks);
    array_free(&records->lanes);
    array_free(&records->thread_names);
    array_free(&records->samples);
    array_free(&records->metrics);
    array_free(&records->metric_samples);
    array_free(&records->states);
    array_free(&records->waits);
    array_free(&records->wait_objects);
    array_free(&records->wake_latencies);
    array_free(&records->events);
    array_free(&records->processes);
    array_free(&records->calls);
    array_free(&records->notes);
    array_free(&records->branch_tips);
}
