/* How the locked memory that a user may have is divided among perf_event's rings.
 *
 * The kernel sets aside a sample's whole stack window in the ring, so the size of a ring decides
 * both the window and how late the collector may be. The CPUs that the target can run on come
 * first. The others get smaller rings, in case it moves there, unless even the smallest would cost
 * the first more than half of their size. Threads with rings of their own take at most half. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Bytes of data: powers of two and whole pages, or 0 for no ring. */
struct ring_sizes {
    size_t sample_bytes;
    size_t task_bytes; /* switches, forks, exits and mappings */
    size_t wait_bytes; /* exact stacks of waits */
};

struct ring_layout {
    struct ring_sizes usable; /* on each CPU that the target can run on */
    struct ring_sizes spare;  /* on each of the others */
    struct ring_sizes thread; /* of each thread that has rings of its own */
    size_t threads;           /* how many can */
};

struct ring_needs {
    size_t cpus, usable_cpus;
    size_t threads; /* that should have rings of their own */
    size_t page_bytes;
    int64_t period_ns;
    bool exact_waits;
};

struct ring_limits {
    size_t own_bytes;            /* RLIMIT_MEMLOCK; SIZE_MAX if no limit holds */
    size_t shared_bytes_per_cpu; /* among all of this user's processes */
    size_t machine_bytes;
    unsigned neighbours; /* other collectors that are to get as much */
};

struct ring_limits ring_limits_read(unsigned neighbours);
/* What this process may hope to lock, and can in decency. */
size_t ring_layout_allowance(const struct ring_needs *needs, const struct ring_limits *limits);
/* The best layout within `allowance_bytes`; the smallest that works if none fits. */
struct ring_layout ring_layout_fit(const struct ring_needs *needs, size_t allowance_bytes);
size_t ring_layout_total(const struct ring_needs *needs, const struct ring_layout *layout);

/* Whether the rings are so small that the user should be told. */
bool ring_layout_is_cramped(const struct ring_needs *needs, const struct ring_layout *layout);
/* A higher RLIMIT_MEMLOCK under which they would not be, or 0 if none would help. */
size_t ring_layout_advised_limit(const struct ring_needs *needs, const struct ring_limits *limits);

/* How much of the stack each sample copies, so that the ring still holds enough of them. */
uint32_t ring_layout_window(size_t ring_bytes, int64_t period_ns);
