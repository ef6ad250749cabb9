#include "experiment/stream_writer.h"

#include <assert.h>
#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/quantity.h"
#include "experiment/block.h"
#include "experiment/block_encoder.h"
#include "experiment/catalog.h"
#include "experiment/sections.h"

enum {
    BLOCK_FULL_BYTES = 256 << 10,
    STACK_MAX_NAME_BYTES = 4 << 20, /* keeps any one record well inside a block */
    MAX_NOTES = 64,
    CLOSING_BYTES = 512, /* for a last block that holds only the counters and a note */
};

/* So that readers see an idle target's waits go on. */
#define HEARTBEAT_NS (100 * NS_PER_MS)
#define DEFAULT_SEGMENT_NS (60 * NS_PER_SECOND)

/* What the next segment must be told about a thread. */
struct thread {
    struct thread_id id;
    char *name;
    enum thread_state state;
    int64_t since_ns;
    bool wait_is_placed, wait_is_estimated;
    enum stack_root wait_root;
    ARRAY(struct frame_record) wait_frames;
    struct wait_record wait_object; /* owns its name, which is NULL if there is none */
    bool wait_object_is_estimated;
};

struct segment_ids {
    ARRAY_OF(uint32_t); /* by the writer's id; NO_ID until the segment has defined it */
};

struct stream_writer {
    struct stream_header header;
    struct stream_sink sink;
    int64_t segment_ns;
    struct stream_totals totals, written_totals;
    struct error failure;

    struct catalog catalog;
    struct string_pool notes;
    ARRAY(struct metric_record) metrics;
    ARRAY(struct thread) threads;
    struct id_map thread_places;
    ARRAY(struct process_record) processes; /* the latest of each, which owns its command */
    struct id_map process_places;
    struct id_map ended_pids; /* in the block that is queued */

    int64_t segment_start_ns, segment_first_ns;
    struct segment_ids object_ids, timer_ids;
    struct id_map stack_ids; /* by digest */

    struct block_header block;
    int64_t written_until_ns;
    bool counters_changed;
    bool needs_metrics; /* the block has a new one, or samples of some */
    struct block_encoder *encoder;
    struct block_codec codec;
    struct buffer payload, packed;
};

static bool write_descriptor(void *context, const void *block, size_t length, struct error *error)
{
    return file_write_all(*(int *)context, block, length) ||
           error_system(error, errno, "cannot write the stream");
}

struct stream_sink stream_sink_on_descriptor(int *fd)
{
    return (struct stream_sink){.write = write_descriptor, .context = fd};
}

struct stream_writer *stream_writer_create(const struct stream_header *header,
                                           struct stream_sink sink, int64_t segment_ns)
{
    struct stream_writer *writer = memory_zeroed(1, sizeof *writer);
    writer->header = catalog_stream_header(&writer->catalog, header);
    writer->sink = sink;
    writer->segment_ns = segment_ns > 0 ? segment_ns : DEFAULT_SEGMENT_NS;
    writer->block.kind = BLOCK_RECORDS;
    writer->encoder = block_encoder_create();
    return writer;
}

static void thread_free(struct thread *thread)
{
    free(thread->name);
    array_free(&thread->wait_frames);
    free((char *)thread->wait_object.name);
}

void stream_writer_destroy(struct stream_writer *writer)
{
    if (!writer)
        return;
    catalog_free(&writer->catalog);
    string_pool_free(&writer->notes);
    array_free(&writer->metrics);
    array_each (thread, &writer->threads)
        thread_free(thread);
    array_free(&writer->threads);
    id_map_free(&writer->thread_places);
    array_each (process, &writer->processes)
        free((char *)process->command);
    array_free(&writer->processes);
    id_map_free(&writer->process_places);
    id_map_free(&writer->ended_pids);
    array_free(&writer->object_ids);
    array_free(&writer->timer_ids);
    id_map_free(&writer->stack_ids);
    block_encoder_destroy(writer->encoder);
    block_codec_free(&writer->codec);
    buffer_free(&writer->payload);
    buffer_free(&writer->packed);
    free(writer);
}

