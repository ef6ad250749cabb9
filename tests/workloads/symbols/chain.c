/* main calls outer, which calls inner through an inlined function; inner spins in another. */
#include <stdlib.h>

#include "chain.h"

__attribute__((noinline)) static unsigned long inner(unsigned long rounds, unsigned long step)
{
    unsigned long value = 1;
    while (rounds--)
        value = mix(value, step); /* calls mix */
    return value;
}

static inline __attribute__((always_inline)) unsigned long middle(unsigned long rounds)
{
    return inner(rounds, 12345) + 1; /* calls inner */
}

__attribute__((noinline)) unsigned long outer(unsigned long rounds)
{
    return middle(rounds) * 3; /* calls middle */
}

int main(int count, char **words)
{
    return outer(count > 1 ? strtoul(words[1], NULL, 10) : 1) == 0; /* calls outer */
}
