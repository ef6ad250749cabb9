#include "unwind/step_cache.h"

#include "base/hash_index.h"
#include "unwind/cfi_index.h"

const struct step *step_cache_search(struct step_cache *cache, struct module *module,
                                     uint64_t address, enum step_question question)
{
    if (!module->serial) {
        cache->unremembered = step_derive(module, address, question);
        return &cache->unremembered;
    }
    if (cache->newest == STEP_CACHE_ENTRIES - 1) {
        memset(cache->slots, 0, sizeof cache->slots);
        cache->newest = 0;
    }
    uint32_t position = hash_pair(module->serial, address);
    uint16_t *slot;
    do
        slot = &cache->slots[position++ % STEP_CACHE_SLOTS];
    while (*slot && !step_cache_entry_is(&cache->entries[*slot], module, address, question));
    if (!*slot) {
        *slot = (uint16_t)++cache->newest;
        cache->entries[*slot] = (struct step_cache_entry){
            address, module->serial, (uint16_t)question, 0, step_derive(module, address, question)};
    }
    cache->entries[cache->latest].successor = *slot;
    cache->latest = *slot;
    return &cache->entries[*slot].step;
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
