/* The collector's side of libhotspan: finds the event rings of the target's processes, and drains
 * them into a stream. A process that starts using the library while we record hands its ring over
 * before its first event; one that already has a ring is found through /proc/PID/fd. Nothing here
 * fails or waits: what cannot be recorded becomes a note or a count in the stream.
 *
 * Times are CLOCK_MONOTONIC readings. One thread at a time may use the object. */
#pragma once

#include <sys/types.h>

#include "experiment/stream_writer.h"

enum { TIMER_RINGS_DRAIN_MS = 50 }; /* drain at least this often */

struct timer_rings_options {
    bool follow_children;
    /* May be NULL. Process `pid` called hotspan_resume, or hotspan_pause, at `time_ns`. Called from
     * timer_rings_drain, also while not recording, and before any later event is written; it may
     * call timer_rings_set_recording. */
    void (*on_request)(void *context, pid_t pid, int64_t time_ns, bool resume);
    void *context;
};

/* It begins in the recording state. */
struct timer_rings *timer_rings_create(const struct timer_rings_options *options);
/* Lets go of every ring, so that the target's calls do next to nothing again. Drain first. */
void timer_rings_destroy(struct timer_rings *rings);

/* "NAME=VALUE" to add to a launched command's environment, or NULL. Lives as long as `rings`. */
const char *timer_rings_environment(const struct timer_rings *rings);

/* A process that the user named: launched (call this before it executes the command), attached to,
 * or our own. If it has a ring, its events are recorded from the moment that this returns. */
void timer_rings_add_target(struct timer_rings *rings, pid_t pid);

/* What the sampler learns of every thread and process; it may come late. A process is its main
 * thread. Report the start of those that exist at attach time too, and again after an exec. */
void timer_rings_task_started(struct timer_rings *rings, struct thread_id task, int64_t time_ns);
void timer_rings_task_exited(struct timer_rings *rings, struct thread_id task, int64_t time_ns);

/* Events that begin from `time_ns` on are kept, or discarded. */
void timer_rings_set_recording(struct timer_rings *rings, bool recording, int64_t time_ns);

/* Writes the events so far, and counts those that were dropped. Set `last` on the final call. */
void timer_rings_drain(struct timer_rings *rings, struct stream_writer *writer, bool last);

/* Whether some process has a ring, and so may call hotspan_resume at any moment. */
bool timer_rings_in_use(const struct timer_rings *rings);

/* See recorder_abandon. */
void timer_rings_abandon(struct timer_rings *rings, bool in_child);
