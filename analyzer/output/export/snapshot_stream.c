#include "output/export/snapshot_stream.h"

#include <string.h>

#include "analysis/wait_holder.h"
#include "base/quantity.h"
#include "experiment/sections.h"

/* Records of one instant are written in this order. */
enum record_kind { RECORD_PROCESS, RECORD_STATE, RECORD_SAMPLE, RECORD_EVENT, RECORD_EXIT };

struct record {
    int64_t time_ns;
    size_t index;   /* of the sample or event; for a state, its span plus one, or 0 */
    uint32_t owner; /* the thread, an event's timer, or the process */
    uint8_t kind;
    uint8_t state;
    uint16_t metric; /* of a sample */
};

struct copier {
    const struct snapshot_source *source;
    const struct profile *profile;
    struct stream_writer *writer;
    ARRAY(struct record) records;
    int64_t *last_ns;       /* by thread: its last record's time, or -1 */
    int64_t state_until_ns; /* of the thread being listed, or -1 */
    uint32_t *object_ids;   /* the writer's plus one, once known */
    ARRAY(struct frame_record) frames;
};

static void list(struct copier *copier, uint32_t thread, struct record record)
{
    array_push(&copier->records, record);
    copier->last_ns[thread] = MAX(copier->last_ns[thread], record.time_ns);
}

static void list_absence(struct copier *copier, uint32_t thread)
{
    if (copier->state_until_ns >= 0)
        list(copier, thread,
             (struct record){copier->state_until_ns, 0, thread, RECORD_STATE, THREAD_ABSENT});
    copier->state_until_ns = -1;
}

static void list_span(void *context, const struct span_piece *piece)
{
    struct copier *copier = context;
    const struct profile_span *spans = copier->profile->threads.items[piece->thread].spans.items;
    if (piece->start_ns != copier->state_until_ns)
        list_absence(copier, piece->thread);
    list(copier, piece->thread,
         (struct record){piece->start_ns, (size_t)(piece->span - spans) + 1, piece->thread,
                         RECORD_STATE, (uint8_t)piece->state});
    copier->state_until_ns = piece->stop_ns;
}

static void list_thread(struct copier *copier, uint32_t thread)
{
    const struct thread_time *grouped = &copier->source->samples;
    for (size_t at = grouped->first[thread]; at < grouped->first[thread + 1]; at++)
        list(copier, thread,
             (struct record){copier->profile->samples.time_ns[grouped->samples[at]],
                             grouped->samples[at], thread, RECORD_SAMPLE});
    copier->state_until_ns = -1;
    selection_each_span(copier->source->selection, thread, 0, INT64_MAX, list_span, copier);
    list_absence(copier, thread);
}

static void list_metric_samples(struct copier *copier, uint32_t stream, enum metric metric)
{
    const struct selection *selection = selection_of_metric(copier->source->selection, metric);
    const struct profile_samples *samples = selection_samples(selection);
    for (size_t i = 0; i < samples->count; i++)
        if (selection_keeps(selection, i) &&
            copier->profile->threads.items[samples->thread[i]].stream == stream)
            list(copier, samples->thread[i],
                 (struct record){samples->time_ns[i], i, samples->thread[i], RECORD_SAMPLE,
                                 .metric = (uint16_t)metric});
}

/* The readings on either side of every kept stretch. A record's `state` marks one after a gap. */
static void list_readings(struct copier *copier, uint32_t id, const struct interval_set *times)
{
    const struct profile_process *process = &copier->profile->processes.items[id];
    bool after_gap = false;
    array_each (reading, &process->readings) {
        size_t index = (size_t)(reading - process->readings.items);
        int64_t until_ns = reading != array_last(&process->readings) ? reading[1].time_ns
                           : reading->flags & PROCESS_ENDED          ? reading->time_ns
                                                                     : QUANTITY_MAX_NS;
        bool kept = !*copier->source->selection->filter ||
                    interval_set_overlap_ns(times, reading[index ? -1 : 0].time_ns, until_ns + 1);
        if (kept)
            array_push(&copier->records,
                       (struct record){reading->time_ns, index, id, RECORD_PROCESS, after_gap});
        after_gap = !kept;
    }
}

/* Under terms about stacks, a process is kept only if something of its threads is. */
static void list_processes(struct copier *copier, uint32_t stream)
{
    const struct profile *profile = copier->profile;
    const struct selection *selection = copier->source->selection;
    bool *kept = selection->by_stack_or_cpu ? memory_zeroed(profile->processes.count, sizeof *kept)
                                            : selection_processes(selection);
    for (uint32_t thread = 0; thread < profile->threads.count; thread++)
        kept[profile->threads.items[thread].process] |= copier->last_ns[thread] >= 0;
    struct interval_set times = {0};
    selection_times(selection, &times);
    for (uint32_t id = 0; id < profile->processes.count; id++)
        if (kept[id] && profile->processes.items[id].stream == stream)
            list_readings(copier, id, &times);
    interval_set_free(&times);
    free(kept);
}

