#include "symbols/elf_file.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "experiment/binary_excerpt.h"
#include "symbols/decompress.h"

enum {
    /* Up to this size a file is copied, so that a program of thousands of .dwo files leaves few
     * mappings to watch. */
    COPY_LIMIT_BYTES = 256 << 10,
    COMPRESSION_ZSTD = 2, /* ELFCOMPRESS_ZSTD, which older headers lack */
};

struct build_id build_id_from_bytes(struct cursor bytes)
{
    struct build_id id = {0};
    if (cursor_left(&bytes) <= BUILD_ID_MAX_BYTES)
        for (char *next = id.text; cursor_left(&bytes); next += 2)
            snprintf(next, 3, "%02x", cursor_u8(&bytes));
    return id;
}

struct build_id build_id_from_text(const char *text)
{
    struct build_id id = {0};
    size_t length = strspn(text, "0123456789abcdef");
    if (!text[length] && length % 2 == 0 && length < sizeof id.text)
        memcpy(id.text, text, length);
    return id;
}

static struct cursor file_range(const struct elf_file *file, uint64_t offset, uint64_t length)
{
    struct cursor rest = section_from(cursor_over(file->bytes, file->size_bytes), offset);
    return cursor_slice(&rest, length);
}

static void find_build_id(struct elf_file *file, struct cursor notes, uint64_t alignment)
{
    const uint8_t *start = notes.next;
    uint64_t mask = alignment == 8 ? 7 : 3;
    while (cursor_left(&notes) && !file->build_id.text[0]) {
        uint32_t name_bytes = cursor_u32(&notes), value_bytes = cursor_u32(&notes);
        uint32_t type = cursor_u32(&notes);
        const uint8_t *name = cursor_bytes(&notes, name_bytes);
        cursor_bytes(&notes, (uint64_t)(start - notes.next) & mask);
        struct cursor value = cursor_slice(&notes, value_bytes);
        if (!notes.failed && type == NT_GNU_BUILD_ID && name_bytes == 4 &&
            memcmp(name, "GNU", 4) == 0)
            file->build_id = build_id_from_bytes(value);
        cursor_bytes(&notes, (uint64_t)(start - notes.next) & mask);
    }
}

static void read_sections(struct elf_file *file)
{
    size_t count, names_index;
    if (elf_getshdrnum(file->elf, &count) != 0 || elf_getshdrstrndx(file->elf, &names_index) != 0 ||
        count > file->size_bytes / sizeof(Elf32_Shdr) || names_index >= count)
        return;
    array_resize(&file->sections, count);
    for (size_t i = 0; i < count; i++) {
        struct elf_section *section = &file->sections.items[i];
        section->handle = elf_getscn(file->elf, i);
        if (!section->handle || !gelf_getshdr(section->handle, &section->header))
            section->header = (GElf_Shdr){0};
        /* Whoever looks for code may then add a section's address and size. */
        if (section->header.sh_size > UINT64_MAX - section->header.sh_addr)
            section->header.sh_flags &= ~(uint64_t)SHF_EXECINSTR;
    }
    const GElf_Shdr *names = &file->sections.items[names_index].header;
    array_each (section, &file->sections) {
        const GElf_Shdr *header = &section->header;
        const char *name =
            section_string(file_range(file, names->sh_offset, names->sh_size), header->sh_name);
        section->name = name ? name : "";
        if (header->sh_type == SHT_NOTE)
            find_build_id(file, file_range(file, header->sh_offset, header->sh_size),
                          header->sh_addralign);
    }
}

static void read_segments(struct elf_file *file)
{
    size_t count;
    if (elf_getphdrnum(file->elf, &count) != 0)
        return;
    GElf_Phdr header;
    for (size_t i = 0; i < MIN(count, PN_XNUM) && gelf_getphdr(file->elf, (int)i, &header); i++) {
        if (header.p_type == PT_LOAD)
            array_push(&file->segments, header);
        if (header.p_type == PT_GNU_EH_FRAME)
            file->eh_frame_hdr = header;
        if (header.p_type == PT_NOTE)
            find_build_id(file, file_range(file, header.p_offset, header.p_filesz), header.p_align);
    }
}

