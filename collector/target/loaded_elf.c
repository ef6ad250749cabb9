#include "target/loaded_elf.h"

#include <elf.h>
#include <stdio.h>

#include "elf/go_layout.h"

enum { MAX_NOTE_BYTES = 2048, MAX_SECTIONS = 4096, MAX_PROGRAM_HEADERS = 256 };
enum { SEARCH_STEP_BYTES = 16 << 10, MAX_SEARCHED_BYTES = 128 << 20 };

struct header_table {
    uint64_t offset;
    unsigned entry_bytes;
    unsigned count;
};

struct elf_section_header {
    uint32_t name;
    uint32_t type;
    uint64_t flags;
    uint64_t address;
    uint64_t offset;
    uint64_t size;
    uint32_t link;
};

struct elf_parser {
    struct elf_source source;
    struct loaded_elf *file;
    unsigned word;
    struct header_table programs;
    struct header_table sections;
    unsigned names_index;
    bool is_go;
    struct elf_section_header relocated_constants;
};

static struct cursor view(struct elf_source source, uint64_t offset, void *scratch, size_t length)
{
    return cursor_over(scratch, source.read(source.context, offset, scratch, length));
}

static bool parse_header(struct elf_parser *parser)
{
    uint8_t scratch[sizeof(Elf64_Ehdr)];
    struct cursor bytes = view(parser->source, 0, scratch, sizeof scratch);
    const uint8_t *identity = cursor_bytes(&bytes, EI_NIDENT);
    if (!identity || memcmp(identity, ELFMAG, SELFMAG) != 0 || identity[EI_DATA] != ELFDATA2LSB)
        return false;
    bool narrow = parser->file->layout.narrow = identity[EI_CLASS] == ELFCLASS32;
    parser->word = narrow ? 4 : 8;
    cursor_u16(&bytes); /* type */
    unsigned machine = cursor_u16(&bytes);
    cursor_u32(&bytes); /* version */
    parser->file->layout.entry = cursor_unsigned(&bytes, parser->word);
    parser->programs.offset = cursor_unsigned(&bytes, parser->word);
    parser->sections.offset = cursor_unsigned(&bytes, parser->word);
    cursor_bytes(&bytes, 6); /* flags, and this header's size */
    parser->programs.entry_bytes = cursor_u16(&bytes);
    parser->programs.count = cursor_u16(&bytes);
    parser->sections.entry_bytes = cursor_u16(&bytes);
    parser->sections.count = cursor_u16(&bytes);
    parser->names_index = cursor_u16(&bytes);
    return !bytes.failed &&
           machine == (narrow ? architecture.narrow_elf_machine : architecture.elf_machine);
}

static void skip_padding(struct cursor *notes, size_t total_bytes, unsigned alignment)
{
    cursor_bytes(notes, (alignment - (total_bytes - cursor_left(notes)) % alignment) % alignment);
}

static void parse_notes(struct elf_parser *parser, struct elf_segment segment, unsigned alignment)
{
    uint8_t scratch[MAX_NOTE_BYTES];
    struct cursor notes =
        view(parser->source, segment.offset, scratch, MIN(segment.size, sizeof scratch));
    size_t total_bytes = cursor_left(&notes);
    struct loaded_elf *file = parser->file;
    while (cursor_left(&notes) && !file->build_id_bytes) {
        uint32_t name_bytes = cursor_u32(&notes);
        uint32_t value_bytes = cursor_u32(&notes);
        uint32_t type = cursor_u32(&notes);
        const uint8_t *name = cursor_bytes(&notes, name_bytes);
        skip_padding(&notes, total_bytes, alignment);
        size_t at = total_bytes - cursor_left(&notes);
        const uint8_t *value = cursor_bytes(&notes, value_bytes);
        if (name && value && type == NT_GNU_BUILD_ID && name_bytes == sizeof ELF_NOTE_GNU &&
            memcmp(name, ELF_NOTE_GNU, name_bytes) == 0 && value_bytes <= sizeof file->build_id) {
            memcpy(file->build_id, value, value_bytes);
            file->build_id_bytes = value_bytes;
            file->build_id_offset = segment.offset + at;
            file->build_id_address = segment.address + at;
        }
        skip_padding(&notes, total_bytes, alignment);
    }
}

