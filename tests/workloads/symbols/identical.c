/* identical ROUNDS: `hot` and `idle` compile to the same code, and only `hot` ever runs: as long
 * when it is called by name as when it is called through a pointer. */
#include <stdio.h>
#include <stdlib.h>

#ifndef LINKAGE
#define LINKAGE static __attribute__((noinline))
#endif

/* Large enough not to be inlined. */
#define STEP(divisor)                   \
    for (long i = 0; i < rounds; i++) { \
        sum += i * factor;              \
        if (sum == -(divisor))          \
            printf("%ld %ld", sum, i);  \
    }
#ifdef SMALL /* enough to be inlined into a thunk */
#define BODY                                          \
    {                                                 \
        long sum = 0;                                 \
        for (long i = 0; i < rounds; i++)             \
            sum += i * factor + (sum >> 3) / (i | 1); \
        return sum;                                   \
    }
#else
#define BODY                                        \
    {                                               \
        long sum = 0;                               \
        STEP(2) STEP(3) STEP(5) STEP(7) return sum; \
    }
#endif

static volatile long factor;

// clang-format off
LINKAGE long idle(long rounds) BODY
LINKAGE long hot(long rounds) BODY
// clang-format on

#ifdef BY_POINTER
    long other_name(long rounds) __attribute__((alias("hot")));
static long (*volatile chosen)(long) = hot;
#else
#define chosen hot
#endif

int main(int count, char **words)
{
    long rounds = atol(words[1]) / 4;
    if (count > 2)
        factor = idle(rounds) + idle(count);
    factor = hot(rounds);
    factor = chosen(rounds);
    return 0;
}
