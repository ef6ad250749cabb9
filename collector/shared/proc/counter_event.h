/* The events that `record -e` can sample beside the CPU clock. Each becomes a metric of its name.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"

enum { COUNTER_EVENTS_MAX = 8 };

struct counter_event {
    char name[24];
    uint32_t type; /* PERF_TYPE_* */
    uint64_t config;
    /* How many times as often as the clock it is sampled. A sample stands for all the events since
     * the last, so events that come in short bursts need a higher rate to be placed well. */
    unsigned rate_factor;
};

struct counter_events {
    struct counter_event items[COUNTER_EVENTS_MAX];
    unsigned count;
};

/* Adds those of a list such as `page-faults,cycles,r01c4` that are not there yet. */
bool counter_events_parse(struct counter_events *events, const char *list, struct error *error);
