/* One recording: drains a sampler and the target's timer rings into a stream. It starts no thread,
 * touches no signal and prints nothing, so it also runs inside a program that records itself.
 * One thread at a time may use it. */
#pragma once

#include "sampler/sampler.h"

struct recorder_plan {
    /* Opened and not yet started, or NULL to record timers alone. The recorder takes it over. */
    struct sampler *sampler;
    /* The processes that the sampler was opened on, and whether it follows their children. */
    const pid_t *pids;
    size_t pid_count;
    bool children;
    /* `sampler` and the sampler's own traits are filled in. */
    struct stream_header header;
    struct stream_sink sink;
    int64_t segment_ns; /* 0 for the default */
    bool paused;        /* as the sampler was opened */
    /* Hears of ended and reaped processes and of notices. Any member may be NULL. */
    struct sampler_listener listener;
};

/* Starts the sampler and writes the stream's beginning. */
struct recorder *recorder_create(const struct recorder_plan *plan, struct error *error);
void recorder_destroy(struct recorder *recorder);
/* Closes the descriptors of a recorder that cannot be destroyed, and must not be used again: one
 * that ran out of memory, or a forked child's copy. In a child it is async-signal-safe, and leaves
 * the parent's recording alone. */
void recorder_abandon(struct recorder *recorder, bool in_child);

/* Sleeps until there is work, one of the `count` descriptors in `others` is ready (their `revents`
 * are set), or the monotonic time `deadline_ns` has come; then does the work. What is recorded
 * reaches the sink within a fifth of a second. Fails only when the sink does. */
bool recorder_step(struct recorder *recorder, struct pollfd *others, size_t count,
                   int64_t deadline_ns, struct error *error);
/* Gives the sink all that has happened until now. */
bool recorder_flush(struct recorder *recorder, struct error *error);
/* Lets the target go and ends the stream. */
bool recorder_finish(struct recorder *recorder, enum ending ending, struct error *error);

/* Pauses or resumes samples and timers. The target's hotspan_pause pauses the samples alone, and
 * its hotspan_resume ends either kind of pause. */
void recorder_set_paused(struct recorder *recorder, bool paused);
bool recorder_paused(const struct recorder *recorder);
bool recorder_add_process(struct recorder *recorder, pid_t pid, int64_t period_ns,
                          struct error *error);

/* The monotonic time up to which the stream has been written. */
int64_t recorder_reached_ns(const struct recorder *recorder);
/* "NAME=VALUE" for a launched command's environment, or NULL. */
const char *recorder_environment(const struct recorder *recorder);
struct stream_writer *recorder_writer(struct recorder *recorder);
struct target *recorder_target(struct recorder *recorder);
