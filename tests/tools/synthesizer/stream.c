#include "tools/synthesizer/stream.h"

#include <string.h>

#include "base/file.h"

enum { FIRST_PID = 100 };

struct synthetic_stream *synthetic_stream_create(const struct stream_header *header,
                                                 struct stream_sink sink, int64_t segment_ns)
{
    struct synthetic_stream *stream = memory_zeroed(1, sizeof *stream);
    stream->writer = stream_writer_create(header, sink, segment_ns);
    stream->zero_ns = header->zero.monotonic_ns;
    stream->period_ns = header->period_ns;
    stream->traits = header->traits;

    char *program = memory_substring(header->command, strcspn(header->command, " "));
    stream->stacks.writer = stream->writer;
    stream->stacks.default_object = memory_string(file_base_name(program));
    free(program);
    return stream;
}

void synthetic_stream_destroy(struct synthetic_stream *stream)
{
    if (!stream)
        return;
    array_each (thread, &stream->threads) {
        array_free(&thread->timers);
        array_free(&thread->open_labels);
    }
    array_free(&stream->labels);
    array_free(&stream->threads);
    string_pool_free(&stream->wait_names);
    array_free(&stream->queue);
    stack_table_free(&stream->stacks);
    stream_writer_destroy(stream->writer);
    free(stream);
}

void synthetic_stream_select_thread(struct synthetic_stream *stream, struct thread_id id,
                                    const char *name)
{
    if (!id.pid)
        id.pid = stream->threads.count ? synthetic_stream_thread(stream)->id.pid : id.tid;
    size_t index = 0;
    while (index < stream->threads.count &&
           memcmp(&stream->threads.items[index].id, &id, sizeof id) != 0)
        index++;
    bool is_new = index == stream->threads.count;
    if (is_new)
        array_push(&stream->threads, (struct synthetic_thread){.id = id});
    if (is_new || name)
        stream_writer_thread_name(stream->writer, id, name ? name : stream->stacks.default_object);
    stream->current_thread = index;
}

struct synthetic_thread *synthetic_stream_thread(struct synthetic_stream *stream)
{
    if (!stream->threads.count)
        synthetic_stream_select_thread(stream, (struct thread_id){FIRST_PID, FIRST_PID}, NULL);
    return &stream->threads.items[stream->current_thread];
}

void synthetic_stream_queue(struct synthetic_stream *stream, struct queued_record record)
{
    record.order = stream->queue.count;
    record.thread = synthetic_stream_thread(stream)->id;
    stream->reached_ns = MAX(stream->reached_ns, record.time_ns);
    array_push(&stream->queue, record);
}

static void enter_state(struct synthetic_stream *stream, int64_t time_ns, enum thread_state state,
                        uint32_t stack)
{
    struct synthetic_thread *thread = synthetic_stream_thread(stream);
    bool goes_on = state == thread->state && (state == THREAD_RUNNING || state == THREAD_ABSENT);
    thread->state = state;
    if (!goes_on && stream->traits & STREAM_STATES)
        synthetic_stream_queue(
            stream, (struct queued_record){QUEUED_STATE, time_ns, .stack = stack, .state = state});
}

void synthetic_stream_spend(struct synthetic_stream *stream, enum thread_state state,
                            int64_t duration_ns, uint32_t stack)
{
    struct synthetic_thread *thread = synthetic_stream_thread(stream);
    if (duration_ns == 0)
        return;
    enter_state(stream, thread->now_ns, state, stack);
    thread->now_ns += duration_ns;
    thread->state_end_ns = thread->now_ns;
    stream->reached_ns = MAX(stream->reached_ns, thread->now_ns);
}

