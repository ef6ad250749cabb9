#include "sampler/perf/perf_records.h"

#include <linux/perf_event.h>

#include "target/perf_registers.h"

static struct thread_id read_thread(struct cursor *cursor)
{
    struct thread_id thread;
    thread.pid = (int32_t)cursor_u32(cursor);
    thread.tid = (int32_t)cursor_u32(cursor);
    return thread;
}

bool perf_record_open(struct cursor bytes, enum perf_role role, unsigned cpu,
                      struct perf_record *record)
{
    record->type = cursor_u32(&bytes);
    record->misc = cursor_u16(&bytes);
    record->size = cursor_u16(&bytes);
    /* A sample begins with the fields that every other record ends with. */
    size_t identity_bytes = (role == PERF_ROLE_TASKS ? 16 : 24) + (cpu == PERF_ANY_CPU ? 8 : 0);
    if (record->type != PERF_RECORD_SAMPLE)
        record->body = cursor_slice(&bytes, cursor_left(&bytes) - identity_bytes);
    record->thread = read_thread(&bytes);
    record->time_ns = (int64_t)(cursor_u64(&bytes) & (INT64_MAX / 2));
    record->event_id = role == PERF_ROLE_TASKS ? 0 : cursor_u64(&bytes);
    record->cpu = cpu;
    if (cpu == PERF_ANY_CPU) {
        record->cpu = cursor_u32(&bytes);
        cursor_u32(&bytes);
    }
    if (record->type == PERF_RECORD_SAMPLE)
        record->body = bytes;
    return !bytes.failed;
}

bool perf_record_sample(const struct perf_record *record, const struct perf_features *features,
                        struct perf_sample *sample)
{
    struct cursor body = record->body;
    struct target_capture *capture = &sample->capture;
    *sample = (struct perf_sample){.count_ns = -1};
    if (features->counts) {
        sample->count_ns = (int64_t)cursor_u64(&body);
        cursor_bytes(&body, features->lost_totals ? 8 : 0);
    }
    if (features->kernel) {
        capture->kernel_depth = cursor_u64(&body) & UINT16_MAX;
        capture->kernel_chain = (const void *)cursor_bytes(&body, capture->kernel_depth * 8);
    }
    perf_registers_read(&body, &capture->registers);
    uint64_t window_bytes = cursor_u64(&body);
    if (window_bytes) {
        capture->stack = cursor_bytes(&body, window_bytes);
        uint64_t filled_bytes = cursor_u64(&body);
        capture->stack_bytes = filled_bytes < window_bytes ? filled_bytes : window_bytes;
        capture->stack_is_cut = filled_bytes >= window_bytes;
    }
    return !body.failed;
}

bool perf_record_counter_sample(const struct perf_record *record,
                                const struct perf_features *features, uint64_t *period,
                                struct perf_sample *sample)
{
    struct perf_record rest = *record;
    *period = cursor_u64(&rest.body);
    return perf_record_sample(&rest, &(struct perf_features){.kernel = features->kernel}, sample);
}

bool perf_record_mapping(const struct perf_record *record, struct target_mapping *mapping)
{
    struct cursor body = record->body;
    read_thread(&body);
    mapping->start = cursor_u64(&body);
    mapping->length = cursor_u64(&body);
    mapping->file_offset = cursor_u64(&body);
    mapping->device_major = cursor_u32(&body);
    mapping->device_minor = cursor_u32(&body);
    mapping->inode = cursor_u64(&body);
    mapping->inode_generation = cursor_u64(&body);
    cursor_u64(&body); /* protection and flags */
    mapping->path = cursor_string(&body);
    return !body.failed;
}

bool perf_record_task(const struct perf_record *record, struct thread_id *thread,
                      struct thread_id *parent)
{
    struct cursor body = record->body;
    thread->pid = (int32_t)cursor_u32(&body);
    parent->pid = (int32_t)cursor_u32(&body);
    thread->tid = (int32_t)cursor_u32(&body);
    parent->tid = (int32_t)cursor_u32(&body);
    return !body.failed;
}

bool perf_record_name(const struct perf_record *record, struct thread_id *thread, const char **name)
{
    struct cursor body = record->body;
    *thread = read_thread(&body);
    *name = cursor_string(&body);
    return !body.failed;
}

uint64_t perf_record_amount(const struct perf_record *record)
{
    struct cursor body = record->body;
    cursor_u64(&body);
    return cursor_u64(&body);
}
