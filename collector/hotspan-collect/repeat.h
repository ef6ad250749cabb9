/* --repeat: the sampling period of each run. A thread's first sample comes one period after it
 * starts, so a fixed period would show the same few instants of every run, and nothing of work
 * that is over sooner. */
#pragma once

#include <stdint.h>

/* `run` counts from 0; `last_sampled_ns` is the CPU time that the run before had samples for. */
int64_t repeat_period_ns(int64_t nominal_ns, int64_t run, int64_t last_sampled_ns);