static void list_records(struct copier *copier, uint32_t stream)
{
    const struct profile *profile = copier->profile;
    for (uint32_t thread = 0; thread < profile->threads.count; thread++) {
        copier->last_ns[thread] = -1;
        if (profile->threads.items[thread].stream == stream)
            list_thread(copier, thread);
    }
    for (enum metric metric = METRIC_BUILTIN_COUNT; metric < profile->metrics.count; metric++)
        list_metric_samples(copier, stream, metric);
    for (uint32_t timer = 0; timer < profile->timers.count; timer++) {
        for (size_t i = 0; i < profile->timers.items[timer].events.count; i++) {
            struct profile_event event = profile_event_at(&profile->timers.items[timer], i);
            if (profile->threads.items[event.thread].stream == stream &&
                selection_keeps_event(copier->source->selection, event.thread, event.start_ns))
                list(copier, event.thread, (struct record){event.stop_ns, i, timer, RECORD_EVENT});
        }
    }
    for (uint32_t thread = 0; thread < profile->threads.count; thread++)
        if (copier->last_ns[thread] >= 0)
            list(copier, thread, (struct record){copier->last_ns[thread], 0, thread, RECORD_EXIT});
}

static int compare_records(const void *first, const void *second)
{
    const struct record *a = first;
    const struct record *b = second;
    if (a->time_ns != b->time_ns)
        return COMPARE(a->time_ns, b->time_ns);
    return a->kind != b->kind ? COMPARE(a->kind, b->kind) : COMPARE(a->index, b->index);
}

static uint32_t object_of(struct copier *copier, uint32_t id)
{
    uint32_t *object = &copier->object_ids[id];
    if (!*object)
        *object =
            1 + stream_writer_object(copier->writer, &copier->profile->objects.items[id].record);
    return *object - 1;
}

static struct frame_record frame_of(struct copier *copier, uint32_t id)
{
    const struct profile_location *location = &copier->profile->locations.items[id];
    copier->source->used_locations[id] = true;
    return (struct frame_record){object_of(copier, location->object), location->address,
                                 location->name, location->file, location->line};
}

static struct stack_record stack_of(struct copier *copier, uint32_t id)
{
    bool estimated = copier->profile->stack_marks.items[id] & MARK_ESTIMATED;
    copier->frames.count = 0;
    for (; id >= ROOT_COUNT; id = copier->profile->stacks.items[id].parent)
        array_push(&copier->frames, frame_of(copier, copier->profile->stacks.items[id].location));
    return (struct stack_record){copier->frames.items, (uint32_t)copier->frames.count, id,
                                 estimated};
}

static struct thread_id named_thread(struct copier *copier, uint32_t id)
{
    const struct profile_thread *thread = &copier->profile->threads.items[id];
    stream_writer_thread_name(copier->writer, thread->id, thread->name);
    return thread->id;
}

static void write_sample(struct copier *copier, const struct record *record)
{
    const struct profile_samples *samples = profile_samples_of(copier->profile, record->metric);
    struct weight weight = copier->profile->weights.items[samples->weight[record->index]];
    stream_writer_sample(copier->writer,
                         &(struct sample_record){
                             .time_ns = copier->source->zero_ns + record->time_ns,
                             .thread = named_thread(copier, record->owner),
                             .cpu = samples->cpu[record->index],
                             .samples = weight.count,
                             .cpu_ns = weight.value,
                             .value = weight.value,
                             .metric = record->metric,
                             .stack = stack_of(copier, samples->stack[record->index]),
                             .interrupted = record->time_ns % (1 << COARSE_SHIFT) ==
                                            0, /* so rounding changes nothing */
                         });
}

/* The holder is worked out now, since the threads that tell who it was may be left out. */
static void write_wait_object(struct copier *copier, uint32_t thread,
                              const struct profile_span *span, int64_t time_ns)
{
    const struct profile *profile = copier->profile;
    const struct profile_wait_object *on =
        &profile->wait_objects.items[profile_span_wait(profile, span)->object];
    struct wait_record record = {on->kind, on->recorded_name, NO_ID, on->address};
    if (copier->source->redact && on->kind != WAIT_ON_LOCK)
        record.name = "";
    if (on->object != NO_ID)
        record.object = object_of(copier, on->object);
    uint32_t holder = wait_find_holder(profile, thread, span);
    record.holder_is_certain = holder != NO_ID;
    if (record.holder_is_certain)
        record.holder = profile->threads.items[holder].id;
    stream_writer_wait_object(copier->writer, time_ns, profile->threads.items[thread].id, &record,
                              span->wait_is_borrowed);
}