uint32_t stream_writer_object(struct stream_writer *writer, const struct object_record *object)
{
    uint32_t id = catalog_object(&writer->catalog, object);
    if (id == writer->object_ids.count)
        array_push(&writer->object_ids, NO_ID);
    return id;
}

uint32_t stream_writer_timer(struct stream_writer *writer, const struct timer_record *timer)
{
    uint32_t id = catalog_timer(&writer->catalog, timer);
    /* Defined at once, so that a timer that has not fired yet is already a name in filters. */
    if (id == writer->timer_ids.count)
        array_push(&writer->timer_ids, block_encoder_timer(writer->encoder, timer));
    return id;
}

enum metric stream_writer_metric(struct stream_writer *writer, const struct metric_record *metric)
{
    struct metric_record kept = {catalog_text(&writer->catalog, metric->name),
                                 catalog_text(&writer->catalog, metric->unit)};
    size_t place = 0;
    while (place < writer->metrics.count && writer->metrics.items[place].name != kept.name)
        place++;
    assert(place < RECORD_MAX_METRICS);
    if (place == writer->metrics.count)
        array_push(&writer->metrics, kept);
    writer->needs_metrics = true;
    return (enum metric)(METRIC_BUILTIN_COUNT + place);
}

static bool pack_block(struct stream_writer *writer, uint16_t flags)
{
    struct block_header *block = &writer->block;
    block->flags = flags;
    /* Twice, so that no one damaged block takes the stream's header with it. */
    if (block->number < 2) {
        block->flags |= BLOCK_HAS_STREAM_HEADER;
        block_encoder_stream_header(writer->encoder, &writer->header);
    }
    if (writer->needs_metrics || block->number < 2)
        array_each (metric, &writer->metrics)
            block_encoder_metric(writer->encoder, metric);
    block_encoder_counters(writer->encoder, writer->totals.counters);
    id_map_clear(&writer->ended_pids);
    size_t split = block_encoder_take(writer->encoder, &writer->payload);
    return !writer->failure.kind && !writer->written_totals.out_of_room &&
           block_pack(&writer->codec, *block, &writer->payload, split, &writer->packed,
                      &writer->failure);
}

/* In place of the block that was just packed. */
static bool pack_closing_block(struct stream_writer *writer)
{
    writer->totals = writer->written_totals;
    writer->totals.out_of_room = true;
    writer->block.samples = 0;
    writer->block.first_ns = writer->block.last_ns = writer->written_until_ns;
    block_encoder_note(writer->encoder, "the recording stopped at its --max-size");
    return pack_block(writer, BLOCK_ENDS_STREAM);
}

static void write_block(struct stream_writer *writer, uint16_t flags)
{
    const struct stream_sink *sink = &writer->sink;
    struct block_header *block = &writer->block;
    bool packed = pack_block(writer, flags);
    if (packed && sink->has_room &&
        !sink->has_room(sink->context, writer->packed.count + CLOSING_BYTES))
        packed = pack_closing_block(writer);
    if (packed &&
        sink->write(sink->context, writer->packed.items, writer->packed.count, &writer->failure)) {
        writer->totals.written_bytes += writer->packed.count;
        writer->written_totals = writer->totals;
    }

    writer->counters_changed = writer->needs_metrics = false;
    writer->segment_first_ns = MIN(writer->segment_first_ns, block->first_ns);
    writer->written_until_ns = block->first_ns = block->last_ns;
    block->samples_before += block->samples;
    block->samples = 0;
    block->number++;
}

static void write_block_if_full(struct stream_writer *writer)
{
    if (block_encoder_queued_bytes(writer->encoder) >= BLOCK_FULL_BYTES)
        write_block(writer, 0);
}

