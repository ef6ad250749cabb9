/* The first answer about a selection: what its threads mostly do, and the few places that take most
 * of their time. Threads that only wait for work do not count, unless there is nothing else. */
#pragma once

#include "analysis/time_state.h"
#include "query/selection.h"

enum overview_verdict {
    OVERVIEW_NOTHING, /* no time is kept */
    OVERVIEW_COMPUTING,
    OVERVIEW_IN_KERNEL,
    OVERVIEW_WAITING,
    OVERVIEW_STARVED,
    OVERVIEW_IDLE,
};

/* One of the program's functions, or a call that it made into a runtime library or the kernel. */
struct overview_place {
    uint32_t function;
    uint32_t under; /* the program's function that made the call, or NO_ID */
    bool blocked;   /* there, rather than running */
    bool for_lock;  /* by whichever calls, of which `function` is one */
    int64_t ns;
};

enum { OVERVIEW_PLACES = 3 };

struct overview {
    enum overview_verdict verdict;
    int64_t ns[TIME_STATE_COUNT]; /* without idle waits */
    int64_t sum_ns;
    double busy_cpus;                              /* on average */
    struct overview_place places[OVERVIEW_PLACES]; /* longest first */
    size_t place_count;
};

struct overview overview_of(const struct selection *selection);
