#include "elf/cfi_index.h"

#include "base/search.h"

enum { LINKED_ENTRY_BYTES = 8, GROUP_BYTES = 32 * LINKED_ENTRY_BYTES };

static void read_header(const struct module *module, struct module_index *index)
{
    struct module_range header = module->layout.eh_frame_hdr;
    uint8_t scratch[32];
    struct cfi_reader reader =
        cfi_reader_at(module, header.address, scratch, MIN(header.size, sizeof scratch));
    unsigned version = cursor_u8(&reader.bytes);
    unsigned section_encoding = cursor_u8(&reader.bytes);
    unsigned count_encoding = cursor_u8(&reader.bytes);
    unsigned table_encoding = cursor_u8(&reader.bytes);
    uint64_t section_address = cfi_read_pointer(&reader, section_encoding);
    if (reader.bytes.failed || version != 1)
        return;
    /* The header does not say where the section ends; its last entry is followed by a zero. */
    if (index->section.address != section_address || !index->section.size)
        index->section = (struct module_range){section_address, UINT32_MAX};

    uint64_t count = cfi_read_pointer(&reader, count_encoding);
    uint64_t table_address = cfi_reader_address(&reader);
    uint64_t room = header.size - (table_address - header.address);
    if (!reader.bytes.failed && table_encoding == (POINTER_FROM_DATA | POINTER_S32) &&
        count <= MIN(room / LINKED_ENTRY_BYTES, CFI_MAX_INDEXED))
        index->linked_table = (struct module_range){table_address, count * LINKED_ENTRY_BYTES};
}

static int compare_entries(const void *left, const void *right)
{
    const struct module_index_entry *a = left, *b = right;
    return COMPARE(a->code_address, b->code_address);
}

static void build(const struct module *module, struct module_index *index, bool is_debug_frame)
{
    struct cfi_description description = {0};
    uint64_t next = index->section.address;
    for (unsigned seen = 0; seen < CFI_MAX_INDEXED; seen++) {
        uint64_t address = next;
        enum cfi_entry_kind kind =
            cfi_entry_read(module, index->section, is_debug_frame, &next, &description);
        if (kind == CFI_END)
            break;
        /* Linkers leave the descriptions of discarded functions behind, at address zero. */
        if (kind == CFI_DESCRIPTION && description.code.address && description.code.size)
            array_push(&index->built,
                       (struct module_index_entry){description.code.address, address});
    }
    array_sort(&index->built, compare_entries);
}

static void prepare(const struct module *module, struct module_index *index, bool is_debug_frame)
{
    index->prepared = true;
    index->section = is_debug_frame ? module->layout.debug_frame : module->layout.eh_frame;
    if (!is_debug_frame && module->layout.eh_frame_hdr.size)
        read_header(module, index);
    if (!index->linked_table.size)
        build(module, index, is_debug_frame);
    array_resize(&index->group_starts, howmany(index->linked_table.size, GROUP_BYTES));
}

static uint64_t read_linked(const struct module *module, struct cursor *table)
{
    return module->layout.eh_frame_hdr.address + (uint64_t)(int32_t)cursor_u32(table);
}

static uint64_t group_start(const struct module *module, struct module_index *index, size_t group)
{
    uint64_t *start = &index->group_starts.items[group];
    if (!*start) {
        uint8_t scratch[LINKED_ENTRY_BYTES];
        struct cursor table = module_view(module, index->linked_table.address + group * GROUP_BYTES,
                                          scratch, sizeof scratch);
        *start = read_linked(module, &table);
    }
    return *start;
}

/* These two give the entry of the last code that begins at or below the address, or else 0. */
static uint64_t search_linked(const struct module *module, struct module_index *index,
                              uint64_t address)
{
    size_t later =
        search_first(i, index->group_starts.count, group_start(module, index, i) > address);
    size_t low = later ? later - 1 : 0;
    uint8_t scratch[GROUP_BYTES];
    uint64_t offset = low * GROUP_BYTES, found = 0;
    struct cursor table = module_view(module, index->linked_table.address + offset, scratch,
                                      MIN(sizeof scratch, index->linked_table.size - offset));
    while (cursor_left(&table) && read_linked(module, &table) <= address)
        found = read_linked(module, &table);
    return found;
}

static uint64_t search_built(const struct module_index *index, uint64_t address)
{
    size_t low = search_first(i, index->built.count, index->built.items[i].code_address > address);
    return low ? index->built.items[low - 1].entry_address : 0;
}

static bool search(struct module *module, bool is_debug_frame, uint64_t address,
                   struct cfi_description *description)
{
    struct module_index *index = is_debug_frame ? &module->debug_index : &module->eh_index;
    if (!index->prepared)
        prepare(module, index, is_debug_frame);
    uint64_t found = index->linked_table.size ? search_linked(module, index, address)
                                              : search_built(index, address);
    *description = (struct cfi_description){0};
    return found &&
           cfi_entry_read(module, index->section, is_debug_frame, &found, description) ==
               CFI_DESCRIPTION &&
           address - description->code.address < description->code.size;
}

bool cfi_index_find(struct module *module, uint64_t address, struct cfi_description *description)
{
    return search(module, false, address, description) ||
           search(module, true, address, description);
}