static void parse_program_header(struct elf_parser *parser, unsigned index)
{
    uint8_t scratch[sizeof(Elf64_Phdr)];
    struct cursor bytes = view(
        parser->source, parser->programs.offset + (uint64_t)index * parser->programs.entry_bytes,
        scratch, sizeof scratch);
    struct loaded_elf *file = parser->file;
    struct elf_segment segment;
    uint32_t type = cursor_u32(&bytes);
    uint32_t flags = file->layout.narrow ? 0 : cursor_u32(&bytes);
    segment.offset = cursor_unsigned(&bytes, parser->word);
    segment.address = cursor_unsigned(&bytes, parser->word);
    cursor_bytes(&bytes, parser->word); /* physical address */
    segment.size = cursor_unsigned(&bytes, parser->word);
    cursor_bytes(&bytes, parser->word); /* size in memory */
    if (file->layout.narrow)
        flags = cursor_u32(&bytes);
    uint64_t alignment = cursor_unsigned(&bytes, parser->word);
    segment.executable = flags & PF_X;
    segment.writable = flags & PF_W;
    if (bytes.failed || (segment.offset | segment.size) >= MODULE_FILE_OFFSET)
        return;
    if (type == PT_LOAD && file->segment_count < ELF_MAX_SEGMENTS)
        file->segments[file->segment_count++] = segment;
    else if (type == PT_GNU_EH_FRAME)
        file->layout.eh_frame_hdr = (struct module_range){segment.address, segment.size};
    else if (type == PT_DYNAMIC)
        file->dynamic_address = segment.address;
    else if (type == PT_NOTE)
        parse_notes(parser, segment, alignment == 8 ? 8 : 4);
}

static bool read_section(const struct elf_parser *parser, unsigned index,
                         struct elf_section_header *section)
{
    uint8_t scratch[sizeof(Elf64_Shdr)];
    struct cursor bytes = view(
        parser->source, parser->sections.offset + (uint64_t)index * parser->sections.entry_bytes,
        scratch, sizeof scratch);
    section->name = cursor_u32(&bytes);
    section->type = cursor_u32(&bytes);
    section->flags = cursor_unsigned(&bytes, parser->word);
    section->address = cursor_unsigned(&bytes, parser->word);
    section->offset = cursor_unsigned(&bytes, parser->word);
    section->size = cursor_unsigned(&bytes, parser->word);
    section->link = cursor_u32(&bytes);
    return !bytes.failed && index < parser->sections.count;
}

static void take_section(struct elf_parser *parser, const struct elf_section_header *section,
                         const char *name)
{
    struct module_layout *layout = &parser->file->layout;
    struct elf_section_header names;
    if (strcmp(name, ".eh_frame") == 0) {
        layout->eh_frame = (struct module_range){section->address, section->size};
    } else if (strcmp(name, ".debug_frame") == 0) {
        layout->debug_frame =
            (struct module_range){MODULE_FILE_OFFSET + section->offset, section->size};
    } else if (strcmp(name, ".gopclntab") == 0 || strcmp(name, ".data.rel.ro.gopclntab") == 0) {
        layout->go_table = (struct module_range){section->address, section->size};
    } else if (strcmp(name, ".text") == 0) {
        layout->text = (struct module_range){section->address, section->size};
    } else if (strcmp(name, ".go.module") == 0) {
        layout->go_module = (struct module_range){section->address, section->size};
    } else if (strcmp(name, ".go.buildinfo") == 0) {
        parser->is_go = true;
    } else if (strcmp(name, ".data.rel.ro") == 0) {
        parser->relocated_constants = *section;
    } else if (section->type == SHT_DYNSYM && read_section(parser, section->link, &names)) {
        parser->file->dynamic_symbols = (struct module_range){section->offset, section->size};
        parser->file->dynamic_names = (struct module_range){names.offset, names.size};
    }
}

static void parse_sections(struct elf_parser *parser)
{
    struct elf_section_header names, section;
    if (!parser->sections.offset || !read_section(parser, parser->names_index, &names))
        return;
    for (unsigned index = 1; index < MAX_SECTIONS && read_section(parser, index, &section);
         index++) {
        char scratch[32];
        struct cursor name =
            view(parser->source, names.offset + section.name, scratch, sizeof scratch);
        if (section.type != SHT_NOBITS && !(section.flags & SHF_COMPRESSED))
            take_section(parser, &section, cursor_string(&name));
    }
}

