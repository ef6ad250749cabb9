/* Work of a known size, whatever the speed of the machine and however busy it is. */
#pragma once

#include <stdint.h>
#include <time.h>

#define US INT64_C(1000)
#define MS INT64_C(1000000)
/* Keeps a function, and its place in its caller, in the stack. */
#define KEPT __attribute__((noipa, optimize("no-optimize-sibling-calls")))

static inline int64_t read_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000 * MS + now.tv_nsec;
}

/* A macro, so that its samples are the caller's own. Reading this clock is a system call, and so is
 * done only between long runs of the loop. */
#define SPIN(ns)                                                     \
    for (int64_t until_ns = read_ns(CLOCK_THREAD_CPUTIME_ID) + (ns); \
         read_ns(CLOCK_THREAD_CPUTIME_ID) < until_ns;)               \
        for (uint64_t turn = 0, value = 1; turn < 40000; turn++)     \
    __asm__ volatile("" : : "r"(value = value * value + turn))
