/* Threads that share out computation. They leave signals to the thread that started them. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* How many can run at once, but no more than `wanted`. */
size_t worker_count(size_t wanted);
/* If this fails, the caller does the work itself. */
bool worker_start(pthread_t *worker, void *(*work)(void *context), void *context);

/* Keeps the calling thread on that CPU, unless its cpuset forbids that. */
bool worker_pin(unsigned cpu);
/* Lets the calling thread run as soon as it wakes. Since Linux 6.12 any thread may ask for a short
 * time slice, and then runs before those with longer ones. It gets no more CPU time by that. */
void worker_hurry(int64_t slice_ns);