static void write_state(struct copier *copier, const struct record *record)
{
    int64_t time_ns = copier->source->zero_ns + record->time_ns;
    struct thread_id thread = named_thread(copier, record->owner);
    stream_writer_state(copier->writer, time_ns, thread, record->state);
    if (!record->index)
        return;
    const struct profile_span *span =
        &copier->profile->threads.items[record->owner].spans.items[record->index - 1];
    if (span->stack != STACK_EMPTY) {
        struct stack_record stack = stack_of(copier, span->stack);
        stream_writer_wait_stack(copier->writer, time_ns, thread, &stack);
    }
    if (span->wait_plus_one)
        write_wait_object(copier, record->owner, span, time_ns);
}

/* Timers, like metrics, were given to the writer in the profile's order, so their ids are the same.
 */
static void write_event(struct copier *copier, const struct record *record)
{
    const struct profile_timer *timer = &copier->profile->timers.items[record->owner];
    struct profile_event event = profile_event_at(timer, record->index);
    struct thread_id thread = named_thread(copier, event.thread);
    int64_t zero_ns = copier->source->zero_ns;
    for (uint32_t i = 0; i < event.stretch_count; i++) {
        struct profile_stretch stretch = timer->stretches.items[event.first_stretch + i];
        stream_writer_event(
            copier->writer,
            &(struct event_record){record->owner, thread, EVENT_STRETCH, zero_ns + stretch.start_ns,
                                   zero_ns + stretch.stop_ns, stretch.stop_ns - stretch.start_ns});
    }
    stream_writer_event(copier->writer,
                        &(struct event_record){record->owner, thread, event.flags,
                                               zero_ns + event.start_ns, zero_ns + event.stop_ns,
                                               event.value});
}

static void write_process(struct copier *copier, const struct record *record)
{
    const struct profile_process *process = &copier->profile->processes.items[record->owner];
    const struct profile_reading *reading = &process->readings.items[record->index];
    char *program = copier->source->redact && process->command
                        ? snapshot_stream_program(process->command)
                        : NULL;
    struct process_record copy = {
        .time_ns = copier->source->zero_ns + reading->time_ns,
        .pid = process->pid,
        .flags = reading->flags | (record->state ? PROCESS_AFTER_GAP : 0),
        .parent = process->parent_pid,
        .start_ns = copier->source->zero_ns + process->start_ns,
        .command = program ? program : process->command,
    };
    memcpy(copy.figures, reading->figures, sizeof copy.figures);
    stream_writer_process(copier->writer, &copy);
    free(program);
}

static void write_exit(struct copier *copier, const struct record *record)
{
    stream_writer_thread_exit(copier->writer, copier->source->zero_ns + record->time_ns,
                              copier->profile->threads.items[record->owner].id);
}

char *snapshot_stream_program(const char *command)
{
    command += *command == '\'';
    return memory_substring(command, strcspn(command, " \t\n'"));
}

void snapshot_stream_write(const struct snapshot_source *source, uint32_t stream,
                           struct stream_writer *writer)
{
    static void (*const writers[])(struct copier *,
                                   const struct record *) = {[RECORD_PROCESS] = write_process,
                                                             [RECORD_STATE] = write_state,
                                                             [RECORD_SAMPLE] = write_sample,
                                                             [RECORD_EVENT] = write_event,
                                                             [RECORD_EXIT] = write_exit};
    const struct profile *profile = source->selection->profile;
    struct copier copier = {source, profile, writer};
    copier.last_ns = memory_zeroed(profile->threads.count, sizeof *copier.last_ns);
    copier.object_ids = memory_zeroed(profile->objects.count, sizeof *copier.object_ids);
    for (enum metric metric = METRIC_BUILTIN_COUNT; metric < profile->metrics.count; metric++)
        stream_writer_metric(writer, &profile->metrics.items[metric].record);
    array_each (timer, &profile->timers)
        stream_writer_timer(writer, &timer->record);
    for (size_t i = 0; !stream && i < profile->calls.count; i++) {
        struct profile_calls calls = profile->calls.items[i];
        stream_writer_calls(writer,
                            (struct frame_record[]){frame_of(&copier, calls.callee),
                                                    frame_of(&copier, calls.caller)},
                            calls.count);
    }
    list_records(&copier, stream);
    list_processes(&copier, stream);
    array_sort(&copier.records, compare_records);
    array_each (record, &copier.records)
        writers[record->kind](&copier, record);
    array_free(&copier.records);
    array_free(&copier.frames);
    free(copier.last_ns);
    free(copier.object_ids);
}
