#include "target/runtimes/hotspot/code_blobs.h"

#include "base/clock.h"
#include "base/search.h"

/* Only a garbage collection frees a blob, once no stack holds it. */
#define RECHECK_NS (100 * NS_PER_MS)
enum { WORD_BYTES = 8, FREE_SEGMENT = 0xff, MAX_HOPS = 1024, MAX_NAME_BYTES = 96 };
enum { MAX_SITES_BYTES = 1 << 20, MAX_INLINED = 64, MAX_SCOPE_BYTES = 15 };

void code_blobs_init(struct code_blobs *blobs, const struct vm_structs *vm)
{
    *blobs = (struct code_blobs){{vm}, .has_every_site = vm_option(vm, "DebugNonSafepoints")};
    uint64_t list = vm_field(vm, 0, VM_HEAPS), count = vm_field(vm, list, VM_ARRAY_LENGTH);
    for (size_t i = 0; i < MIN(count, MAX_CODE_HEAPS); i++) {
        uint64_t heap =
            vm_number(vm, vm_field(vm, list, VM_ARRAY_DATA) + i * WORD_BYTES, WORD_BYTES);
        uint64_t space = heap + vm->at[VM_HEAP_MEMORY], start = vm_field(vm, space, VM_SPACE_START);
        blobs->heaps[i] =
            (struct code_heap){{start, vm_field(vm, space, VM_SPACE_END) - start},
                               vm_field(vm, heap + vm->at[VM_HEAP_SEGMENT_MAP], VM_SPACE_START),
                               (unsigned)vm_field(vm, heap, VM_HEAP_SEGMENT_SHIFT) % 32};
    }
}

void code_blobs_clear(struct code_blobs *blobs)
{
    array_each (blob, &blobs->blobs) {
        array_free(&(*blob)->sites);
        free(*blob);
    }
    array_free(&blobs->blobs);
    id_map_free(&blobs->blob_ids);
    java_methods_clear(&blobs->methods);
}

static enum blob_kind kind_named(const char *name)
{
    static const struct {
        const char *part;
        enum blob_kind kind;
    } kinds[] = {
        {"nmethod", BLOB_NMETHOD},
        {"Interpreter", BLOB_INTERPRETER},
        {"vtable chunks", BLOB_DISPATCH},
        {"MethodHandles adapters", BLOB_DISPATCH},
        {"InlineCacheBuffer", BLOB_DISPATCH},
        {"I2C/C2I", BLOB_ADAPTER},
        {"monitorenter", BLOB_MONITOR},
        {"complete_monitor_locking", BLOB_MONITOR},
        {"SafepointBlob", BLOB_SAFEPOINT},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strstr(name, kinds[i].part))
            return kinds[i].kind;
    return BLOB_STUB;
}

static uint32_t site_field(const struct vm_structs *vm, struct cursor entry, enum vm_fact field)
{
    cursor_bytes(&entry, vm->at[field]);
    return cursor_u32(&entry);
}

/* The list begins and ends with entries that have no scope. */
static void read_sites(const struct vm_structs *vm, struct code_blob *blob, uint64_t start,
                       uint64_t end)
{
    size_t size = end - start <= MAX_SITES_BYTES ? end - start : 0;
    void *scratch = memory_resize(NULL, size + 1, 1);
    struct cursor entries = module_view(vm->memory, start, scratch, size);
    while (cursor_left(&entries)) {
        struct cursor entry = cursor_slice(&entries, MAX(vm->at[VM_PC_BYTES], 1));
        struct blob_site site = {site_field(vm, entry, VM_PC_OFFSET),
                                 site_field(vm, entry, VM_PC_SCOPE), NO_ID};
        if (site.scope)
            array_push(&blob->sites, site);
    }
    free(scratch);
}

