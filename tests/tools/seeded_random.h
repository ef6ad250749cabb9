/* Random numbers that are the same on every machine for one seed: `{.state = SEED}`. */
#pragma once

#include <stdint.h>

struct seeded_random {
    uint64_t state;
};

/* SplitMix64 */
static inline uint64_t seeded_random_bits(struct seeded_random *random)
{
    uint64_t bits = random->state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

static inline uint32_t seeded_random_below(struct seeded_random *random, uint32_t limit)
{
    return (uint32_t)((seeded_random_bits(random) >> 32) * limit >> 32);
}

/* In [0, 1). */
static inline double seeded_random_fraction(struct seeded_random *random)
{
    return (double)(seeded_random_bits(random) >> 11) * 0x1p-53;
}
