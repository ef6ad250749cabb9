/* A thread of the library's own, which takes none of the program's signals. That also keeps the
 * SIGPIPE or SIGXFSZ of its own writes from the program. */
#pragma once

#include <pthread.h>

/* Returns 0, or the cause. */
int background_thread_start(pthread_t *thread, void *(*run)(void *), void *argument);