static struct module_range search_for_go_table(struct elf_source source,
                                               const struct elf_section_header *section)
{
    uint8_t scratch[SEARCH_STEP_BYTES];
    for (uint64_t done = 0; done < MIN(section->size, MAX_SEARCHED_BYTES); done += sizeof scratch) {
        struct cursor bytes = view(source, section->offset + done, scratch,
                                   MIN(section->size - done, sizeof scratch));
        if (!cursor_left(&bytes))
            break;
        if (go_layout_seek_table(&bytes)) {
            done += (uint64_t)(bytes.next - scratch);
            return (struct module_range){section->address + done, section->size - done};
        }
    }
    return (struct module_range){0};
}

bool loaded_elf_parse(struct elf_source source, struct loaded_elf *file)
{
    *file = (struct loaded_elf){0};
    struct elf_parser parser = {source, file};
    if (!parse_header(&parser))
        return false;
    for (unsigned index = 0; index < MIN(parser.programs.count, MAX_PROGRAM_HEADERS); index++)
        parse_program_header(&parser, index);
    parse_sections(&parser);
    if (parser.is_go && !file->layout.go_table.size)
        file->layout.go_table = search_for_go_table(source, &parser.relocated_constants);
    return file->segment_count > 0;
}

struct elf_build_id loaded_elf_build_id(const struct loaded_elf *file)
{
    struct elf_build_id id = {""};
    for (size_t i = 0; i < file->build_id_bytes; i++)
        snprintf(id.text + 2 * i, 3, "%02x", file->build_id[i]);
    return id;
}

bool loaded_elf_locate(const struct loaded_elf *file, uint64_t address, uint64_t *offset,
                       uint64_t *left)
{
    for (unsigned i = 0; i < file->segment_count; i++) {
        const struct elf_segment *segment = &file->segments[i];
        uint64_t inside = address - segment->address;
        if (inside < segment->size) {
            *offset = segment->offset + inside;
            *left = segment->size - inside;
            return true;
        }
    }
    uint64_t inside = address - file->layout.debug_frame.address;
    *offset = address - MODULE_FILE_OFFSET;
    *left = file->layout.debug_frame.size - inside;
    return inside < file->layout.debug_frame.size;
}

bool loaded_elf_mapped_address(const struct loaded_elf *file, uint64_t offset, uint64_t length,
                               uint64_t *address)
{
    /* lld and mold let segments share a page of the file, so several may overlap the mapping. */
    uint64_t best_score = 0;
    for (unsigned i = 0; i < file->segment_count; i++) {
        const struct elf_segment *segment = &file->segments[i];
        uint64_t from = MAX(offset, segment->offset);
        uint64_t to = MIN(offset + length, segment->offset + segment->size);
        uint64_t score = from >= to ? 0 : to - from + (segment->executable ? UINT64_C(1) << 63 : 0);
        if (score > best_score) {
            best_score = score;
            *address = segment->address - segment->offset + offset;
        }
    }
    return best_score > 0;
}

bool loaded_elf_function(const struct loaded_elf *file, struct elf_source source, uint64_t index,
                         struct elf_function *function)
{
    bool narrow = file->layout.narrow;
    size_t entry_bytes = narrow ? sizeof(Elf32_Sym) : sizeof(Elf64_Sym);
    if (index >= file->dynamic_symbols.size / entry_bytes)
        return false;
    uint8_t scratch[sizeof(Elf64_Sym)];
    struct cursor bytes =
        view(source, file->dynamic_symbols.address + index * entry_bytes, scratch, entry_bytes);
    *function = (struct elf_function){0};
    uint32_t name = cursor_u32(&bytes);
    struct cursor place = narrow ? cursor_slice(&bytes, 8) : bytes;
    unsigned information = cursor_u32(narrow ? &bytes : &place) & 0xff;
    function->code.address = cursor_unsigned(&place, narrow ? 4 : 8);
    function->code.size = cursor_unsigned(&place, narrow ? 4 : 8);
    /* AArch64's signal trampoline has no type. */
    if ((information != ELF64_ST_INFO(STB_GLOBAL, STT_FUNC) &&
         information != ELF64_ST_INFO(STB_GLOBAL, STT_NOTYPE)) ||
        name >= file->dynamic_names.size)
        function->code.size = 0;
    source.read(source.context, file->dynamic_names.address + name, function->name,
                sizeof function->name - 1);
    return !bytes.failed && !place.failed;
}
