#include "symbols/plt.h"

#include "symbols/processor.h"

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
    const struct processor *processor = processor_of(file);
    GElf_Rela entry;
    for (int i = 0; entries && gelf_getrela(entries, i, &entry); i++) {
        uint64_t type = GELF_R_TYPE(entry.r_info);
        const char *name = NULL;
        if (type == processor->jump_slot || type == processor->global_data)
            name = dynamic_name(file, section, GELF_R_SYM(entry.r_info));
        else if (type == processor->indirect)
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
    if (plt->slots_read || !processor_of(file))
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

static const struct elf_section *stub_section(const struct elf_file *file, uint64_t address)
{
    array_each (section, &file->sections)
        if (address - section->header.sh_addr < section->header.sh_size &&
            (section->header.sh_flags & SHF_EXECINSTR) &&
            (strncmp(section->name, ".plt", 4) == 0 || strcmp(section->name, ".iplt") == 0))
            return section;
    return NULL;
}

bool plt_find(struct plt *plt, const struct elf_file *file, const struct symbol_table *symbols,
              uint64_t address, struct plt_stub *stub)
{
    const struct elf_section *section = stub_section(file, address);
    if (!section || !processor_of(file))
        return false;
    read_slots(plt, file, symbols);
    uint64_t start = section->header.sh_addr;
    struct stub_code code = processor_of(file)->read_stub(
        file, (struct address_range){start, start + section->header.sh_size}, address);
    uint32_t id = code.number < plt->by_number.count ? plt->by_number.items[code.number] : NO_ID;
    *stub = (struct plt_stub){code.range,
                              name_by_id(plt, code.slot ? id_map_get(&plt->slots, code.slot) : id)};
    return true;
}

void plt_free(struct plt *plt)
{
    array_free(&plt->names);
    array_free(&plt->by_number);
    id_map_free(&plt->slots);
    *plt = (struct plt){0};
}
