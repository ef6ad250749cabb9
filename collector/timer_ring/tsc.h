/* The processor's time-stamp counter, on architectures that have one. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#if defined(__x86_64__) || defined(__i386__)
#define TSC_EXISTS true
static inline uint64_t tsc_read(void)
{
    return __builtin_ia32_rdtsc();
}
#else
#define TSC_EXISTS false
static inline uint64_t tsc_read(void)
{
    return 0;
}
#endif

/* Whether the kernel keeps time by it, and so vouches that it is steady and the same on every CPU.
 * Async-signal-safe. */
bool tsc_is_trusted(void);
