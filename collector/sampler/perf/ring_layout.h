/* How the locked memory that a user may have is divided among perf_event's rings. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Bytes of data on each CPU: powers of two, and whole pages. */
struct ring_layout {
    size_t sample_bytes;
    size_t task_bytes; /* switches, forks, exits and mappings */
    size_t wait_bytes; /* exact stacks of waits, or 0 */
};

struct ring_needs {
    size_t cpus;
    size_t page_bytes;
    int64_t period_ns;
    bool exact_waits;
};

/* What this process may hope to lock, if `neighbours` others are to get as much. */
size_t ring_layout_allowance(size_t cpus, unsigned neighbours);
/* The best layout within `allowance_bytes`; the smallest that works if none fits. */
struct ring_layout ring_layout_fit(const struct ring_needs *needs, size_t allowance_bytes);
/* The next smaller layout, or false if there is none. */
bool ring_layout_shrink(const struct ring_needs *needs, struct ring_layout *layout);
size_t ring_layout_total(const struct ring_needs *needs, const struct ring_layout *layout);

/* How much of the stack each sample copies, so that the ring still holds enough of them. */
uint32_t ring_layout_window(size_t ring_bytes, int64_t period_ns);
