/* Tries what the ptrace sampler relies on, on a child of our own that is in the middle of a write.
 */
#pragma once

#include <stdbool.h>

struct ptrace_abilities {
    int refusal; /* the errno with which tracing failed, or 0 */
    bool reads_memory;
    bool finishes_calls; /* a call that a stop has cut short */
};

struct ptrace_abilities ptrace_probe(void);
