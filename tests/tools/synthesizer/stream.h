/* One stream in the making. A description tells of one thread after another, while a writer wants
 * records in time order, so they wait here until a flush. Times count from the stream's zero. */
#pragma once

#include "base/string_pool.h"
#include "experiment/labels/label_editor.h"
#include "tools/synthesizer/stack_table.h"

struct running_timer {
    uint32_t timer;
    uint32_t flags;
    int64_t first_ns, start_ns;
    int64_t total_ns; /* of the stretches before a pause */
};

struct synthetic_thread {
    struct thread_id id;
    int64_t now_ns;
    int64_t cpu_ns;
    enum thread_state state;
    int64_t state_end_ns;
    struct process_record process; /* the latest that it described */
    ARRAY(struct running_timer) timers;
    ARRAY(struct label_addition) open_labels;
};

struct queued_record {
    enum {
        QUEUED_SAMPLE,
        QUEUED_STATE,
        QUEUED_WAIT_OBJECT,
        QUEUED_LATENCY,
        QUEUED_EVENT,
        QUEUED_EXIT,
        QUEUED_PROCESS
    } kind;
    int64_t time_ns;
    size_t order;
    struct thread_id thread;
    uint32_t stack; /* in the stack table, or NO_ID */
    union {
        struct sample_record sample;
        enum thread_state state;
        struct event_record event;
        struct process_record process;
        struct wait_record wait;
        int64_t latency_ns;
    };
};

struct synthetic_stream {
    struct stream_writer *writer;
    const struct experiment *experiment; /* for labels; NULL for a bare stream */
    int64_t zero_ns;                     /* by the monotonic clock */
    int64_t period_ns;
    uint32_t traits;
    int64_t reached_ns;
    struct stack_table stacks;
    ARRAY(struct synthetic_thread) threads;
    size_t current_thread;
    ARRAY(struct queued_record) queue;
    struct string_pool wait_names;
    ARRAY(struct label_addition) labels;
};

struct synthetic_stream *synthetic_stream_create(const struct stream_header *header,
                                                 struct stream_sink sink, int64_t segment_ns);
void synthetic_stream_destroy(struct synthetic_stream *stream);

/* `name` may be NULL. */
void synthetic_stream_select_thread(struct synthetic_stream *stream, struct thread_id id,
                                    const char *name);
/* The current thread, which the rest act on. */
struct synthetic_thread *synthetic_stream_thread(struct synthetic_stream *stream);

void synthetic_stream_queue(struct synthetic_stream *stream, struct queued_record record);
/* Puts the thread in a state for a while. `stack` may be NO_ID. */
void synthetic_stream_spend(struct synthetic_stream *stream, enum thread_state state,
                            int64_t duration_ns, uint32_t stack);
void synthetic_stream_run(struct synthetic_stream *stream, int64_t duration_ns, uint32_t stack,
                          uint16_t cpu);

bool synthetic_stream_flush(struct synthetic_stream *stream, struct error *error);
/* Makes absent the threads whose states stop short of `reached_ns`, as a last step. */
void synthetic_stream_close_states(struct synthetic_stream *stream);