void synthetic_stream_run(struct synthetic_stream *stream, int64_t duration_ns, uint32_t stack,
                          uint16_t cpu)
{
    struct synthetic_thread *thread = synthetic_stream_thread(stream);
    int64_t start_ns = thread->now_ns, period_ns = stream->period_ns;
    synthetic_stream_spend(stream, THREAD_RUNNING, duration_ns, NO_ID);

    enum stack_root root = stream->stacks.stacks.items[stack].root;
    struct queued_record record = {
        QUEUED_SAMPLE, start_ns, .stack = stack,
        .sample = {.cpu = cpu, .samples = root < ROOT_KERNEL, .cpu_ns = period_ns}};
    if (root == ROOT_UNSAMPLED) {
        record.sample.cpu_ns = duration_ns;
        synthetic_stream_queue(stream, record);
        return;
    }
    record.time_ns += (period_ns - thread->cpu_ns % period_ns) % period_ns;
    for (; record.time_ns < thread->now_ns; record.time_ns += period_ns)
        synthetic_stream_queue(stream, record);
    thread->cpu_ns += duration_ns;
}

static void write_record(struct synthetic_stream *stream, struct queued_record *record)
{
    const struct stack_record *stacks = stream->stacks.stacks.items;
    int64_t time_ns = stream->zero_ns + record->time_ns;
    switch (record->kind) {
    case QUEUED_SAMPLE:
        record->sample.time_ns = time_ns;
        record->sample.thread = record->thread;
        record->sample.stack = stacks[record->stack];
        stream_writer_sample(stream->writer, &record->sample);
        break;
    case QUEUED_STATE:
        stream_writer_state(stream->writer, time_ns, record->thread, record->state);
        if (record->stack != NO_ID)
            stream_writer_wait_stack(stream->writer, time_ns, record->thread,
                                     &stacks[record->stack]);
        break;
    case QUEUED_WAIT_OBJECT:
        record->wait.deadline_ns += record->wait.deadline_ns ? time_ns : 0;
        stream_writer_wait_object(stream->writer, time_ns, record->thread, &record->wait, false);
        break;
    case QUEUED_LATENCY:
        stream_writer_wake_latency(stream->writer, time_ns - 1, time_ns, record->thread,
                                   record->latency_ns);
        break;
    case QUEUED_EVENT:
        record->event.thread = record->thread;
        record->event.start_ns += stream->zero_ns;
        record->event.stop_ns += stream->zero_ns;
        stream_writer_event(stream->writer, &record->event);
        break;
    case QUEUED_PROCESS:
        record->process.time_ns = time_ns;
        record->process.start_ns += stream->zero_ns;
        stream_writer_process(stream->writer, &record->process);
        break;
    case QUEUED_EXIT:
        stream_writer_thread_exit(stream->writer, time_ns, record->thread);
        break;
    }
}

static int compare_records(const void *left, const void *right)
{
    const struct queued_record *a = left, *b = right;
    return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns) : COMPARE(a->order, b->order);
}

static bool store_labels(struct synthetic_stream *stream, struct error *error)
{
    if (!stream->experiment)
        return error_malformed(error, "a bare stream cannot hold labels");
    int64_t offset_ns = stream->zero_ns - stream->experiment->zero.monotonic_ns;
    array_each (label, &stream->labels) {
        label->start.ns += offset_ns;
        label->stop.ns += offset_ns;
    }
    struct label_editor *editor = label_editor_create(stream->experiment, false);
    bool stored = label_editor_add(editor, stream->labels.items, stream->labels.count, error);
    label_editor_destroy(editor);
    stream->labels.count = 0;
    return stored;
}

bool synthetic_stream_flush(struct synthetic_stream *stream, struct error *error)
{
    array_sort(&stream->queue, compare_records);
    array_each (record, &stream->queue)
        write_record(stream, record);
    stream->queue.count = 0;
    return stream_writer_flush(stream->writer, stream->zero_ns + stream->reached_ns, error) &&
           (!stream->labels.count || store_labels(stream, error));
}

void synthetic_stream_close_states(struct synthetic_stream *stream)
{
    for (size_t i = 0; i < stream->threads.count; i++) {
        stream->current_thread = i;
        if (stream->threads.items[i].state_end_ns < stream->reached_ns)
            enter_state(stream, stream->threads.items[i].state_end_ns, THREAD_ABSENT, NO_ID);
    }
}
