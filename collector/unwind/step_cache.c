#include "unwind/step_cache.h"

#include "unwind/cfi_index.h"

struct step step_cache_fill(struct step_cache_entry set[2], struct module *module, uint64_t address,
                            enum step_question question)
{
    if (!module->serial)
        return step_derive(module, address, question);
    struct step_cache_entry entry = set[1];
    if (entry.address != address || entry.serial != module->serial || entry.question != question) {
        entry = (struct step_cache_entry){address, module->serial, question};
        entry.step = step_derive(module, address, question);
    }
    set[1] = set[0];
    set[0] = entry;
    return entry.step;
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
