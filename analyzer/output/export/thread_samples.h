/* The samples that a selection keeps, thread by thread and in time order. */
#pragma once

#include "query/selection.h"

struct thread_samples {
    size_t *starts; /* by thread, and one more: its samples begin at that place in `samples` */
    size_t *samples;
};

struct thread_samples thread_samples_of(const struct selection *selection);
void thread_samples_free(struct thread_samples *grouped);
