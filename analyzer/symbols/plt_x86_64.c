#include "symbols/plt.h"

enum { STUB_BYTES = 16, SHORT_STUB_BYTES = 8 };

static const char *dynamic_name(const struct elf_file *file, const struct elf_section *relocations,
                                uint64_t index)
{
    if (relocations->header.sh_link >= file->sections.count || index > INT32_MAX)
        return NULL;
    const struct elf_section *table = &file->sections.items[relocations->header.sh_link];
    Elf_Data *entries = elf_getdata(table->handle, NULL);
    GElf_Sym entry;
    if (!entries || !gelf_getsym(entries, (int)index, &entry) ||
        table->header.sh_link >= file->sections.count)
        return NULL;
    return section_string(elf_file_contents(file, &file->sections.items[table->header.sh_link]),
                          entry.st_name);
}

static void read_relocations(struct plt *plt, const struct elf_file *file,
                             const struct symbol_table *symbols, const struct elf_section *section,
                             bool numbered)
{
    Elf_Data *entries = section ? elf_getdata(section->handle, NULL) : NULL;
    GElf_Rela entry;
    for (int i = 0; entries && gelf_getrela(entries, i, &entry); i++) {
        uint64_t type = GELF_R_TYPE(entry.r_info);
        const char *name = NULL;
        if (type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT)
            name = dynamic_name(file, section, GELF_R_SYM(entry.r_info));
        else if (type == R_X86_64_IRELATIVE)
            name = symbol_table_indirect_name(symbols, (uint64_t)entry.r_addend);
        uint32_t id = name && name[0] ? (uint32_t)plt->names.count : NO_ID;
        if (id != NO_ID) {
            array_push(&plt->names, name);
            id_map_put(&plt->slots, entry.r_offset, id);
        }
        if (numbered)
            array_push(&plt->by_number, id);
    }
}

static void read_slots(struct plt *plt, const struct elf_file *file,
                       const struct symbol_table *symbols)
{
    if (plt->slots_read || file->header.e_machine != EM_X86_64)
        return;
    plt->slots_read = true;
    read_relocations(plt, file, symbols, elf_file_section(file, ".rela.plt"), true);
    read_relocations(plt, file, symbols, elf_file_section(file, ".rela.dyn"), false);
}

static const char *name_by_id(const struct plt *plt, uint32_t id)
{
    return id == NO_ID ? NULL : plt->names.items[id];
}

const char *plt_slot_target(struct plt *plt, const struct elf_file *file,
                            const struct symbol_table *symbols, uint64_t slot)
{
    read_slots(plt, file, symbols);
    return name_by_id(plt, id_map_get(&plt->slots, slot));
}

static bool skip_bytes(struct cursor *code, const char *bytes)
{
    size_t length = strlen(bytes);
    return cursor_left(code) >= length && memcmp(code->next, bytes, length) == 0 &&
           cursor_bytes(code, length);
}

#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define MOVE_TO_R11D "\x41\xbb"
#define BND_PREFIX "\xf2"
#define JUMP_THROUGH_RIP "\xff\x25"
#define PUSH_NUMBER "\x68"

static const char *stub_target(const struct plt *plt, struct cursor code, uint64_t address)
{
    const uint8_t *start = code.next;
    skip_bytes(&code, ENDBR64);
    if (skip_bytes(&code, MOVE_TO_R11D)) /* mold */
        cursor_u32(&code);
    skip_bytes(&code, BND_PREFIX);
    if (skip_bytes(&code, JUMP_THROUGH_RIP)) {
        int32_t distance = (int32_t)cursor_u32(&code);
        uint64_t slot = address + (uint64_t)(code.next - start) + (uint64_t)(int64_t)distance;
        return name_by_id(plt, id_map_get(&plt->slots, slot));
    }
    /* Where the jumps are in .plt.sec, .plt keeps the halves that call the lazy binder. */
    uint32_t number = skip_bytes(&code, PUSH_NUMBER) ? cursor_u32(&code) : NO_ID;
    return number < plt->by_number.count ? name_by_id(plt, plt->by_number.items[number]) : NULL;
}

static const struct elf_section *stub_section(const struct elf_file *file, uint64_t address)
{
    array_each (section, &file->sections)
        if (address - section->header.sh_addr < section->header.sh_size &&
            (section->header.sh_flags & SHF_EXECINSTR) &&
            (strncmp(section->name, ".plt", 4) == 0 || strcmp(section->name, ".iplt") == 0))
            return section;
    return NULL;
}

/* Linkers do not all fill in sh_entsize. A short stub is a jump and a two-byte no-op. */
static uint64_t stub_bytes(const struct elf_file *file, const struct elf_section *section)
{
    struct cursor code = elf_file_loaded_bytes(file, section->header.sh_addr);
    bool is_short = skip_bytes(&code, JUMP_THROUGH_RIP) && cursor_bytes(&code, 4) &&
                    skip_bytes(&code, "\x66\x90");
    return is_short ? SHORT_STUB_BYTES : STUB_BYTES;
}

bool plt_find(struct plt *plt, const struct elf_file *file, const struct symbol_table *symbols,
              uint64_t address, struct plt_stub *stub)
{
    const struct elf_section *section = stub_section(file, address);
    if (!section)
        return false;
    read_slots(plt, file, symbols);
    uint64_t size_bytes = stub_bytes(file, section);
    uint64_t start = address - (address - section->header.sh_addr) % size_bytes;
    uint64_t left_bytes = section->header.sh_addr + section->header.sh_size - start;
    stub->range = (struct address_range){start, start + MIN(size_bytes, left_bytes)};
    stub->target = stub_target(plt, elf_file_loaded_bytes(file, start), start);
    return true;
}

void plt_free(struct plt *plt)
{
    array_free(&plt->names);
    array_free(&plt->by_number);
    id_map_free(&plt->slots);
    *plt = (struct plt){0};
}
