/* The places where one thread enters the kernel, and which of them to probe next. Times are on a
 * clock of the thread's CPU time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"

/* Any other site is the address of a system call. */
enum { SITE_MINOR_FAULT = 1, SITE_MAJOR_FAULT = 2 };
enum { MAX_PROBED_SITES = 24 };

struct probed_site {
    uint64_t address;
    int64_t probed_to_ns; /* its next probe stands for the time since */
    double inside_share;  /* of its recent probes */
    uint32_t probes;
    uint32_t misses; /* probes in a row that found the thread outside */
    bool used;       /* by this thread, for certain */
    bool long_calls;
};

struct probed_sites {
    ARRAY_OF(struct probed_site);
};

static inline bool site_is_fault(uint64_t address)
{
    return address <= SITE_MAJOR_FAULT;
}

struct probed_site *probed_sites_find(const struct probed_sites *sites, uint64_t address);
/* Adds it if it is new, if need be in place of the least busy. */
struct probed_site *probed_sites_adopt(struct probed_sites *sites, uint64_t address,
                                       int64_t now_ns);
/* Takes in a probe's result. A system call that is seldom caught is dropped. */
void probed_sites_count(struct probed_sites *sites, struct probed_site *site, bool inside);

/* The site whose probe is most due, or NULL. The time that has passed for each kind of site is
 * multiplied by its scale, and 0 rules a kind out. */
const struct probed_site *probed_sites_most_due(const struct probed_sites *sites, int64_t now_ns,
                                                double syscall_scale, double fault_scale);
