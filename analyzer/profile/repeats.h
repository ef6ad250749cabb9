/* The frames that repeat a function already further out on their stack. With these known, total
 * time by function takes only sequential passes: add up all frames, then take the repeats off. */
#pragma once

#include "profile/profile.h"

struct repeat {
    uint32_t stack; /* the frame is in its innermost location */
    uint32_t function;
};

/* A zeroed list is empty and ready; array_free releases it. */
struct repeats {
    ARRAY_OF(struct repeat);
    size_t stack_count; /* of the stacks that have been looked at */
    uint64_t symbol_generation;
};

/* Worked out on first use, and then only for new stacks. Valid until the profile is refreshed. */
const struct repeats *repeats_of(const struct profile *profile);