static uint32_t intern_stack(struct stream_writer *writer, const struct stack_record *given)
{
    struct stack_record stack = *given;
    size_t name_bytes = 0;
    for (uint32_t i = 0; i < stack.depth; i++) {
        const struct frame_record *frame = &stack.frames[i];
        name_bytes += frame->name ? strnlen(frame->name, RECORD_MAX_TEXT) : 0;
        name_bytes += frame->file ? strnlen(frame->file, RECORD_MAX_TEXT) : 0;
        if (i == RECORD_MAX_DEPTH || name_bytes > STACK_MAX_NAME_BYTES) {
            stack.depth = i;
            stack.root = ROOT_TRUNCATED;
        } else if (writer->object_ids.items[frame->object] == NO_ID) {
            const struct object_record *object = &writer->catalog.objects.items[frame->object];
            writer->object_ids.items[frame->object] = block_encoder_object(writer->encoder, object);
            name_bytes += strnlen(object->path, RECORD_MAX_TEXT);
        }
    }
    return block_encoder_stack(writer->encoder, &stack, writer->object_ids.items);
}

static void put_wait_object(struct stream_writer *writer, int64_t time_ns, struct thread_id id,
                            struct wait_record record, bool estimated)
{
    if (record.object != NO_ID) {
        uint32_t *known = &writer->object_ids.items[record.object];
        if (*known == NO_ID)
            *known = block_encoder_object(writer->encoder,
                                          &writer->catalog.objects.items[record.object]);
        record.object = *known;
    }
    block_encoder_wait_object(writer->encoder, time_ns, id, &record, estimated);
}

static void carry_over_thread(struct stream_writer *writer, const struct thread *thread)
{
    int64_t now_ns = writer->segment_start_ns;
    if (thread->name)
        block_encoder_thread_name(writer->encoder, thread->id, thread->name);
    if (thread->state != THREAD_ABSENT)
        block_encoder_state(writer->encoder, now_ns, thread->id,
                            thread->state | STATE_CARRIED_OVER);
    if (thread->wait_is_placed) {
        struct stack_record stack = {thread->wait_frames.items, (uint32_t)thread->wait_frames.count,
                                     thread->wait_root};
        block_encoder_wait(writer->encoder, now_ns, thread->id, intern_stack(writer, &stack),
                           thread->wait_is_estimated);
    }
    if (thread->wait_object.name)
        put_wait_object(writer, now_ns, thread->id, thread->wait_object,
                        thread->wait_object_is_estimated);
    write_block_if_full(writer);
}

static void carry_over_process(struct stream_writer *writer, struct process_record process)
{
    process.time_ns = writer->segment_start_ns;
    process.flags = PROCESS_DESCRIBED | PROCESS_AFTER_GAP;
    block_encoder_process(writer->encoder, &process);
    write_block_if_full(writer);
}

static void next_segment(struct stream_writer *writer)
{
    write_block(writer, 0);
    if (!writer->failure.kind && !writer->totals.out_of_room && writer->sink.end_segment)
        writer->sink.end_segment(writer->sink.context, writer->segment_first_ns,
                                 writer->block.last_ns, &writer->failure);
    writer->block.segment++;
    writer->block.number = 0;
    writer->segment_start_ns = writer->segment_first_ns = writer->block.last_ns;
    block_encoder_begin_segment(writer->encoder);
    id_map_clear(&writer->stack_ids);
    array_each (id, &writer->object_ids)
        *id = NO_ID;
    array_each (id, &writer->timer_ids)
        *id = NO_ID;
    array_each (note, &writer->notes.strings)
        block_encoder_note(writer->encoder, *note);
    array_each (process, &writer->processes)
        carry_over_process(writer, *process);
    array_each (thread, &writer->threads)
        carry_over_thread(writer, thread);
}

static int64_t from_zero(const struct stream_writer *writer, int64_t time_ns)
{
    int64_t zero_ns = writer->header.zero.monotonic_ns;
    return time_ns <= zero_ns
               ? 0
               : (int64_t)MIN((uint64_t)time_ns - (uint64_t)zero_ns, QUANTITY_MAX_NS);
}

