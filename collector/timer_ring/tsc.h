/* The processor's time-stamp counter, on architectures that have one. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#if defined(__x86_64__) || defined(__i386__)
#define TSC_EXISTS true
#define TSC_CLOCK_SOURCE "tsc"
static inline uint64_t tsc_read(void)
{
    return __builtin_ia32_rdtsc();
}
#elif defined(__aarch64__)
#define TSC_EXISTS true
#define TSC_CLOCK_SOURCE "arch_sys_counter"
/* Without the barrier, two readings can be made out of order. */
static inline uint64_t tsc_read(void)
{
    uint64_t ticks;
    __asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
}
#else
#define TSC_EXISTS false
#define TSC_CLOCK_SOURCE ""
static inline uint64_t tsc_read(void)
{
    return 0;
}
#endif

/* Whether the kernel keeps time by it, and so vouches that it is steady and the same on every CPU.
 * Async-signal-safe. */
bool tsc_is_trusted(void);
