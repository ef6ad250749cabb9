/* Which pages to read of each thread at its next sample: those that its recent walks used or
 * missed. Reading them is all the time that the thread stands still, so the list is kept short. */
#pragma once

#include "base/id_map.h"
#include "target/thread_memory.h"

struct planned_page {
    uint64_t address;
    uint32_t idle_samples; /* since a walk last used it */
};

struct page_plan {
    ARRAY_OF(struct planned_page); /* by address */
    struct memory_recipe recipe;
};

/* A zeroed one is empty and ready. */
struct page_plans {
    ARRAY(struct page_plan) plans;
    struct id_map places;               /* by tid */
    struct memory_recipe latest_recipe; /* worth trying on a new thread, or on a forked child */
};

void page_plans_clear(struct page_plans *plans);
/* NULL until a walk of that thread has been learnt from. */
const struct page_plan *page_plans_find(const struct page_plans *plans, int32_t tid);
void page_plans_learn(struct page_plans *plans, int32_t tid, const struct thread_memory *memory);