/* Makes room for a record at that time, which it returns as counted from zero. */
static int64_t begin_record(struct stream_writer *writer, int64_t monotonic_ns)
{
    int64_t time_ns = from_zero(writer, monotonic_ns);
    if (time_ns - writer->segment_start_ns >= writer->segment_ns) {
        writer->block.last_ns = MAX(writer->block.last_ns, time_ns);
        next_segment(writer);
    } else if (block_encoder_queued_bytes(writer->encoder) >= BLOCK_FULL_BYTES) {
        if (block_encoder_segment_is_full(writer->encoder))
            next_segment(writer);
        else
            write_block(writer, 0);
    }
    writer->block.first_ns = MIN(writer->block.first_ns, time_ns);
    writer->block.last_ns = MAX(writer->block.last_ns, time_ns);
    return time_ns;
}

static uint32_t intern_digested(struct stream_writer *writer, const struct stack_record *stack,
                                uint64_t digest)
{
    uint32_t id = digest ? id_map_get(&writer->stack_ids, digest) : NO_ID;
    if (id != NO_ID)
        return id;
    id = intern_stack(writer, stack);
    if (digest)
        id_map_put(&writer->stack_ids, digest, id);
    return id;
}

void stream_writer_sample(struct stream_writer *writer, const struct sample_record *sample)
{
    stream_writer_digested_sample(writer, sample, 0);
}

void stream_writer_digested_sample(struct stream_writer *writer, const struct sample_record *given,
                                   uint64_t digest)
{
    struct sample_record sample = *given;
    if (sample.interrupted)
        sample.time_ns += -from_zero(writer, sample.time_ns) & ((1 << COARSE_SHIFT) - 1);
    sample.time_ns = begin_record(writer, sample.time_ns);
    sample.cpu_ns = MIN(MAX(sample.cpu_ns, 0), QUANTITY_MAX_NS);
    sample.value = MIN(MAX(sample.value, 0), QUANTITY_MAX_NS);
    if (sample.stack.depth > RECORD_MAX_DEPTH ||
        (!sample.stack.depth && sample.stack.root == ROOT_WHOLE))
        sample.stack.root = ROOT_TRUNCATED;
    block_encoder_sample(writer->encoder, &sample, intern_digested(writer, &sample.stack, digest));
    if (sample.metric != METRIC_CPU) {
        assert((size_t)sample.metric - METRIC_BUILTIN_COUNT < writer->metrics.count);
        writer->needs_metrics = true;
        return;
    }
    writer->block.samples += sample.samples;
    writer->totals.samples += sample.samples;
    if (sample.stack.root == ROOT_TRUNCATED)
        writer->totals.truncated += sample.samples;
}

static uint64_t thread_key(struct thread_id id)
{
    return id_map_key((uint32_t)id.pid, (uint32_t)id.tid);
}

static struct thread *find_thread(const struct stream_writer *writer, struct thread_id id)
{
    uint32_t place = id_map_get(&writer->thread_places, thread_key(id));
    return place == NO_ID ? NULL : &writer->threads.items[place];
}

static struct thread *ensure_thread(struct stream_writer *writer, struct thread_id id)
{
    struct thread *thread = find_thread(writer, id);
    if (thread)
        return thread;
    id_map_put(&writer->thread_places, thread_key(id), (uint32_t)writer->threads.count);
    array_push(&writer->threads, (struct thread){.id = id});
    return array_last(&writer->threads);
}

void stream_writer_state(struct stream_writer *writer, int64_t time_ns, struct thread_id id,
                         enum thread_state state)
{
    time_ns = begin_record(writer, time_ns);
    block_encoder_state(writer->encoder, time_ns, id, state);
    struct thread *thread = ensure_thread(writer, id);
    thread->state = state;
    thread->since_ns = time_ns;
    thread->wait_is_placed = false;
    free((char *)thread->wait_object.name);
    thread->wait_object.name = NULL;
}

