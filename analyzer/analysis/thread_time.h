/* What one thread did in one stretch of time, as far as a selection keeps it. */
#pragma once

#include "analysis/time_state.h"
#include "query/selection.h"

/* The kept samples, thread by thread. Valid until the selection next changes. */
struct thread_time {
    const struct selection *selection;
    size_t *first;     /* by thread, and one more: a place in `samples` */
    uint32_t *samples; /* in the profile's */
};

struct thread_time thread_time_of(const struct selection *selection);
void thread_time_free(struct thread_time *time);

/* Indexes into the profile's samples, in time order. */
struct sample_range {
    const uint32_t *next, *end;
};

struct sample_range thread_time_samples(const struct thread_time *time, uint32_t thread,
                                        int64_t start_ns, int64_t stop_ns);

/* Whether anything is recorded of the thread in that stretch. */
bool thread_time_is_alive(const struct profile *profile, uint32_t thread, int64_t start_ns,
                          int64_t stop_ns);
/* Whether the thread's running time is to be had from its spans, and not only from its samples. */
bool thread_time_has_spans(const struct selection *selection, uint32_t thread);
