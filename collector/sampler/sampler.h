/* The one interface in front of the perf_event and ptrace samplers. A sampler follows some
 * processes, with their threads and children, and writes their samples, states, names and losses
 * to a stream writer. Its life, all on one thread:
 *
 *     open, start, then (poll, drain)* with pauses between, then finish and destroy
 *
 * A launched command is a child of the caller that is held before its exec. It is released after
 * `start` (or `add_process`), and nothing before its exec is sampled. */
#pragma once

#include <poll.h>
#include <sys/types.h>

#include "base/array.h"
#include "experiment/stream_writer.h"
#include "proc/counter_event.h"
#include "sampler/function_locator.h"

#define SAMPLER_NEVER INT64_MAX

/* From sampler/target: what is known of the processes, their mappings and their binaries. */
struct target;

struct sampler_options {
    const pid_t *pids; /* as this PID namespace numbers them; borrowed during `open` */
    size_t pid_count;
    int64_t period_ns;
    struct counter_events events; /* only the perf_event sampler takes any */
    unsigned neighbours;          /* other collectors that share this user's locked memory */
    bool launched;                /* the one pid is a held child */
    bool children;                /* follow child processes too */
    bool waits;                   /* record thread states and the stacks of waits */
    bool probes;                  /* find the callers of kernel time that cannot be sampled */
    bool accepts_risk;            /* the user has agreed to sampling that may disturb the target */
    bool paused;                  /* begin so */
    bool adapts_rate;             /* sample less where the full rate would slow the target much */
};

/* Called from within `start`, `add_process`, `drain` and `finish`. None is NULL. */
struct sampler_listener {
    /* A thread is now followed (those found at attach too), or has run exec. */
    void (*thread_began)(void *context, struct thread_id thread, int64_t time_ns);
    void (*thread_ended)(void *context, struct thread_id thread, int64_t time_ns);
    /* A process's last thread has ended. */
    void (*process_ended)(void *context, pid_t pid);
    /* From a sampler that `reaps`: waitpid gave this final status for a process. */
    void (*process_reaped)(void *context, pid_t pid, int wait_status);
    /* A sentence on what limits the recording, for the user's terminal and the stream's notes. */
    void (*notice)(void *context, const char *text);
    void *context;
    /* After thread_began, from a sampler that is told which process made a new one. */
    void (*process_forked)(void *context, pid_t pid, pid_t parent);
    /* From a sampler that `reaps`: a child is a zombie, and this is the last chance to read it. */
    void (*before_reaping)(void *context);
};

/* All of it outlives the sampler. */
struct sampler_output {
    struct stream_writer *writer;
    struct target *target;
    struct sampler_listener listener;
};

struct poll_set {
    ARRAY_OF(struct pollfd);
};

struct sampler;

struct sampler_methods {
    bool (*start)(struct sampler *sampler, const struct sampler_output *output,
                  struct error *error);
    /* Follows one more held child, with a period of its own (--repeat). */
    bool (*add_process)(struct sampler *sampler, pid_t pid, int64_t period_ns, struct error *error);
    /* Adds the descriptors to wait on, and returns the monotonic time by which `drain` must be
     * called in any case, or SAMPLER_NEVER. The caller keeps SIGCHLD blocked, watches it, and
     * drains when it comes. */
    int64_t (*prepare_poll)(struct sampler *sampler, struct poll_set *set);
    /* May be NULL. When that time has come, whether the sampler can do without `drain` after all,
     * until the time that `prepare_poll` gives next. */
    bool (*put_off)(struct sampler *sampler);
    /* Does what is due, without blocking for long. It may be called at any time. Every pause that
     * began or ended before `until_ns`, a moment ago, has been told. */
    void (*drain)(struct sampler *sampler, int64_t until_ns);
    /* From `time_ns`, which may lie after the last drain's `until_ns` and before now; a sampler
     * that has already written that stretch acts from now. A paused sampler still follows
     * processes; their threads are THREAD_ABSENT. */
    void (*set_paused)(struct sampler *sampler, bool paused, int64_t time_ns);
    /* May be NULL. From now on, a pause may be ended from a time that has already passed. */
    void (*expect_requests)(struct sampler *sampler);
    /* These three may be NULL together, and may be called before `start`. They make each call of a
     * function an event of a timer, stop that (returning whether it was so), and tell how the
     * search for the function stands. The locator must outlive the sampler's `finish`. */
    bool (*start_timing)(struct sampler *sampler, const char *function,
                         struct function_locator locator, struct error *error);
    bool (*stop_timing)(struct sampler *sampler, const char *function);
    enum function_search (*timing_search)(struct sampler *sampler, const char *function);
    /* Writes all that remains and lets the target go. Nothing is reaped after this. */
    void (*finish)(struct sampler *sampler);
    /* Also lets the target go, if `finish` was never reached. */
    void (*destroy)(struct sampler *sampler);
    /* May be NULL. In a forked child: closes the descriptors and nothing else. Async-signal-safe.
     */
    void (*abandon)(struct sampler *sampler);
};

/* The first member of each sampler's own type. */
struct sampler {
    const struct sampler_methods *methods;
    const char *name; /* for the stream's header, as are the traits */
    uint32_t traits;
    bool reaps; /* it calls waitpid on any child, so until `finish` the caller must not */
};

/* Takes hold of the processes, or fails with the cause and the remedy and leaves them as they were.
 * `*denied` tells whether it was perf_event itself that this machine refused. */
struct sampler *perf_sampler_open(const struct sampler_options *options, bool *denied,
                                  struct error *error);
