/* Remembers steps and rows by module and address, in a fixed amount of memory. */
#pragma once

#include "base/hash_index.h"
#include "unwind/cfi_row.h"
#include "unwind/step.h"

enum { STEP_CACHE_SETS = 1 << 13, STEP_CACHE_ROWS = 1 << 7 };

struct step_cache_entry {
    uint64_t address;
    uint32_t serial;
    uint32_t question;
    struct step step;
};

struct step_cache_row {
    uint64_t address;
    uint32_t serial;
    struct cfi_row row;
};

/* A zeroed cache is empty and ready. */
struct step_cache {
    struct step_cache_entry sets[STEP_CACHE_SETS][2]; /* the more recently used comes first */
    struct step_cache_row rows[STEP_CACHE_ROWS];
};

struct step step_cache_fill(struct step_cache_entry set[2], struct module *module, uint64_t address,
                            enum step_question question);

static inline struct step step_cache_step(struct step_cache *cache, struct module *module,
                                          uint64_t address, enum step_question question)
{
    struct step_cache_entry *set =
        cache->sets[hash_pair(module->serial, address) % STEP_CACHE_SETS];
    if (set->address == address && set->serial == module->serial && set->question == question &&
        module->serial)
        return set->step;
    return step_cache_fill(set, module, address, question);
}

/* NULL if there is none. The row lasts until the next call. */
const struct cfi_row *step_cache_row(struct step_cache *cache, struct module *module,
                                     uint64_t address);