static void start_libelf(void)
{
    elf_version(EV_CURRENT);
}

static struct elf_file *parse_or_close(struct elf_file *file)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_libelf);
    if (file->size_bytes >= sizeof(Elf64_Ehdr) && memcmp(file->bytes, ELFMAG, SELFMAG) == 0 &&
        file->bytes[EI_DATA] == ELFDATA2LSB)
        file->elf = elf_memory((char *)file->bytes, file->size_bytes);
    if (!file->elf || !gelf_getehdr(file->elf, &file->header)) {
        elf_file_close(file);
        errno = ENOEXEC;
        return NULL;
    }
    read_sections(file);
    read_segments(file);
    return file;
}

static bool load_bytes(struct elf_file *file, int fd)
{
    if (fstat(fd, &file->status) != 0)
        return false;
    if (file->status.st_size < (off_t)sizeof(Elf64_Ehdr)) {
        errno = ENOEXEC;
        return false;
    }
    if (file->status.st_size <= COPY_LIMIT_BYTES) {
        struct buffer contents = {0};
        bool read = file_read_all(fd, COPY_LIMIT_BYTES, &contents);
        file->bytes = (uint8_t *)contents.items;
        file->size_bytes = contents.count;
        return read;
    }
    void *bytes = mmap(NULL, (size_t)file->status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (bytes == MAP_FAILED)
        return false;
    file->bytes = bytes;
    file->size_bytes = (size_t)file->status.st_size;
    file->mapped = true;
    return true;
}

static void release_bytes(struct elf_file *file)
{
    if (file->mapped)
        munmap(file->bytes, file->size_bytes);
    else
        free(file->bytes);
}

static bool load_excerpt(struct elf_file *file, int fd)
{
    size_t size_bytes;
    void *bytes =
        load_bytes(file, fd)
            ? binary_excerpt_unpack(cursor_over(file->bytes, file->size_bytes), &size_bytes)
            : NULL;
    if (!bytes)
        return false;
    release_bytes(file);
    file->bytes = bytes;
    file->size_bytes = size_bytes;
    file->mapped = true;
    return true;
}

static struct elf_file *open_with(bool (*load)(struct elf_file *file, int fd), int folder_fd,
                                  const char *path)
{
    int fd = file_open_regular(folder_fd, path);
    if (fd < 0)
        return NULL;
    struct elf_file *file = memory_zeroed(1, sizeof *file);
    file->path = memory_string(path);
    file->folder_fd = folder_fd;
    bool loaded = load(file, fd);
    int cause = errno;
    close(fd);
    if (loaded)
        return parse_or_close(file);
    elf_file_close(file);
    errno = cause;
    return NULL;
}

struct elf_file *elf_file_open(int folder_fd, const char *path)
{
    return open_with(load_bytes, folder_fd, path);
}

struct elf_file *elf_file_open_excerpt(int folder_fd, const char *path)
{
    return open_with(load_excerpt, folder_fd, path);
}

struct elf_file *elf_file_adopt(void *bytes, size_t size_bytes)
{
    struct elf_file *file = memory_zeroed(1, sizeof *file);
    file->path = memory_string("");
    file->bytes = bytes;
    file->size_bytes = size_bytes;
    return parse_or_close(file);
}

void elf_file_close(struct elf_file *file)
{
    if (!file)
        return;
    array_each (section, &file->sections)
        free(section->unpacked);
    array_free(&file->sections);
    array_free(&file->segments);
    elf_end(file->elf);
    release_bytes(file);
    free(file->path);
    free(file);
}

bool elf_file_changed(const struct elf_file *file)
{
    /* A file that was deleted or replaced by another lives on in our mapping. */
    const struct stat *then = &file->status;
    struct stat now;
    return file->mapped && fstatat(file->folder_fd, file->path, &now, 0) == 0 &&
           file_is_same(&now, then) &&
           (now.st_size != then->st_size || now.st_mtim.tv_sec != then->st_mtim.tv_sec ||
            now.st_mtim.tv_nsec != then->st_mtim.tv_nsec);
}

static bool has_legacy_compression(const struct elf_section *section)
{
    return strncmp(section->name, ".zdebug_", strlen(".zdebug_")) == 0;
}

static bool has_contents(const struct elf_section *section)
{
    return section->header.sh_type != SHT_NOBITS && section->header.sh_size;
}

struct elf_section *elf_file_section(const struct elf_file *file, const char *name)
{
    /* Type units come first, in sections of the same name as the compilation unit's. */
    for (size_t i = file->sections.count; i-- > 0;) {
        struct elf_section *section = &file->sections.items[i];
        bool named = has_legacy_compression(section) ? strcmp(section->name + 2, name + 1) == 0
                                                     : strcmp(section->name, name) == 0;
        if (named && has_contents(section))
            return section;
    }
    return NULL;
}

struct elf_section *elf_file_section_of_type(const struct elf_file *file, uint32_t type)
{
    array_each (section, &file->sections)
        if (section->header.sh_type == type && has_contents(section))
            return section;
    return NULL;
}

static void unpack(const struct elf_file *file, struct elf_section *section, struct cursor packed)
{
    uint32_t method = ELFCOMPRESS_ZLIB;
    uint64_t size_bytes;
    if (has_legacy_compression(section)) {
        cursor_bytes(&packed, strlen("ZLIB"));
        size_bytes = __builtin_bswap64(cursor_u64(&packed));
    } else {
        size_t word_bytes = file->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
        method = (uint32_t)cursor_unsigned(&packed, word_bytes);
        size_bytes = cursor_unsigned(&packed, word_bytes);
        cursor_bytes(&packed, word_bytes);
    }
    if (method == ELFCOMPRESS_ZLIB)
        section->unpacked = decompress_zlib(packed, size_bytes);
    else if (method == COMPRESSION_ZSTD)
        section->unpacked = decompress_zstd(packed, size_bytes);
    section->unpacked_bytes = size_bytes;
    section->unpacking_tried = true;
}

struct cursor elf_file_contents(const struct elf_file *file, struct elf_section *section)
{
    if (!section || !has_contents(section))
        return cursor_over(NULL, 0);
    struct cursor stored = file_range(file, section->header.sh_offset, section->header.sh_size);
    if (!(section->header.sh_flags & SHF_COMPRESSED) && !has_legacy_compression(section))
        return stored;
    if (!section->unpacking_tried)
        unpack(file, section, stored);
    return cursor_over(section->unpacked, section->unpacked_bytes);
}

struct cursor elf_file_named_contents(const struct elf_file *file, const char *name)
{
    return elf_file_contents(file, elf_file_section(file, name));
}

struct cursor elf_file_loaded_bytes(const struct elf_file *file, uint64_t address)
{
    array_each (segment, &file->segments)
        if (address - segment->p_vaddr < segment->p_filesz)
            return section_from(file_range(file, segment->p_offset, segment->p_filesz),
                                address - segment->p_vaddr);
    return cursor_over(NULL, 0);
}

bool elf_file_address_of_offset(const struct elf_file *file, uint64_t offset, uint64_t *address)
{
    array_each (segment, &file->segments) {
        if (offset - segment->p_offset < segment->p_filesz) {
            *address = offset - segment->p_offset + segment->p_vaddr;
            return true;
        }
    }
    return false;
}

uint64_t elf_file_code_start(const struct elf_file *file)
{
    uint64_t start = UINT64_MAX;
    array_each (section, &file->sections)
        if (section->header.sh_flags & SHF_EXECINSTR)
            start = MIN(start, section->header.sh_addr);
    return start == UINT64_MAX ? 1 : start;
}
