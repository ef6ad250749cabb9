/* Decides from a thread's readings what state it is in, when to sample it, and how much CPU time
 * a sample stands for.
 *
 * A thread is sampled each time that it is found on a CPU, at a weight of one period: that is
 * unbiased however short its bursts are. Its CPU time corrects the weights, so that they stay
 * within a few periods of it also when ticks are missed. */
#pragma once

#include "sampler/ptrace/thread_stats.h"

/* Zeroed for a new thread. */
struct pacing {
    int64_t samples;
    int64_t since_sample_ns; /* CPU time since the last of them */
    int64_t unsampled_ns;    /* CPU time less the weights of the samples, so it may be negative */
    int64_t running_ns;      /* CPU time not yet shown as THREAD_RUNNING */
    int64_t waiting_ns;      /* likewise, for THREAD_PREEMPTED */
    int64_t system_ns; /* time in the kernel less the weights of the samples in system calls */
};

/* Takes in what a thread has used between two readings. */
void pacing_advance(struct pacing *pacing, struct thread_usage before, struct thread_usage after,
                    bool was_blocked);
/* The state to show for the next `interval_ns` of a thread that is ready to run. */
enum thread_state pacing_choose_state(struct pacing *pacing, int64_t interval_ns);
bool pacing_is_due(const struct pacing *pacing, int64_t period_ns);
/* Whether it has gone without a sample for so long that a worse one is better than none. That is
 * soon while it has few, since chance then does more harm than bias. */
bool pacing_is_overdue(const struct pacing *pacing, int64_t period_ns);
/* A request to stop takes microseconds to reach another CPU, and any system call made meanwhile
 * catches it. So such samples count only as far as the thread's time in the kernel bears them out.
 */
bool pacing_allows_system_call(const struct pacing *pacing);
/* The weight of a sample taken now. */
int64_t pacing_take_sample(struct pacing *pacing, int64_t period_ns, bool in_system_call);
