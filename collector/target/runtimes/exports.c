#include "target/runtimes/exports.h"

#include <elf.h>
#include <string.h>

enum { MAX_DYNAMIC_ENTRIES = 256, MAX_CHAIN = 256, MAX_NAME_BYTES = 64 };

struct exports exports_open(const struct module *module, uint64_t bias, uint64_t dynamic)
{
    struct exports exports = {module, bias};
    if (!dynamic || module->layout.narrow)
        return exports;
    Elf64_Dyn scratch[MAX_DYNAMIC_ENTRIES];
    struct cursor entries = module_view(module, dynamic, scratch, sizeof scratch);
    for (uint64_t tag; (tag = cursor_u64(&entries)) != DT_NULL;) {
        uint64_t address = cursor_u64(&entries);
        /* In a module that is read from memory, the loader may have relocated these. */
        address -= address >= bias ? bias : 0;
        if (tag == DT_GNU_HASH)
            exports.hash_table = address;
        else if (tag == DT_SYMTAB)
            exports.symbols = address;
        else if (tag == DT_STRTAB)
            exports.names = address;
    }
    return exports;
}

static uint32_t word_at(const struct exports *exports, uint64_t table, uint64_t index)
{
    uint32_t scratch;
    struct cursor bytes =
        module_view(exports->module, table + index * sizeof scratch, &scratch, sizeof scratch);
    return cursor_u32(&bytes);
}

static struct module_range symbol_if_named(const struct exports *exports, uint64_t index,
                                           const char *name)
{
    Elf64_Sym scratch;
    char text[MAX_NAME_BYTES];
    struct cursor symbol = module_view(exports->module, exports->symbols + index * sizeof scratch,
                                       &scratch, sizeof scratch);
    struct cursor found =
        module_view(exports->module, exports->names + cursor_u32(&symbol), text, sizeof text);
    cursor_u16(&symbol); /* type and visibility */
    bool defined = cursor_u16(&symbol) != SHN_UNDEF;
    struct module_range range = {cursor_u64(&symbol) + exports->bias};
    range.size = cursor_u64(&symbol);
    return defined && strcmp(cursor_string(&found), name) == 0 ? range : (struct module_range){0};
}

/* The table is a header of four words, a Bloom filter, the buckets and the symbols' hashes, of
 * which the lowest bit marks the last in a bucket. */
struct module_range exports_find(const struct exports *exports, const char *name)
{
    uint64_t table = exports->hash_table;
    uint32_t bucket_count = table ? word_at(exports, table, 0) : 0, hash = 5381;
    if (!bucket_count)
        return (struct module_range){0};
    for (const char *next = name; *next; next++)
        hash = hash * 33 + (unsigned char)*next;
    uint64_t first_hashed = word_at(exports, table, 1),
             buckets = 4 + 2 * (uint64_t)word_at(exports, table, 2);
    uint64_t first = word_at(exports, table, buckets + hash % bucket_count);
    struct module_range found = {0};
    bool last = first < first_hashed;
    for (uint64_t index = first; !last && !found.address && index - first < MAX_CHAIN; index++) {
        uint32_t stored = word_at(exports, table, buckets + bucket_count + index - first_hashed);
        if ((stored | 1) == (hash | 1))
            found = symbol_if_named(exports, index, name);
        last = stored & 1;
    }
    return found;
}
