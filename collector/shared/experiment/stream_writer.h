/* Turns records into a stream of blocks. It interns stacks and cuts the stream into segments that
 * stand alone, repeating in each what still holds (objects, timers, names, states, notes), so
 * callers need not know of segments. One thread at a time may use a writer.
 *
 * Times are CLOCK_MONOTONIC readings, as is the header's zero; earlier ones count as zero.
 * Samples should come in about time order, and each thread's states in exactly that order. */
#pragma once

#include <stddef.h>

#include "base/error.h"
#include "experiment/records.h"

/* Where whole blocks go. */
struct stream_sink {
    bool (*write)(void *context, const void *block, size_t length, struct error *error);
    /* May be NULL. Called between two segments, with the stretch that the finished one covers,
     * in nanoseconds from the stream's zero. */
    bool (*end_segment)(void *context, int64_t first_ns, int64_t last_ns, struct error *error);
    void *context;
    /* May be NULL. At the first block for which there is no room, the stream ends in good order
     * with a note, and all later records are ignored. */
    bool (*has_room)(void *context, size_t length);
};

/* A sink that writes to `*fd`, which must outlive it. */
struct stream_sink stream_sink_on_descriptor(int *fd);

struct stream_totals {
    uint64_t samples; /* of CPU time, as are the truncated ones */
    uint64_t truncated;
    uint64_t events;
    uint64_t counters[COUNTER_COUNT];
    uint64_t written_bytes;
    bool out_of_room; /* the sink was, and the totals are those of what it took */
};

/* `segment_ns` is the longest that a segment lasts; 0 gives the default. */
struct stream_writer *stream_writer_create(const struct stream_header *header,
                                           struct stream_sink sink, int64_t segment_ns);
void stream_writer_destroy(struct stream_writer *writer);

/* Equal records get equal ids, which hold for the writer's life. */
uint32_t stream_writer_object(struct stream_writer *writer, const struct object_record *object);
uint32_t stream_writer_timer(struct stream_writer *writer, const struct timer_record *timer);
/* Likewise, by its name. There may be RECORD_MAX_METRICS. */
enum metric stream_writer_metric(struct stream_writer *writer, const struct metric_record *metric);

/* These only queue, and write a block when one is full. A failure to write is kept, and returned
 * by every later flush. */
void stream_writer_sample(struct stream_writer *writer, const struct sample_record *sample);
/* The same, faster for a stack that recurs. Only equal stacks may have the same `digest`, unless
 * that is 0. */
void stream_writer_digested_sample(struct stream_writer *writer, const struct sample_record *sample,
                                   uint64_t digest);
void stream_writer_state(struct stream_writer *writer, int64_t time_ns, struct thread_id thread,
                         enum thread_state state);
/* The stack of the wait (blocked or preempted) that the thread was in at `time_ns`.
 * Call it after the state that began the wait. */
void stream_writer_wait_stack(struct stream_writer *writer, int64_t time_ns,
                              struct thread_id thread, const struct stack_record *stack);
/* What that same wait is on. `estimated` means that this is known only of a similar wait. */
void stream_writer_wait_object(struct stream_writer *writer, int64_t time_ns,
                               struct thread_id thread, const struct wait_record *record,
                               bool estimated);
/* The thread's waits that ended after `from_ns` and by `until_ns` include `latency_ns` in all from
 * being woken to getting a CPU. Call it after the states that ended them. */
void stream_writer_wake_latency(struct stream_writer *writer, int64_t from_ns, int64_t until_ns,
                                struct thread_id thread, int64_t latency_ns);
/* Names a thread, or renames it. A process goes by the name of its main thread. */
void stream_writer_thread_name(struct stream_writer *writer, struct thread_id thread,
                               const char *name);
/* Lets the writer forget a thread; its state becomes THREAD_ABSENT. */
void stream_writer_thread_exit(struct stream_writer *writer, int64_t time_ns,
                               struct thread_id thread);
/* The record must be whole; PROCESS_DESCRIBED is the writer's to set. Each process's come in time
 * order, and one with PROCESS_ENDED lets the writer forget it. */
void stream_writer_process(struct stream_writer *writer, const struct process_record *process);
void stream_writer_event(struct stream_writer *writer, const struct event_record *event);
/* `count` calls from frames[1] to frames[0], as in gmon.out. */
void stream_writer_calls(struct stream_writer *writer, const struct frame_record frames[2],
                         uint64_t count);
void stream_writer_count(struct stream_writer *writer, enum counter counter, uint64_t more);
/* A sentence on what limits the recording, with its remedy. Every view's header shows it, once. */
void stream_writer_note(struct stream_writer *writer, const char *text);

/* Writes what is queued, and states that the recording has reached `now_ns`. With nothing queued
 * it writes a small block ten times a second at most. */
bool stream_writer_flush(struct stream_writer *writer, int64_t now_ns, struct error *error);
/* Flushes and marks the end. A stream with no such mark reads as incomplete. */
bool stream_writer_finish(struct stream_writer *writer, int64_t end_ns, enum ending ending,
                          struct error *error);

const struct stream_totals *stream_writer_totals(const struct stream_writer *writer);