void stream_writer_wait_stack(struct stream_writer *writer, int64_t time_ns, struct thread_id id,
                              const struct stack_record *stack)
{
    time_ns = begin_record(writer, time_ns);
    block_encoder_wait(writer->encoder, time_ns, id, intern_stack(writer, stack), stack->estimated);
    struct thread *thread = find_thread(writer, id);
    if (!thread || time_ns < thread->since_ns || thread->state < THREAD_PREEMPTED)
        return;
    thread->wait_is_placed = true;
    thread->wait_is_estimated = stack->estimated;
    thread->wait_root = stack->root;
    array_resize(&thread->wait_frames, stack->depth);
    for (uint32_t i = 0; i < stack->depth; i++) {
        struct frame_record *frame = &thread->wait_frames.items[i];
        *frame = stack->frames[i];
        if (frame->name)
            frame->name = catalog_text(&writer->catalog, frame->name);
        if (frame->file)
            frame->file = catalog_text(&writer->catalog, frame->file);
    }
}

void stream_writer_wait_object(struct stream_writer *writer, int64_t time_ns, struct thread_id id,
                               const struct wait_record *given, bool estimated)
{
    struct wait_record record = *given;
    record.deadline_ns = record.deadline_ns ? MAX(from_zero(writer, record.deadline_ns), 1) : 0;
    time_ns = begin_record(writer, time_ns);
    put_wait_object(writer, time_ns, id, record, estimated);
    struct thread *thread = find_thread(writer, id);
    if (!thread || time_ns < thread->since_ns || thread->state != THREAD_BLOCKED)
        return;
    record.name = memory_string(record.name ? record.name : "");
    free((char *)thread->wait_object.name);
    thread->wait_object = record;
    thread->wait_object_is_estimated = estimated;
}

void stream_writer_wake_latency(struct stream_writer *writer, int64_t from_ns, int64_t until_ns,
                                struct thread_id id, int64_t latency_ns)
{
    assert(from_ns <= until_ns);
    until_ns = begin_record(writer, until_ns);
    block_encoder_wake_latency(writer->encoder, from_zero(writer, from_ns), until_ns, id,
                               MIN(MAX(latency_ns, 0), QUANTITY_MAX_NS));
}

void stream_writer_thread_name(struct stream_writer *writer, struct thread_id id, const char *name)
{
    struct thread *thread = ensure_thread(writer, id);
    name = name ? name : "";
    if (thread->name && strcmp(thread->name, name) == 0)
        return;
    free(thread->name);
    thread->name = memory_string(name);
    write_block_if_full(writer);
    block_encoder_thread_name(writer->encoder, id, name);
}

void stream_writer_thread_exit(struct stream_writer *writer, int64_t time_ns, struct thread_id id)
{
    struct thread *thread = find_thread(writer, id);
    if (!thread)
        return;
    if (thread->state != THREAD_ABSENT)
        stream_writer_state(writer, time_ns, id, THREAD_ABSENT);
    thread_free(thread);
    *thread = writer->threads.items[--writer->threads.count];
    id_map_put(&writer->thread_places, thread_key(thread->id),
               (uint32_t)(thread - writer->threads.items));
    id_map_remove(&writer->thread_places, thread_key(id));
}

static void forget_process(struct stream_writer *writer, uint32_t place)
{
    struct process_record *process = &writer->processes.items[place];
    int32_t pid = process->pid;
    free((char *)process->command);
    *process = writer->processes.items[--writer->processes.count];
    id_map_put(&writer->process_places, (uint32_t)process->pid, place);
    id_map_remove(&writer->process_places, (uint32_t)pid);
}

