/* The two ways of counting program counters into a histogram. Each has one instance, which one
 * thread at a time may control. */
#pragma once

#include "libhotspan/monitor/histogram.h"

struct pc_sampler {
    uint32_t samples_per_second;
    /* The histogram must outlive the sampling. Fails with the cause in errno. */
    bool (*start)(const struct histogram *histogram);
    /* Once this returns, the histogram is complete and no longer touched. */
    void (*stop)(void);
    /* Instead of `stop`, in a forked child. */
    void (*abandon)(void);
};

extern const struct pc_sampler PC_SAMPLER_PERF;
extern const struct pc_sampler PC_SAMPLER_SIGNAL;
