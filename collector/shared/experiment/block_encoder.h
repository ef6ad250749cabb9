/* Builds the payloads of one segment's blocks: interns stacks, and lays records out in sections.
 * Times are nanoseconds from the stream's zero; object and timer ids are the segment's own. */
#pragma once

#include "base/buffer.h"
#include "experiment/records.h"

struct block_encoder *block_encoder_create(void);
void block_encoder_destroy(struct block_encoder *encoder);

/* Each returns the new entry's id. */
uint32_t block_encoder_object(struct block_encoder *encoder, const struct object_record *object);
uint32_t block_encoder_timer(struct block_encoder *encoder, const struct timer_record *timer);
/* The stack's id. `object_ids` turns its frames' objects into the segment's. */
uint32_t block_encoder_stack(struct block_encoder *encoder, const struct stack_record *stack,
                             const uint32_t *object_ids);

void block_encoder_stream_header(struct block_encoder *encoder, const struct stream_header *header);
/* A block that has samples of a metric must list that metric and all before it, in order. */
void block_encoder_metric(struct block_encoder *encoder, const struct metric_record *metric);
/* The frames of the sample's own `stack` are not looked at. */
void block_encoder_sample(struct block_encoder *encoder, const struct sample_record *sample,
                          uint32_t stack);
/* `state` may include STATE_CARRIED_OVER. */
void block_encoder_state(struct block_encoder *encoder, int64_t time_ns, struct thread_id thread,
                         unsigned state);
void block_encoder_wait(struct block_encoder *encoder, int64_t time_ns, struct thread_id thread,
                        uint32_t stack, bool estimated);
/* The record's object is the segment's, and its deadline counts from the stream's zero. */
void block_encoder_wait_object(struct block_encoder *encoder, int64_t time_ns,
                               struct thread_id thread, const struct wait_record *record,
                               bool estimated);
void block_encoder_wake_latency(struct block_encoder *encoder, int64_t from_ns, int64_t until_ns,
                                struct thread_id thread, int64_t latency_ns);
void block_encoder_thread_name(struct block_encoder *encoder, struct thread_id thread,
                               const char *name);
void block_encoder_process(struct block_encoder *encoder, const struct process_record *process);
void block_encoder_event(struct block_encoder *encoder, const struct event_record *event);
/* `stack` is the callee on top of the caller. */
void block_encoder_calls(struct block_encoder *encoder, uint32_t stack, uint64_t count);
void block_encoder_counters(struct block_encoder *encoder, const uint64_t counters[COUNTER_COUNT]);
void block_encoder_note(struct block_encoder *encoder, const char *text);

/* About how large the payload is so far; 0 only if nothing is queued. */
size_t block_encoder_queued_bytes(const struct block_encoder *encoder);
/* Whether the segment's tables have grown as large as they should. */
bool block_encoder_segment_is_full(const struct block_encoder *encoder);

/* Sets `payload` to what is queued, and begins the next block. Returns the place where its
 * sections of small numbers end, which pack best apart from the rest. */
size_t block_encoder_take(struct block_encoder *encoder, struct buffer *payload);
/* Forgets the tables. Nothing may be queued. */
void block_encoder_begin_segment(struct block_encoder *encoder);
