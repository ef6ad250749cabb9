#include "sampler/perf/page_plans.h"

#include <string.h>

#include "base/search.h"

enum { MAX_THREADS = 4096, MAX_PAGES = 256, MAX_IDLE_SAMPLES = 500 };
/* A walk that missed a page will probably want those above it too. They are soon dropped if not. */
enum { GUESSED_PAGES = 16, GUESS_SAMPLES = 50 };

void page_plans_clear(struct page_plans *plans)
{
    array_each (plan, &plans->plans)
        array_free(plan);
    array_free(&plans->plans);
    id_map_free(&plans->places);
}

const struct page_plan *page_plans_find(const struct page_plans *plans, int32_t tid)
{
    uint32_t place = id_map_get(&plans->places, (uint32_t)tid);
    return place == NO_ID ? NULL : &plans->plans.items[place];
}

static void want(struct page_plan *plan, uint64_t address, uint32_t idle_samples)
{
    size_t at = search_first(i, plan->count, plan->items[i].address >= address);
    if (at < plan->count && plan->items[at].address == address) {
        plan->items[at].idle_samples = MIN(plan->items[at].idle_samples, idle_samples);
    } else if (plan->count < MAX_PAGES) {
        array_resize(plan, plan->count + 1);
        memmove(plan->items + at + 1, plan->items + at,
                (plan->count - at - 1) * sizeof *plan->items);
        plan->items[at] = (struct planned_page){address, idle_samples};
    }
}

void page_plans_learn(struct page_plans *plans, int32_t tid, const struct thread_memory *memory)
{
    if (!page_plans_find(plans, tid)) {
        if (plans->plans.count == MAX_THREADS) /* most of them have ended */
            page_plans_clear(plans);
        id_map_put(&plans->places, (uint32_t)tid, (uint32_t)plans->plans.count);
        array_push(&plans->plans, (struct page_plan){0});
    }
    struct page_plan *plan = &plans->plans.items[id_map_get(&plans->places, (uint32_t)tid)];
    if (memory->recipe.follow)
        plan->recipe = plans->latest_recipe = memory->recipe;
    size_t kept = 0;
    array_each (page, plan)
        if (++page->idle_samples < MAX_IDLE_SAMPLES)
            plan->items[kept++] = *page;
    plan->count = kept;
    array_each (page, &memory->pages)
        if (page->used)
            want(plan, page->address, 0);
    array_each (page, &memory->missed)
        for (uint64_t i = 0; i < GUESSED_PAGES; i++)
            want(plan, *page + i * MEMORY_PAGE_BYTES, MAX_IDLE_SAMPLES - GUESS_SAMPLES);
}
