#include "symbols/unwind_entries.h"

#include "elf/cfi_index.h"

enum { SHAPE_BYTES = 256 };

/* .debug_frame is never loaded, so its contents are given the addresses that no code has. */
static size_t read_file(void *context, uint64_t address, void *out, size_t length)
{
    const struct elf_file *file = context;
    if (!file)
        return 0;
    struct cursor bytes = address < MODULE_FILE_OFFSET
                              ? elf_file_loaded_bytes(file, address)
                              : section_from(elf_file_named_contents(file, ".debug_frame"),
                                             address - MODULE_FILE_OFFSET);
    length = MIN(length, cursor_left(&bytes));
    if (length)
        memcpy(out, bytes.next, length);
    return length;
}

struct module unwind_entries_of(const struct elf_file *file)
{
    struct module module = {read_file, (void *)file};
    if (!file)
        return module;
    struct module_layout *layout = &module.layout;
    layout->narrow = file->header.e_ident[EI_CLASS] == ELFCLASS32;
    layout->eh_frame_hdr =
        (struct module_range){file->eh_frame_hdr.p_vaddr, file->eh_frame_hdr.p_filesz};
    const struct elf_section *section = elf_file_section(file, ".eh_frame");
    if (section)
        layout->eh_frame = (struct module_range){section->header.sh_addr, section->header.sh_size};
    struct cursor debug_frame = elf_file_named_contents(file, ".debug_frame");
    layout->debug_frame = (struct module_range){MODULE_FILE_OFFSET, cursor_left(&debug_frame)};
    return module;
}

bool unwind_entries_find(struct module *entries, uint64_t address, struct unwind_entry *entry)
{
    struct cfi_description description;
    if (!cfi_index_find(entries, address, &description))
        return false;
    struct module_range code = description.code;
    char program[SHAPE_BYTES];
    size_t length = read_file(entries->context, description.program.address, program,
                              MIN(description.program.size, sizeof program));
    while (length && !program[length - 1]) /* padding */
        length--;
    *entry = (struct unwind_entry){{code.address, code.address + code.size},
                                   hash_pair(code.size, hash_bytes(program, length)) | 1};
    return entry->code.start <= address && address < entry->code.end;
}
