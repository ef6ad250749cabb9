/* The resource limits of this process. */
#pragma once

#include <sys/resource.h>

/* Raises the soft limit to the hard one, and returns both as they were. */
static inline struct rlimit limit_raise(int resource)
{
    struct rlimit before = {0};
    if (getrlimit(resource, &before) == 0)
        setrlimit(resource, &(struct rlimit){before.rlim_max, before.rlim_max});
    return before;
}
