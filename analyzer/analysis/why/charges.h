/* What one interval's time is charged to.
 *
 * On one thread, the charges add up to the interval's duration. Where it covers several, they all
 * count, except for the waits that cannot have held it up: those that outlast it. */
#pragma once

#include "analysis/idleness.h"
#include "analysis/thread_time.h"

struct charge {
    enum time_state state;
    uint32_t stack; /* STACK_EMPTY if it has none */
    /* Unsampled and unknown time are remainders. Samples stand for whole periods, so a remainder
     * can be negative. */
    int64_t ns;
    uint64_t samples;
};

struct charger {
    struct thread_time time;
    struct thread_idleness *idleness; /* found when first needed */
    ARRAY(uint32_t) threads;
    bool many_threads; /* some interval so far covered several */
};

struct charger charger_of(const struct selection *selection);
void charger_free(struct charger *charger);

/* The instance must be closed. */
void charger_visit(struct charger *charger, const struct instance *instance,
                   void (*visit)(void *context, const struct charge *charge), void *context);
