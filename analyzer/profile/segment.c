#include "profile/segment.h"

#include <string.h>

#include "base/quantity.h"
#include "profile/processes.h"
#include "profile/segment_stacks.h"
#include "profile/tables.h"
#include "profile/time_order.h"
#include "profile/waits.h"

void segment_begin(struct segment *segment)
{
    for (size_t i = 0; i < TABLE_COUNT; i++)
        segment->ids[i].count = 0;
    segment->stack_locations.count = 0;
    for (uint32_t root = 0; root < ROOT_COUNT; root++)
        array_push(&segment->ids[TABLE_STACKS], root);
}

void segment_free(struct segment *segment)
{
    for (size_t i = 0; i < TABLE_COUNT; i++)
        array_free(&segment->ids[i]);
    array_free(&segment->stack_locations);
    array_free(&segment->lanes);
    array_free(&segment->metrics);
    array_free(&segment->threads);
}

int64_t segment_time_ns(const struct segment *segment, int64_t stream_ns)
{
    return MIN(MAX(stream_ns + segment->offset_ns, 0), QUANTITY_MAX_NS);
}

static bool skip_unknown_ids(struct segment *segment, const uint32_t first_ids[TABLE_COUNT],
                             uint64_t limit)
{
    uint64_t unknown = segment->unknown_ids;
    for (size_t i = 0; i < TABLE_COUNT; i++) {
        if (first_ids[i] < segment->ids[i].count)
            return false;
        unknown += first_ids[i] - segment->ids[i].count;
    }
    if (unknown > limit)
        return false;
    segment->unknown_ids = unknown;
    for (size_t i = 0; i < TABLE_COUNT; i++)
        while (segment->ids[i].count < first_ids[i])
            array_push(&segment->ids[i], NO_ID);
    return true;
}

static uint32_t add_location(struct profile *profile, struct frame_record frame)
{
    if (frame.object == NO_ID)
        return NO_ID;
    if (frame.name && strcmp(frame.name, RUNTIME_FRAME_NAME) == 0 &&
        !profile->loader->options.native)
        return LOCATION_LEFT_OUT;
    return tables_location(profile, frame);
}

static void add_tables(struct segment *segment, struct profile *profile,
                       const struct block_records *records)
{
    struct id_list *ids = segment->ids;
    array_each (object, &records->objects)
        array_push(&ids[TABLE_OBJECTS], tables_object(profile, object));
    array_each (timer, &records->timers)
        array_push(&ids[TABLE_TIMERS], tables_timer(profile, timer));
    array_each (location, &records->locations)
        array_push(
            &ids[TABLE_LOCATIONS],
            add_location(profile, (struct frame_record){ids[TABLE_OBJECTS].items[location->object],
                                                        location->address, location->name,
                                                        location->file, location->line}));
    segment_stacks_add(segment, profile, records);
    segment->metrics.count = 0;
    array_each (metric, &records->metrics)
        array_push(&segment->metrics, tables_metric(profile, metric));
    segment->lanes.count = 0;
    array_each (lane, &records->lanes)
        array_push(&segment->lanes,
                   (struct lane_ids){
                       tables_thread(profile, segment->stream, lane->thread),
                       tables_weight(profile, (struct weight){lane->samples, lane->cpu_ns})});
    array_each (named, &records->thread_names)
        tables_name_thread(profile, segment->lanes.items[named->lane].thread, named->name);
}

static inline void touch_thread(struct profile *profile, uint32_t id, int64_t first_ns,
                                int64_t last_ns)
{
    struct profile_thread *thread = &profile->threads.items[id];
    thread->first_ns = MIN(thread->first_ns, first_ns);
    thread->last_ns = MAX(thread->last_ns, last_ns);
}

/* The stack of a sample or a wait; NO_ID if it was defined in a block that is missing. */
static inline uint32_t stack_of(const struct segment *segment, struct profile *profile,
                                const struct block_records *records,
                                const struct block_sample *sample)
{
    uint32_t stack = segment->ids[TABLE_STACKS].items[sample->stack];
    return records->lanes.items[sample->lane].estimated && stack != NO_ID
               ? tables_estimated_stack(profile, stack)
               : stack;
}

static void add_samples(struct segment *segment, struct profile *profile,
                        const struct block_records *records)
{
    time_order_reserve_samples(&profile->samples, records->samples.count);
    struct profile_samples columns = profile->samples;
    int64_t earliest_ns = profile->loader->change.samples_ns;
    array_each (sample, &records->samples) {
        const struct block_lane *lane = &records->lanes.items[sample->lane];
        struct lane_ids ids = segment->lanes.items[sample->lane];
        int64_t time_ns = segment_time_ns(segment, sample->time_ns);
        uint32_t stack = stack_of(segment, profile, records, sample);
        if (stack == NO_ID) {
            stack = STACK_TRUNCATED;
            segment->stackless_samples += lane->samples;
        }
        columns.time_ns[columns.count] = time_ns;
        columns.thread[columns.count] = ids.thread;
        columns.stack[columns.count] = stack;
        columns.weight[columns.count] = ids.weight;
        columns.cpu[columns.count++] = lane->cpu;
        touch_thread(profile, ids.thread, time_ns, time_ns);
        earliest_ns = MIN(earliest_ns, time_ns);
    }
    profile->samples = columns;
    profile->loader->change.samples_ns = earliest_ns;
}

