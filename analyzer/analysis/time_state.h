/* What a thread's time can go to. */
#pragma once

#include "profile/profile.h"

enum time_state {
    TIME_USER,
    TIME_KERNEL,
    TIME_UNSAMPLED,
    TIME_PREEMPTED,
    TIME_BLOCKED,
    TIME_STATE_COUNT,
    TIME_UNKNOWN = TIME_STATE_COUNT, /* part of an interval that no record covers */
};

static inline const char *time_state_name(enum time_state state)
{
    static const char *const names[] = {"user",      "kernel",  "unsampled",
                                        "preempted", "blocked", "unknown"};
    return names[state];
}

/* Of a sample with that stack. */
static inline enum time_state time_state_of_stack(const struct profile *profile, uint32_t stack)
{
    if (stack == STACK_UNSAMPLED)
        return TIME_UNSAMPLED;
    return profile->stack_marks.items[stack] & MARK_KERNEL ? TIME_KERNEL : TIME_USER;
}
