/* The little of an ELF file that unwinding needs. Bytes come through a callback. */
#pragma once

#include "elf/module.h"
#include "unwind/architecture.h"

enum { ELF_MAX_SEGMENTS = 16, ELF_MAX_BUILD_ID_BYTES = 64 };

struct elf_source {
    /* Returns how many of the bytes could be read. */
    size_t (*read)(void *context, uint64_t offset, void *out, size_t length);
    void *context;
};

struct elf_segment {
    uint64_t offset;
    uint64_t address;
    uint64_t size; /* in the file */
    bool executable, writable;
};

struct loaded_elf {
    struct module_layout layout;
    unsigned segment_count;
    struct elf_segment segments[ELF_MAX_SEGMENTS];
    unsigned build_id_bytes;
    uint8_t build_id[ELF_MAX_BUILD_ID_BYTES];
    uint64_t build_id_offset;
    uint64_t build_id_address;
    uint64_t dynamic_address;            /* of the dynamic section, or 0 */
    struct module_range dynamic_symbols; /* these two by file offset */
    struct module_range dynamic_names;
};

/* False unless it is a loadable ELF file of this machine's. Section headers are optional. */
bool loaded_elf_parse(struct elf_source source, struct loaded_elf *file);

struct elf_build_id {
    char text[2 * ELF_MAX_BUILD_ID_BYTES + 1]; /* lower-case hex, or "" */
};

struct elf_build_id loaded_elf_build_id(const struct loaded_elf *file);

/* The file offset of a module address, and how many bytes follow it there; false if none do. */
bool loaded_elf_locate(const struct loaded_elf *file, uint64_t address, uint64_t *offset,
                       uint64_t *left);
/* The file's own address for the start of an executable mapping of it. */
bool loaded_elf_mapped_address(const struct loaded_elf *file, uint64_t offset, uint64_t length,
                               uint64_t *address);

struct elf_function {
    struct module_range code;
    char name[128];
};

/* Dynamic symbol number `index`; false past the last. The size is 0 unless it is a global function.
 */
bool loaded_elf_function(const struct loaded_elf *file, struct elf_source source, uint64_t index,
                         struct elf_function *function);