/* JDK 23 moved the sites and scopes out of the blob, and JDK 25 the metadata. */
static bool read_nmethod(struct code_blobs *blobs, struct code_blob *blob)
{
    const struct vm_structs *vm = blobs->methods.vm;
    uint64_t at = blob->start, tables = at, sites_end = vm_field(vm, at, VM_NMETHOD_PCS_END_OFFSET);
    uint32_t method = java_methods_find(&blobs->methods, vm_field(vm, at, VM_NMETHOD_METHOD));
    if (method == NO_ID)
        return false;
    blob->entry_place = java_methods_add_place(&blobs->methods, method, UINT64_MAX, NO_ID);
    blob->compilation = vm_field(vm, at, VM_NMETHOD_ID);
    blob->stubs = at + vm_field(vm, at, VM_NMETHOD_STUBS_OFFSET);
    blob->original_pc_at = vm_field(vm, at, VM_NMETHOD_ORIGINAL_PC);
    blob->scopes = vm_field(vm, at, VM_NMETHOD_SCOPES);
    blob->metadata = at + vm_field(vm, at, VM_NMETHOD_METADATA_OFFSET);
    if (vm->widths[VM_NMETHOD_IMMUTABLE_DATA]) {
        tables = vm_field(vm, at, VM_NMETHOD_IMMUTABLE_DATA);
        sites_end = vm_field(vm, at, VM_NMETHOD_SCOPES_OFFSET);
        blob->scopes = tables + sites_end;
        blob->metadata += vm_field(vm, at, VM_BLOB_DATA_OFFSET);
    }
    if (vm->widths[VM_BLOB_MUTABLE_DATA])
        blob->metadata =
            vm_field(vm, at, VM_BLOB_MUTABLE_DATA) + vm_field(vm, at, VM_BLOB_RELOCATION_BYTES);
    read_sites(vm, blob, tables + vm_field(vm, at, VM_NMETHOD_PCS_OFFSET), tables + sites_end);
    return true;
}

static uint32_t add_blob(struct code_blobs *blobs, uint64_t start)
{
    const struct vm_structs *vm = blobs->methods.vm;
    char name[MAX_NAME_BYTES];
    int32_t frame_words = (int32_t)vm_field(vm, start, VM_BLOB_FRAME_WORDS);
    struct code_blob blob = {
        start,
        vm_field(vm, start, VM_BLOB_SIZE),
        vm->widths[VM_BLOB_CODE] ? vm_field(vm, start, VM_BLOB_CODE)
                                 : start + vm_field(vm, start, VM_BLOB_CODE_OFFSET),
        kind_named(vm_text(vm, vm_field(vm, start, VM_BLOB_NAME), name, sizeof name)),
        (uint64_t)MAX(frame_words, 0) * WORD_BYTES,
        .checked_ns = blobs->methods.now_ns,
    };
    blob.frame_complete = blob.code + vm_field(vm, start, VM_BLOB_FRAME_COMPLETE);
    if (blob.code - start >= blob.size ||
        (blob.kind == BLOB_NMETHOD && !read_nmethod(blobs, &blob)))
        return NO_ID;
    blobs->methods.kept_bytes += sizeof blob + blob.sites.count * sizeof *blob.sites.items;
    array_push(&blobs->blobs, memcpy(memory_zeroed(1, sizeof blob), &blob, sizeof blob));
    id_map_put(&blobs->blob_ids, start, (uint32_t)blobs->blobs.count - 1);
    return (uint32_t)blobs->blobs.count - 1;
}

/* The start of the blob that has the segment; 0 if it is free, and 1 if that cannot be read. */
static uint64_t blob_start(const struct vm_structs *vm, const struct code_heap *heap,
                           uint64_t segment)
{
    for (unsigned hops = 0; hops < MAX_HOPS; hops++) {
        uint8_t back;
        if (!vm->memory->read(vm->memory->context, heap->segment_map + segment, &back, 1))
            return 1;
        if (back == FREE_SEGMENT || back > segment)
            break;
        if (!back)
            return heap->memory.address + (segment << heap->segment_shift) + vm->at[VM_BLOCK_BYTES];
        segment -= back;
    }
    return 0;
}

static bool is_unchanged(const struct vm_structs *vm, const struct code_blob *blob)
{
    return vm_field(vm, blob->start, VM_BLOB_SIZE) == blob->size &&
           (blob->kind != BLOB_NMETHOD ||
            vm_field(vm, blob->start, VM_NMETHOD_ID) == blob->compilation);
}

