/* Work that is measured in the thread's own CPU time, so that a busy machine does not change it. */
#pragma once

#include <time.h>

#define SEPARATE __attribute__((noinline))
/* After a call, keeps it from becoming a jump. */
#define STAY() __asm__ volatile("" ::: "memory")

static SEPARATE __attribute__((unused)) double cpu_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

#define REPEAT_FOR(seconds, batch)                             \
    for (double end = cpu_now() + (seconds); cpu_now() < end;) \
        for (int turn = 0; turn < (batch); turn++)

#define SPIN_FOR(seconds) REPEAT_FOR(seconds, 200000) STAY()
