/* A thread of the library's own, which takes none of the program's signals. That also keeps the
 * SIGPIPE or SIGXFSZ of its own writes from the program. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#define BACKGROUND_THREAD_MONITOR "hotspan-monitor"
#define BACKGROUND_THREAD_PMC "hotspan-pmc"

enum { BACKGROUND_THREAD_CHECK_MS = 100 };

/* Returns 0, or the cause. */
int background_thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

/* A program whose main thread calls pthread_exit ends with its last thread, and that includes ours.
 * So each must ask this every BACKGROUND_THREAD_CHECK_MS or sooner, and end if it is true.
 * `*next_check_ns` is the thread's own, and begins as 0. */
bool background_thread_outlives_program(int64_t *next_check_ns);
