/* The innermost function of chain.c, in a file of its own. */
#pragma once

static inline __attribute__((always_inline)) unsigned long mix(unsigned long value,
                                                               unsigned long step)
{
    return (value ^ value >> 7) * 6364136223846793005UL + step; /* the hot line */
}
