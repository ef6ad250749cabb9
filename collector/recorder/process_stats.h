/* Records each followed process's parent, command line, resident memory and I/O, as /proc gives
 * them, whichever sampler follows it. Times are monotonic. */
#pragma once

#include <sys/types.h>

#include "experiment/stream_writer.h"

/* The writer must outlive it. */
struct process_stats *process_stats_create(struct stream_writer *writer);
void process_stats_destroy(struct process_stats *stats);

/* A process is now followed, or has run exec. With `found`, it was running before the recording,
 * and its I/O until now is not counted. */
void process_stats_began(struct process_stats *stats, pid_t pid, bool found, int64_t time_ns);
/* For a sampler that knows, since a brief process is gone before it can be asked. */
void process_stats_set_parent(struct process_stats *stats, pid_t pid, pid_t parent);
void process_stats_ended(struct process_stats *stats, pid_t pid, int64_t time_ns);

/* Takes the last figures of the caller's own children that have ended. Call it before anything
 * that may reap them. */
void process_stats_read_zombies(struct process_stats *stats);
/* Reads the processes that are due, or with `all` every one. */
void process_stats_read(struct process_stats *stats, bool all);
/* Takes the last readings of a recording. */
void process_stats_finish(struct process_stats *stats);
/* When young processes next want reading, or INT64_MAX. The others need no wake-up of their own. */
int64_t process_stats_due_ns(const struct process_stats *stats);
