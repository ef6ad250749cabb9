#include "unwind/step_cache.h"

#include "base/hash_index.h"
#include "elf/cfi_index.h"

enum { FEWEST_SLOTS = 1 << 11 };

/* Doubles the slots or, at the limit, forgets every entry. */
static void make_room(struct step_cache *cache)
{
    memset(cache->slots, 0, cache->slot_count * sizeof *cache->slots);
    if (cache->slot_count == STEP_CACHE_SLOTS)
        cache->newest = 0;
    else
        cache->slot_count = MAX(2 * cache->slot_count, FEWEST_SLOTS);
    for (unsigned id = 1; id <= cache->newest; id++) {
        uint32_t position = hash_pair(cache->entries[id].serial, cache->entries[id].address);
        while (cache->slots[position & (cache->slot_count - 1)])
            position++;
        cache->slots[position & (cache->slot_count - 1)] = (uint16_t)id;
    }
}

/* The slot that names the entry, or else the empty one that is to. */
static uint16_t *find_slot(struct step_cache *cache, uint32_t serial, uint64_t address,
                           enum step_question question)
{
    if (cache->newest + 1 >= cache->slot_count / 2)
        make_room(cache);
    uint32_t position = hash_pair(serial, address);
    uint16_t *slot;
    do
        slot = &cache->slots[position++ & (cache->slot_count - 1)];
    while (*slot && !step_cache_entry_is(&cache->entries[*slot], serial, address, question));
    return slot;
}

static uint16_t add_entry(struct step_cache *cache, struct step_cache_entry entry)
{
    cache->entries[++cache->newest] = entry;
    return (uint16_t)cache->newest;
}

const struct step *step_cache_search(struct step_cache *cache, struct module *module,
                                     uint64_t address, enum step_question question)
{
    struct module_range span;
    uint32_t serial = question == STEP_FOR_GENERATED ? module->passing_serial : module->serial;
    if (!serial) {
        cache->unremembered = step_derive(module, address, question, &span);
        return &cache->unremembered;
    }
    uint16_t *slot = find_slot(cache, serial, address, question);
    if (!*slot) {
        struct step step = step_derive(module, address, question, &span);
        *slot = add_entry(cache,
                          (struct step_cache_entry){address, serial, (uint16_t)question, 0, step});
    }
    cache->entries[cache->latest].successor = *slot;
    cache->latest = *slot;
    return &cache->entries[*slot].step;
}

const struct step *step_cache_innermost(struct step_cache *cache, struct module *module,
                                        uint64_t address)
{
    if (!module->serial)
        return step_cache_search(cache, module, address, STEP_FOR_INNERMOST);
    /* Neighbouring code has neighbouring sets, which spares page faults and TLB misses. */
    uint64_t position = hash_pair(module->serial, 0) + address / STEP_CACHE_SET_CODE_BYTES;
    struct step_cache_span *set = cache->spans[position % STEP_CACHE_SETS];
    for (unsigned way = 0; way < STEP_CACHE_WAYS; way++)
        if (address - set[way].address < set[way].size && set[way].serial == module->serial)
            return &set[way].step;

    uint16_t *slot = find_slot(cache, module->serial, address, STEP_FOR_INNERMOST);
    if (*slot)
        return &cache->entries[*slot].step;
    struct module_range span;
    struct step step = step_derive(module, address, STEP_FOR_INNERMOST, &span);
    if (!span.size || span.size > UINT32_MAX) {
        *slot = add_entry(
            cache, (struct step_cache_entry){address, module->serial, STEP_FOR_INNERMOST, 0, step});
        return &cache->entries[*slot].step;
    }
    memmove(set + 1, set, (STEP_CACHE_WAYS - 1) * sizeof *set);
    *set = (struct step_cache_span){span.address, (uint32_t)span.size, module->serial, step};
    return &set->step;
}

const struct cfi_row *step_cache_row(struct step_cache *cache, struct module *module,
                                     uint64_t address)
{
    struct step_cache_row *entry =
        &cache->rows[hash_pair(module->serial, address) % STEP_CACHE_ROWS];
    if (entry->address == address && entry->serial == module->serial && module->serial)
        return &entry->row;
    struct cfi_description description;
    if (!cfi_index_find(module, address, &description) ||
        !cfi_row_at(module, &description, address, &entry->row))
        return NULL;
    entry->address = address;
    entry->serial = module->serial;
    return &entry->row;
}