static void add_metric_samples(struct segment *segment, struct profile *profile,
                               const struct block_records *records)
{
    array_each (given, &records->metric_samples) {
        struct profile_metric *metric =
            &profile->metrics.items[segment->metrics.items[given->metric]];
        struct profile_samples *columns = &metric->samples;
        uint32_t thread = segment->lanes.items[given->sample.lane].thread;
        uint32_t stack = stack_of(segment, profile, records, &given->sample);
        int64_t time_ns = segment_time_ns(segment, given->sample.time_ns);
        time_order_reserve_samples(columns, 1);
        columns->time_ns[columns->count] = time_ns;
        columns->thread[columns->count] = thread;
        columns->stack[columns->count] = stack == NO_ID ? STACK_TRUNCATED : stack;
        columns->weight[columns->count] =
            tables_weight(profile, (struct weight){given->count, given->value});
        columns->cpu[columns->count++] = records->lanes.items[given->sample.lane].cpu;
        metric->total_samples += given->count;
        touch_thread(profile, thread, time_ns, time_ns);
        profile->loader->change.samples_ns = MIN(profile->loader->change.samples_ns, time_ns);
    }
}

static void add_states(struct segment *segment, struct profile *profile,
                       const struct block_records *records)
{
    array_each (state, &records->states) {
        uint32_t id = segment->lanes.items[state->lane].thread;
        const struct profile_thread *thread = &profile->threads.items[id];
        if (!thread->spans.count || array_last(&thread->spans)->state == THREAD_ABSENT)
            array_push(&segment->threads, id);
        int64_t time_ns = segment_time_ns(segment, state->time_ns);
        time_order_add_state(profile, id, time_ns, state->state);
        touch_thread(profile, id, time_ns, time_ns);
    }
    array_each (wait, &records->waits) {
        uint32_t stack = stack_of(segment, profile, records, wait);
        if (stack != NO_ID)
            time_order_place_wait(profile, segment->lanes.items[wait->lane].thread,
                                  segment_time_ns(segment, wait->time_ns), stack);
    }
}

static void add_waits(const struct segment *segment, struct profile *profile,
                      const struct block_records *records)
{
    array_each (wait, &records->wait_objects) {
        struct wait_record record = wait->record;
        if (record.object != NO_ID)
            record.object = segment->ids[TABLE_OBJECTS].items[record.object];
        if (record.deadline_ns)
            record.deadline_ns = segment_time_ns(segment, record.deadline_ns);
        waits_add_object(profile, segment->lanes.items[wait->lane].thread,
                         segment_time_ns(segment, wait->time_ns), &record,
                         records->lanes.items[wait->lane].estimated);
    }
    array_each (latency, &records->wake_latencies)
        waits_add_latency(profile, (struct wake_latency){
                                       segment->lanes.items[latency->lane].thread,
                                       segment_time_ns(segment, latency->from_ns),
                                       segment_time_ns(segment, latency->until_ns), latency->ns});
}

void segment_lose_states(struct segment *segment, struct profile *profile, int64_t time_ns)
{
    array_each (id, &segment->threads)
        time_order_add_state(profile, *id, time_ns, THREAD_ABSENT);
    segment->threads.count = 0;
}

static void add_events(struct segment *segment, struct profile *profile,
                       const struct block_records *records)
{
    array_each (event, &records->events) {
        uint32_t timer = segment->ids[TABLE_TIMERS].items[event->timer];
        if (timer == NO_ID) {
            segment->nameless_events++;
            continue;
        }
        struct profile_event added = {
            .start_ns = segment_time_ns(segment, event->start_ns),
            .stop_ns = segment_time_ns(segment, event->stop_ns),
            .value = event->value,
            .thread = tables_thread(profile, segment->stream, event->thread),
            .flags = event->flags,
        };
        if (profile->timers.items[timer].record.kind == TIMER_TIMER)
            added.value = MIN(MAX(added.value, 0), QUANTITY_MAX_NS);
        time_order_add_event(profile, timer, added);
        touch_thread(profile, added.thread, added.start_ns, added.stop_ns);
    }
}

static void add_calls(const struct segment *segment, struct profile *profile,
                      const struct block_records *records)
{
    array_each (calls, &records->calls) {
        uint32_t id = segment->ids[TABLE_STACKS].items[calls->stack];
        if (id == NO_ID || profile->stacks.items[id].parent < ROOT_COUNT)
            continue;
        struct profile_stack callee = profile->stacks.items[id];
        array_push(&profile->calls,
                   (struct profile_calls){profile->stacks.items[callee.parent].location,
                                          callee.location, calls->count});
    }
}

static void add_processes(const struct segment *segment, struct profile *profile,
                          const struct block_records *records)
{
    array_each (given, &records->processes) {
        struct process_record record = *given;
        record.time_ns = segment_time_ns(segment, given->time_ns);
        record.start_ns = segment_time_ns(segment, given->start_ns);
        processes_add_record(profile, segment->stream, &record);
    }
}

bool segment_add(struct segment *segment, struct profile *profile,
                 const struct block_records *records, uint64_t unknown_limit)
{
    if (!skip_unknown_ids(segment, records->first_ids, unknown_limit))
        return false;
    add_processes(segment, profile, records);
    add_tables(segment, profile, records);
    add_samples(segment, profile, records);
    add_metric_samples(segment, profile, records);
    add_states(segment, profile, records);
    add_waits(segment, profile, records);
    add_events(segment, profile, records);
    add_calls(segment, profile, records);
    return true;
}
