#include "target/elf_copy.h"

#include <elf.h>

#include "experiment/experiment.h"

enum { MAX_COPY_BYTES = 256 << 20, MAX_DYNAMIC_BYTES = 8192 };
enum { CODE = 1, SYMBOLS, SYMBOL_NAMES, SECTION_NAMES, SECTION_COUNT };

static bool copy_segments(const struct loaded_elf *file, struct elf_source source,
                          struct buffer *copy, Elf64_Shdr *code)
{
    for (unsigned i = 0; i < file->segment_count; i++) {
        const struct elf_segment *segment = &file->segments[i];
        uint64_t end = segment->offset + segment->size;
        if (segment->writable || !segment->size)
            continue;
        char last;
        if (end > MAX_COPY_BYTES || !source.read(source.context, end - 1, &last, 1))
            return false;
        array_resize(copy, MAX(copy->count, end));
        for (size_t at = segment->offset, done; at < end; at += done)
            if (!(done = source.read(source.context, at, copy->items + at, end - at)))
                return false;
        if (segment->executable && segment->size > code->sh_size)
            *code = (Elf64_Shdr){0,
                                 SHT_PROGBITS,
                                 SHF_ALLOC | SHF_EXECINSTR,
                                 segment->address,
                                 segment->offset,
                                 segment->size};
    }
    return copy->count >= sizeof(Elf64_Ehdr) && code->sh_size;
}

struct dynamic_section {
    const struct loaded_elf *file;
    uint64_t bias;
    struct cursor entries;
};

static uint64_t dynamic_value(const struct dynamic_section *dynamic, uint64_t wanted)
{
    for (struct cursor entries = dynamic->entries; cursor_left(&entries);) {
        uint64_t tag = cursor_u64(&entries), value = cursor_u64(&entries);
        if (tag == wanted || tag == DT_NULL)
            return tag ? value : 0;
    }
    return 0;
}

/* glibc's loader adds the bias to some of these addresses in place, and musl's to none. */
static Elf64_Shdr dynamic_table(const struct dynamic_section *dynamic, uint64_t tag)
{
    Elf64_Shdr table = {.sh_addr = dynamic_value(dynamic, tag), .sh_flags = SHF_ALLOC};
    if (table.sh_addr >= dynamic->bias)
        table.sh_addr -= dynamic->bias;
    if (!table.sh_addr ||
        !loaded_elf_locate(dynamic->file, table.sh_addr, &table.sh_offset, &table.sh_size))
        return (Elf64_Shdr){0};
    return table;
}

/* Nothing states the size of the symbol table, so it reaches to the next table. */
static void find_symbols(const struct dynamic_section *dynamic, Elf64_Shdr *sections)
{
    static const uint32_t neighbours[] = {DT_STRTAB, DT_HASH,    DT_GNU_HASH, DT_VERSYM,
                                          DT_VERDEF, DT_VERNEED, DT_RELA};
    Elf64_Shdr symbols = dynamic_table(dynamic, DT_SYMTAB);
    Elf64_Shdr names = dynamic_table(dynamic, DT_STRTAB);
    for (size_t i = 0; i < COUNT_OF(neighbours); i++) {
        uint64_t address = dynamic_table(dynamic, neighbours[i]).sh_addr;
        if (address > symbols.sh_addr)
            symbols.sh_size = MIN(symbols.sh_size, address - symbols.sh_addr);
    }
    symbols.sh_type = SHT_DYNSYM;
    symbols.sh_link = SYMBOL_NAMES;
    symbols.sh_entsize = sizeof(Elf64_Sym);
    symbols.sh_size -= symbols.sh_size % sizeof(Elf64_Sym);
    names.sh_type = SHT_STRTAB;
    names.sh_size = MIN(names.sh_size, dynamic_value(dynamic, DT_STRSZ));
    sections[SYMBOLS] = symbols;
    sections[SYMBOL_NAMES] = names;
}

/* Symbols name their sections by number. A reader checks that their addresses lie within. */
static void move_symbols_to_code(struct buffer *copy, const Elf64_Shdr *symbols)
{
    uint64_t end = MIN(symbols->sh_offset + symbols->sh_size, copy->count);
    Elf64_Sym symbol;
    for (uint64_t at = symbols->sh_offset; at + sizeof symbol <= end; at += sizeof symbol) {
        memcpy(&symbol, copy->items + at, sizeof symbol);
        if (symbol.st_shndx != SHN_UNDEF && symbol.st_shndx < SHN_LORESERVE)
            symbol.st_shndx = CODE;
        memcpy(copy->items + at, &symbol, sizeof symbol);
    }
}

static void add_sections(struct buffer *copy, Elf64_Shdr *sections)
{
    static const char *const names[SECTION_COUNT] = {"", EXPERIMENT_COPIED_CODE_SECTION, ".dynsym",
                                                     ".dynstr", ".shstrtab"};
    Elf64_Shdr *own = &sections[SECTION_NAMES];
    *own = (Elf64_Shdr){.sh_type = SHT_STRTAB, .sh_offset = copy->count};
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        sections[i].sh_name = (uint32_t)(copy->count - own->sh_offset);
        buffer_add(copy, names[i], strlen(names[i]) + 1);
    }
    own->sh_size = copy->count - own->sh_offset;
    array_resize(copy, roundup(copy->count, sizeof(uint64_t)));
    Elf64_Ehdr header;
    memcpy(&header, copy->items, sizeof header);
    header.e_shoff = copy->count;
    header.e_shentsize = sizeof *sections;
    header.e_shnum = SECTION_COUNT;
    header.e_shstrndx = SECTION_NAMES;
    memcpy(copy->items, &header, sizeof header);
    buffer_add(copy, sections, SECTION_COUNT * sizeof *sections);
}

bool elf_copy_make(const struct loaded_elf *file, struct elf_source source, uint64_t bias,
                   struct buffer *copy)
{
    Elf64_Shdr sections[SECTION_COUNT] = {0};
    if (file->layout.narrow || !copy_segments(file, source, copy, &sections[CODE]))
        return false;
    uint8_t entries[MAX_DYNAMIC_BYTES];
    uint64_t offset, left;
    size_t length = loaded_elf_locate(file, file->dynamic_address, &offset, &left)
                        ? source.read(source.context, offset, entries, MIN(left, sizeof entries))
                        : 0;
    find_symbols(&(struct dynamic_section){file, bias, cursor_over(entries, length)}, sections);
    move_symbols_to_code(copy, &sections[SYMBOLS]);
    add_sections(copy, sections);
    return true;
}