void stream_writer_process(struct stream_writer *writer, const struct process_record *given)
{
    /* Within a block, a pid stands for one process. */
    if (id_map_get(&writer->ended_pids, (uint32_t)given->pid) != NO_ID)
        write_block(writer, 0);
    struct process_record process = *given;
    process.time_ns = begin_record(writer, given->time_ns);
    process.start_ns = MIN(from_zero(writer, given->start_ns), process.time_ns);
    process.command = memory_string(given->command ? given->command : "");
    process.flags |= PROCESS_DESCRIBED;
    uint32_t place = id_map_get(&writer->process_places, (uint32_t)process.pid);
    if (place != NO_ID) {
        const struct process_record *known = &writer->processes.items[place];
        if (known->start_ns == process.start_ns && known->parent == process.parent &&
            strcmp(known->command, process.command) == 0)
            process.flags &= ~(uint32_t)PROCESS_DESCRIBED;
        forget_process(writer, place);
    }
    block_encoder_process(writer->encoder, &process);
    if (process.flags & PROCESS_ENDED) {
        id_map_put(&writer->ended_pids, (uint32_t)process.pid, 0);
        free((char *)process.command);
        return;
    }
    id_map_put(&writer->process_places, (uint32_t)process.pid, (uint32_t)writer->processes.count);
    array_push(&writer->processes, process);
}

void stream_writer_event(struct stream_writer *writer, const struct event_record *given)
{
    struct event_record event = *given;
    event.stop_ns = begin_record(writer, MAX(given->start_ns, given->stop_ns));
    event.start_ns = from_zero(writer, given->start_ns);
    writer->block.first_ns = MIN(writer->block.first_ns, event.start_ns);
    uint32_t *id = &writer->timer_ids.items[given->timer];
    if (*id == NO_ID)
        *id = block_encoder_timer(writer->encoder, &writer->catalog.timers.items[given->timer]);
    event.timer = *id;
    block_encoder_event(writer->encoder, &event);
    writer->totals.events += !(event.flags & EVENT_STRETCH);
}

void stream_writer_calls(struct stream_writer *writer, const struct frame_record frames[2],
                         uint64_t count)
{
    begin_record(writer, writer->header.zero.monotonic_ns);
    block_encoder_calls(writer->encoder,
                        intern_stack(writer, &(struct stack_record){frames, 2, ROOT_WHOLE}), count);
}

void stream_writer_count(struct stream_writer *writer, enum counter counter, uint64_t more)
{
    writer->totals.counters[counter] += more;
    writer->counters_changed |= more != 0;
}

void stream_writer_note(struct stream_writer *writer, const char *text)
{
    size_t known = writer->notes.strings.count;
    if (known < MAX_NOTES && string_pool_add(&writer->notes, text) == known)
        block_encoder_note(writer->encoder, text);
}

static bool outcome(const struct stream_writer *writer, struct error *error)
{
    if (writer->failure.kind)
        *error = writer->failure;
    return !writer->failure.kind;
}

bool stream_writer_flush(struct stream_writer *writer, int64_t now_ns, struct error *error)
{
    int64_t time_ns = begin_record(writer, now_ns);
    if (block_encoder_segment_is_full(writer->encoder))
        next_segment(writer);
    if (block_encoder_queued_bytes(writer->encoder) || writer->counters_changed ||
        !writer->block.number || time_ns - writer->written_until_ns >= HEARTBEAT_NS)
        write_block(writer, 0);
    return outcome(writer, error);
}

bool stream_writer_finish(struct stream_writer *writer, int64_t end_ns, enum ending ending,
                          struct error *error)
{
    writer->block.last_ns = MAX(writer->block.last_ns, from_zero(writer, end_ns));
    write_block(writer, BLOCK_ENDS_STREAM | (ending == ENDING_CUT_SHORT ? BLOCK_CUT_SHORT : 0));
    return outcome(writer, error);
}

const struct stream_totals *stream_writer_totals(const struct stream_writer *writer)
{
    return writer->written_totals.out_of_room ? &writer->written_totals : &writer->totals;
}
