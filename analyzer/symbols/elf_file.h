/* An ELF file read through libelf. Whatever it returns points into the file or into memory that
 * the file owns, and lasts until it is closed. */
#pragma once

#include <gelf.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/cursor.h"

enum { BUILD_ID_MAX_BYTES = 64, SECTION_STRING_MAX_BYTES = 256 << 10 };

struct build_id {
    char text[2 * BUILD_ID_MAX_BYTES + 1]; /* lower-case hex, or "" */
};

struct elf_section {
    const char *name;
    GElf_Shdr header;
    Elf_Scn *handle;
    bool unpacking_tried;
    void *unpacked;
    size_t unpacked_bytes;
};

struct elf_file {
    char *path;
    int folder_fd; /* borrowed: what `path` is relative to */
    struct stat status;
    uint8_t *bytes;
    size_t size_bytes;
    bool mapped;
    Elf *elf;
    GElf_Ehdr header;
    struct build_id build_id;
    ARRAY(struct elf_section) sections; /* by index */
    ARRAY(GElf_Phdr) segments;          /* those that are loaded */
    GElf_Phdr eh_frame_hdr;             /* zeroed if there is none */
};

/* NULL with the cause in errno, which is ENOEXEC for anything but little-endian ELF. */
struct elf_file *elf_file_open(int folder_fd, const char *path);
/* Likewise for an excerpt of one (binary_excerpt.h). */
struct elf_file *elf_file_open_excerpt(int folder_fd, const char *path);
/* Takes over `bytes`, which came from malloc, even if it fails. */
struct elf_file *elf_file_adopt(void *bytes, size_t size_bytes);
void elf_file_close(struct elf_file *file);

/* Whether the file has been written over in place, so that it must not be read any more. */
bool elf_file_changed(const struct elf_file *file);

/* The last section of that name that has contents, or NULL. `.zdebug_X` answers to `.debug_X`. */
struct elf_section *elf_file_section(const struct elf_file *file, const char *name);
struct elf_section *elf_file_section_of_type(const struct elf_file *file, uint32_t type);
/* Decompressed if need be. Empty if `section` is NULL or damaged. */
struct cursor elf_file_contents(const struct elf_file *file, struct elf_section *section);
struct cursor elf_file_named_contents(const struct elf_file *file, const char *name);

/* The bytes that are loaded from `address` to the end of its segment. */
struct cursor elf_file_loaded_bytes(const struct elf_file *file, uint64_t address);
bool elf_file_address_of_offset(const struct elf_file *file, uint64_t offset, uint64_t *address);
/* The lowest address that holds code. */
uint64_t elf_file_code_start(const struct elf_file *file);

struct build_id build_id_from_bytes(struct cursor bytes);
/* The text if it is a well-formed build id, else "". */
struct build_id build_id_from_text(const char *text);

/* `section` from `offset` on; failed if that is past its end. */
static inline struct cursor section_from(struct cursor section, uint64_t offset)
{
    cursor_bytes(&section, offset);
    return section;
}

/* NULL unless a terminated string of a sane length begins at `offset`. */
static inline const char *section_string(struct cursor section, uint64_t offset)
{
    section = section_from(section, offset);
    section = cursor_slice(&section, MIN(cursor_left(&section), SECTION_STRING_MAX_BYTES));
    const char *text = cursor_string(&section);
    return section.failed ? NULL : text;
}
