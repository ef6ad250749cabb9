/* One recording: drains a sampler and the target's timer rings into a stream. It starts no thread,
 * touches no signal and prints nothing, so it also runs inside a program that records itself.
 * One thread at a time may use it. */
#pragma once

#include "sampler/sampler.h"

struct recorder_plan {
    /* Opened and not yet started, or NULL to record timers alone. The recorder takes it over. */
    struct sampler *sampler;
    /* With no sampler, the process whose timers are recorded, or 0. */
    pid_t pid;
    /* `sampler` and the sampler's own traits are filled in. */
    struct stream_header header;
    struct stream_sink sink;
    int64_t segment_ns; /* 0 for the default */
    bool paused;        /* as the sampler was opened */
    /* Leave the timer rings to the caller, who writes their events to recorder_writer. */
    bool no_timers;
    struct sampler_listener listener; /* hears what the sampler's own does */
};

/* Starts the sampler and writes the stream's beginning. */
struct recorder *recorder_create(const struct recorder_plan *plan, struct error *error);
void recorder_destroy(struct recorder *recorder);

/* Sleeps until there is work, one of the `count` descriptors in `others` is ready (their `revents`
 * are set), or the monotonic time `deadline_ns` has come; then does the work. What is recorded
 * reaches the sink within a fifth of a second. Fails only when the sink does. */
bool recorder_step(struct recorder *recorder, struct pollfd *others, size_t count,
                   int64_t deadline_ns, struct error *error);
/* Gives the sink all that has happened until now. */
bool recorder_flush(struct recorder *recorder, struct error *error);
/* Lets the target go and ends the stream. */
bool recorder_finish(struct recorder *recorder, enum ending ending, struct error *error);

/* The user's pause. Sampling is also off while the target asks for that with hotspan_pause. */
void recorder_set_paused(struct recorder *recorder, bool paused);
bool recorder_add_process(struct recorder *recorder, pid_t pid, int64_t period_ns,
                          struct error *error);

struct stream_writer *recorder_writer(struct recorder *recorder);
struct target *recorder_target(struct recorder *recorder);