struct code_blob *code_blobs_find(struct code_blobs *blobs, uint64_t address)
{
    const struct vm_structs *vm = blobs->methods.vm;
    const struct code_heap *heap = blobs->heaps;
    while (address - heap->memory.address >= heap->memory.size)
        if (++heap == blobs->heaps + MAX_CODE_HEAPS)
            return NULL;
    uint64_t segment = (address - heap->memory.address) >> heap->segment_shift;
    uint64_t key = heap->memory.address + (segment << heap->segment_shift);
    uint32_t id = id_map_get(&blobs->blob_ids, key);
    struct code_blob *blob = id == NO_ID ? NULL : blobs->blobs.items[id];
    if (!blob || blobs->methods.now_ns - blob->checked_ns >= RECHECK_NS) {
        uint64_t start = blob_start(vm, heap, segment);
        if (start <= 1) /* what is known still serves once the process has ended */
            return start ? blob : NULL;
        id = id_map_get(&blobs->blob_ids, start);
        if (id == NO_ID || !is_unchanged(vm, blobs->blobs.items[id]))
            id = add_blob(blobs, start);
        if (id == NO_ID)
            return NULL;
        id_map_put(&blobs->blob_ids, key, id);
        blob = blobs->blobs.items[id];
        blob->checked_ns = blobs->methods.now_ns;
    }
    return address - blob->start < blob->size ? blob : NULL;
}

/* A scope is the offset of its caller's, a method's number from 1, and a bytecode index plus 1. */
static uint32_t read_scope(struct code_blobs *blobs, const struct code_blob *nmethod,
                           uint32_t offset, unsigned depth)
{
    const struct vm_structs *vm = blobs->methods.vm;
    uint8_t scratch[MAX_SCOPE_BYTES];
    struct cursor scope =
        module_view(vm->memory, nmethod->scopes + offset, scratch, sizeof scratch);
    uint32_t outer = vm_unpack(vm, &scope);
    uint64_t number = vm_unpack(vm, &scope), index = vm_unpack(vm, &scope);
    if (scope.failed || !number || depth == MAX_INLINED)
        return NO_ID;
    uint32_t caller = outer ? read_scope(blobs, nmethod, outer, depth + 1) : NO_ID;
    uint32_t method = java_methods_find(
        &blobs->methods, vm_number(vm, nmethod->metadata + (number - 1) * WORD_BYTES, WORD_BYTES));
    if (method == NO_ID || (outer && caller == NO_ID))
        return NO_ID;
    return java_methods_add_place(&blobs->methods, method, index - 1, caller);
}

static uint32_t place_of_site(struct code_blobs *blobs, struct code_blob *nmethod, size_t index)
{
    if (index >= nmethod->sites.count)
        return NO_ID;
    struct blob_site *site = &nmethod->sites.items[index];
    if (site->place == NO_ID)
        site->place = read_scope(blobs, nmethod, site->scope, 0);
    return site->place;
}

static size_t site_from(const struct code_blob *nmethod, uint64_t address)
{
    return search_first(i, nmethod->sites.count,
                        nmethod->sites.items[i].offset >= address - nmethod->code);
}

uint32_t code_blobs_place_at(struct code_blobs *blobs, struct code_blob *nmethod, uint64_t address)
{
    size_t index = site_from(nmethod, address);
    bool exact = index < nmethod->sites.count &&
                 nmethod->sites.items[index].offset == address - nmethod->code;
    return exact ? place_of_site(blobs, nmethod, index) : NO_ID;
}

/* Outermost first. Returns their number. */
static size_t list_chain(const struct java_place *places, uint32_t place,
                         uint32_t chain[MAX_INLINED])
{
    size_t count = 0;
    for (uint32_t outer = place; outer != NO_ID; outer = places[outer].caller)
        count++;
    for (size_t i = count; i-- > 0; place = places[place].caller)
        chain[i] = place;
    return count;
}

/* The next site may lie in an inlined method that has not begun yet, and which must not be blamed.
 * So a method counts only if the site before is in it too, or if the next one closes its loop. */
uint32_t code_blobs_place_near(struct code_blobs *blobs, struct code_blob *nmethod,
                               uint64_t address)
{
    size_t index = site_from(nmethod, address + blobs->has_every_site);
    uint32_t next = place_of_site(blobs, nmethod, index);
    if (next == NO_ID || address < nmethod->frame_complete)
        return nmethod->entry_place;
    if (blobs->has_every_site || blobs->methods.places.items[next].closes_loop)
        return next;
    uint32_t previous = place_of_site(blobs, nmethod, index - 1);
    const struct java_place *places = blobs->methods.places.items;
    uint32_t ahead[MAX_INLINED], behind[MAX_INLINED];
    size_t ahead_count = list_chain(places, next, ahead);
    size_t shared = MIN(ahead_count, list_chain(places, previous, behind)), depth = 1;
    while (depth < shared && places[ahead[depth]].method == places[behind[depth]].method &&
           places[ahead[depth - 1]].line == places[behind[depth - 1]].line)
        depth++;
    return ahead[depth - 1];
}
