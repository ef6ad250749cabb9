/* Remembers steps and rows by module and address, in a fixed amount of memory.
 *
 * The collector wakes with cold caches, so a walk costs what its cache misses cost. Entries are
 * therefore packed in the order of their first use, and each names the one that was wanted after it
 * last time: most frames need no hashing, and the processor can fetch several at once.
 * Innermost addresses seldom recur and would spread those entries thin, so they have a table of
 * their own, where one span stands for all the instructions that share a step. */
#pragma once

#include "unwind/cfi_row.h"
#include "unwind/step.h"

enum {
    STEP_CACHE_SLOTS = 1 << 16,
    STEP_CACHE_ENTRIES = STEP_CACHE_SLOTS / 2,
    STEP_CACHE_ROWS = 1 << 7
};
enum { STEP_CACHE_SETS = 1 << 11, STEP_CACHE_WAYS = 4, STEP_CACHE_SET_CODE_BYTES = 256 };

struct step_cache_span {
    uint64_t address;
    uint32_t size;
    uint32_t serial;
    struct step step;
};

struct step_cache_entry {
    uint64_t address;
    uint32_t serial;
    uint16_t question;
    uint16_t successor;
    struct step step;
};

struct step_cache_row {
    uint64_t address;
    uint32_t serial;
    struct cfi_row row;
};

/* A zeroed cache is empty and ready. */
struct step_cache {
    struct step_cache_span spans[STEP_CACHE_SETS][STEP_CACHE_WAYS]; /* the newest first */
    struct step_cache_entry entries[STEP_CACHE_ENTRIES];            /* the first is never filled */
    uint16_t slots[STEP_CACHE_SLOTS];                               /* a hash table of entries */
    struct step_cache_row rows[STEP_CACHE_ROWS];
    unsigned slot_count; /* in use: few, while that is enough, so that they stay in cache */
    unsigned newest;
    unsigned latest; /* the entry that was asked for last */
    struct step unremembered;
};

static inline bool step_cache_entry_is(const struct step_cache_entry *entry, uint32_t serial,
                                       uint64_t address, enum step_question question)
{
    return entry->address == address && entry->serial == serial && entry->question == question;
}

const struct step *step_cache_search(struct step_cache *cache, struct module *module,
                                     uint64_t address, enum step_question question);

/* For STEP_FOR_INNERMOST. The step lasts until the next call, here and below. */
const struct step *step_cache_innermost(struct step_cache *cache, struct module *module,
                                        uint64_t address);

static inline const struct step *step_cache_step(struct step_cache *cache, struct module *module,
                                                 uint64_t address, enum step_question question)
{
    unsigned guess = cache->entries[cache->latest].successor;
    if (!guess || !step_cache_entry_is(&cache->entries[guess], module->serial, address, question))
        return step_cache_search(cache, module, address, question);
    cache->latest = guess;
    return &cache->entries[guess].step;
}

/* NULL if there is none. The row lasts until the next call. */
const struct cfi_row *step_cache_row(struct step_cache *cache, struct module *module,
                                     uint64_t address);
