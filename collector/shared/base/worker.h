/* Threads that share out computation. They leave signals to the thread that started them. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

/* How many can run at once, but no more than `wanted`. */
size_t worker_count(size_t wanted);
/* If this fails, the caller does the work itself. */
bool worker_start(pthread_t *worker, void *(*work)(void *context), void *context);
