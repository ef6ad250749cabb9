#include "experiment/binary_excerpt.h"

#include <elf.h>
#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

#include "base/buffer.h"
#include "base/search.h"

enum {
    PIECE_BYTES = 1 << 20,
    MAX_FRAME_BYTES = 4 << 20,
    GRAIN_BYTES = 64,               /* code is kept in multiples of this */
    FUNCTION_REACH_BYTES = 1 << 20, /* from a sample, where no unwind entry bounds its function */
    MAX_TABLE_BYTES = 64 << 20,
    /* A small excerpt must not fill the memory. A piece costs at least the page that it lies in. */
    ALWAYS_ALLOWED_BYTES = 64 << 20,
    MAX_RATIO = 200,
    PAGE_BYTES = 4096,
};

#define MAX_FILE_BYTES (INT64_C(32) << 30)

/* An entry of the table in .eh_frame_hdr, relative to that section. */
struct unwind_index_entry {
    int32_t function, description;
};

struct binary_excerpt {
    int fd;
    uint64_t size_bytes;
    struct excerpt_sink sink;
    Elf64_Ehdr header;
    Elf64_Shdr *sections;
    Elf64_Phdr *segments;
    char *names;
    uint64_t names_bytes;

    uint64_t index_address;
    struct unwind_index_entry *index;
    uint32_t index_count;

    uint8_t *kept; /* a bit for each grain of the file; NULL if all code is kept */
    struct buffer pieces;
};

static bool read_exactly(const struct binary_excerpt *excerpt, uint64_t offset, void *out,
                         size_t length)
{
    errno = EIO;
    return pread(excerpt->fd, out, length, (off_t)offset) == (ssize_t)length;
}

/* Terminated, or NULL. */
static void *read_table(const struct binary_excerpt *excerpt, uint64_t offset, uint64_t length)
{
    void *table = length <= MAX_TABLE_BYTES ? memory_zeroed(length + 1, 1) : NULL;
    if (table && read_exactly(excerpt, offset, table, length))
        return table;
    free(table);
    return NULL;
}

static bool read_headers(struct binary_excerpt *excerpt)
{
    const Elf64_Ehdr *header = &excerpt->header;
    if (!read_exactly(excerpt, 0, &excerpt->header, sizeof *header) ||
        memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_CLASS] != ELFCLASS64 ||
        header->e_ident[EI_DATA] != ELFDATA2LSB || header->e_shstrndx >= header->e_shnum)
        return false;
    excerpt->segments = read_table(excerpt, header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr));
    excerpt->sections = read_table(excerpt, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr));
    if (!excerpt->segments || !excerpt->sections)
        return false;
    const Elf64_Shdr *names = &excerpt->sections[header->e_shstrndx];
    excerpt->names_bytes = names->sh_size;
    return (excerpt->names = read_table(excerpt, names->sh_offset, names->sh_size));
}

/* Linkers all write the table with these encodings. */
static void read_unwind_index(struct binary_excerpt *excerpt, const Elf64_Phdr *segment)
{
    struct {
        char encodings[4];
        uint32_t frames, count;
    } head;
    if (excerpt->index || !read_exactly(excerpt, segment->p_offset, &head, sizeof head) ||
        memcmp(head.encodings, "\x01\x1b\x03\x3b", sizeof head.encodings) != 0)
        return;
    excerpt->index =
        read_table(excerpt, segment->p_offset + sizeof head, head.count * sizeof *excerpt->index);
    excerpt->index_count = excerpt->index ? head.count : 0;
    excerpt->index_address = segment->p_vaddr;
}

struct binary_excerpt *binary_excerpt_create(int fd, int64_t size_bytes, struct excerpt_sink sink)
{
    struct binary_excerpt *excerpt = memory_zeroed(1, sizeof *excerpt);
    *excerpt = (struct binary_excerpt){fd, (uint64_t)size_bytes, sink};
    if (size_bytes > MAX_FILE_BYTES || !read_headers(excerpt)) {
        binary_excerpt_destroy(excerpt);
        return NULL;
    }
    for (size_t i = 0; i < excerpt->header.e_phnum; i++)
        if (excerpt->segments[i].p_type == PT_GNU_EH_FRAME)
            read_unwind_index(excerpt, &excerpt->segments[i]);
    return excerpt;
}

void binary_excerpt_destroy(struct binary_excerpt *excerpt)
{
    if (!excerpt)
        return;
    free(excerpt->sections);
    free(excerpt->segments);
    free(excerpt->names);
    free(excerpt->index);
    free(excerpt->kept);
    buffer_free(&excerpt->pieces);
    free(excerpt);
}

bool binary_excerpt_flush(struct binary_excerpt *excerpt)
{
    struct buffer *pieces = &excerpt->pieces;
    if (!pieces->count)
        return true;
    size_t room = ZSTD_compressBound(pieces->count);
    void *frame = memory_resize(NULL, room, 1);
    size_t length = ZSTD_compress(frame, room, pieces->items, pieces->count, 1);
    errno = ENOMEM;
    bool written =
        !ZSTD_isError(length) && excerpt->sink.write(excerpt->sink.context, frame, length);
    free(frame);
    buffer_free(pieces);
    return written;
}

/* Returns where the piece's bytes go. */
static void *begin_piece(struct binary_excerpt *excerpt, uint64_t offset, size_t length)
{
    struct buffer *pieces = &excerpt->pieces;
    buffer_add_varint(pieces, offset);
    buffer_add_varint(pieces, length);
    array_resize(pieces, pieces->count + length);
    return pieces->items + pieces->count - length;
}

static bool add_range(struct binary_excerpt *excerpt, uint64_t offset, uint64_t length)
{
    length = offset < excerpt->size_bytes ? MIN(length, excerpt->size_bytes - offset) : 0;
    for (size_t part; length; offset += part, length -= part) {
        part = MIN(length, PIECE_BYTES);
        if (!read_exactly(excerpt, offset, begin_piece(excerpt, offset, part), part) ||
            (excerpt->pieces.count >= PIECE_BYTES && !binary_excerpt_flush(excerpt)))
            return false;
    }
    return true;
}

static bool is_named(const struct binary_excerpt *excerpt, const Elf64_Shdr *section,
                     const char *const *patterns)
{
    for (; *patterns && section->sh_name < excerpt->names_bytes; patterns++)
        if (fnmatch(*patterns, excerpt->names + section->sh_name, 0) == 0)
            return true;
    return false;
}

/* Variables, macros, indexes by name, and what compilers keep for themselves. */
static const char *const unused_sections[] = {".*debug_loc",
                                              ".*debug_loclists",
                                              ".*debug_macro",
                                              ".*debug_macinfo",
                                              ".*debug_names",
                                              ".*debug_pub*",
                                              ".*debug_gnu_pub*",
                                              ".gdb_index",
                                              ".rustc",
                                              ".llvmbc",
                                              NULL};
/* Of all that is loaded as code or data, these are tables. */
static const char *const loaded_tables[] = {".eh_frame*", ".plt*", ".iplt*",
                                            ".got*",      ".init", NULL};
static const char *const go_sections[] = {"*.go.buildi*", "*.gopclntab", NULL};

bool binary_excerpt_add_tables(struct binary_excerpt *excerpt, bool with_all_code)
{
    const Elf64_Ehdr *header = &excerpt->header;
    bool is_go = false; /* whose table of functions can lie in any section of data */
    for (size_t i = 0; i < header->e_shnum; i++)
        is_go |= is_named(excerpt, &excerpt->sections[i], go_sections);
    if (!with_all_code)
        excerpt->kept = memory_zeroed(excerpt->size_bytes / GRAIN_BYTES / 8 + 1, 1);

    begin_piece(excerpt, excerpt->size_bytes, 0);
    bool added = add_range(excerpt, 0, sizeof *header) &&
                 add_range(excerpt, header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr));
    for (size_t i = 0; added && i < header->e_shnum; i++) {
        Elf64_Shdr section = excerpt->sections[i];
        if (is_named(excerpt, &section, unused_sections))
            section.sh_size = section.sh_flags = 0;
        bool is_table = section.sh_type != SHT_PROGBITS || !(section.sh_flags & SHF_ALLOC) ||
                        is_named(excerpt, &section, loaded_tables);
        bool wanted = is_table || (section.sh_flags & SHF_EXECINSTR ? with_all_code : is_go);
        memcpy(begin_piece(excerpt, header->e_shoff + i * sizeof section, sizeof section), &section,
               sizeof section);
        added = add_range(excerpt, section.sh_offset,
                          wanted && section.sh_type != SHT_NOBITS ? section.sh_size : 0) &&
                (excerpt->pieces.count < PIECE_BYTES || binary_excerpt_flush(excerpt));
    }
    return added && binary_excerpt_flush(excerpt);
}

/* Whether the grain was not kept before. */
static bool keep_grain(struct binary_excerpt *excerpt, uint64_t grain)
{
    bool is_new = !(excerpt->kept[grain / 8] & 1 << grain % 8);
    excerpt->kept[grain / 8] |= (uint8_t)(1 << grain % 8);
    return is_new;
}

static bool add_new_code(struct binary_excerpt *excerpt, uint64_t start, uint64_t end)
{
    uint64_t limit = howmany(MIN(end, excerpt->size_bytes), GRAIN_BYTES);
    for (uint64_t grain = start / GRAIN_BYTES; grain < limit; grain++) {
        uint64_t first = grain;
        while (grain < limit && keep_grain(excerpt, grain))
            grain++;
        if (!add_range(excerpt, first * GRAIN_BYTES, (grain - first) * GRAIN_BYTES))
            return false;
    }
    return true;
}

static uint64_t function_start(const struct binary_excerpt *excerpt, size_t entry)
{
    return excerpt->index_address + (uint64_t)(int64_t)excerpt->index[entry].function;
}

/* A function is taken to reach from one unwind entry to the next, within its section. */
bool binary_excerpt_add_function(struct binary_excerpt *excerpt, uint64_t address)
{
    for (size_t i = 0; excerpt->kept && i < excerpt->header.e_shnum; i++) {
        const Elf64_Shdr *section = &excerpt->sections[i];
        uint64_t within = address - section->sh_addr;
        if (!(section->sh_flags & SHF_EXECINSTR) || within >= section->sh_size)
            continue;
        size_t next = search_first(at, excerpt->index_count, function_start(excerpt, at) > address);
        uint64_t before = MIN(within, FUNCTION_REACH_BYTES);
        uint64_t after = MIN(section->sh_size - within, FUNCTION_REACH_BYTES);
        if (next)
            before = MIN(before, address - function_start(excerpt, next - 1));
        if (next < excerpt->index_count)
            after = MIN(after, function_start(excerpt, next) - address);
        uint64_t offset = section->sh_offset + within;
        return add_new_code(excerpt, offset - before, offset + after);
    }
    return true;
}

struct unpacked_file {
    char *bytes;
    size_t size_bytes;
    uint64_t allowed_bytes;
    uint64_t last_page;
};

static bool place_pieces(struct unpacked_file *file, struct cursor pieces)
{
    while (cursor_left(&pieces)) {
        uint64_t offset = cursor_varint(&pieces), length = cursor_varint(&pieces);
        const void *bytes = cursor_bytes(&pieces, length);
        if (!file->bytes && offset <= MAX_FILE_BYTES) {
            void *mapping = mmap(NULL, offset, PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
            if (mapping == MAP_FAILED)
                return false;
            madvise(mapping, offset, MADV_NOHUGEPAGE);
            file->bytes = mapping;
            file->size_bytes = offset;
        }
        uint64_t cost = length + (offset / PAGE_BYTES == file->last_page ? 0 : PAGE_BYTES);
        if (pieces.failed || !file->bytes || offset > file->size_bytes ||
            length > file->size_bytes - offset || cost > file->allowed_bytes)
            return false;
        file->allowed_bytes -= cost;
        file->last_page = offset / PAGE_BYTES;
        memcpy(file->bytes + offset, bytes, length);
    }
    return true;
}

void *binary_excerpt_unpack(struct cursor packed, size_t *size_bytes)
{
    struct unpacked_file file = {.allowed_bytes =
                                     ALWAYS_ALLOWED_BYTES + cursor_left(&packed) * MAX_RATIO};
    void *pieces = memory_resize(NULL, MAX_FRAME_BYTES, 1);
    bool sound = true;
    while (sound && cursor_left(&packed)) {
        size_t stored = ZSTD_findFrameCompressedSize(packed.next, cursor_left(&packed));
        if (ZSTD_isError(stored))
            break;
        size_t length =
            ZSTD_decompress(pieces, MAX_FRAME_BYTES, cursor_bytes(&packed, stored), stored);
        sound = !ZSTD_isError(length) && length <= file.allowed_bytes &&
                place_pieces(&file, cursor_over(pieces, length));
        file.allowed_bytes -= MIN(length, file.allowed_bytes);
    }
    free(pieces);
    if (!sound && file.bytes)
        munmap(file.bytes, file.size_bytes);
    *size_bytes = file.size_bytes;
    errno = ENOEXEC;
    return sound ? file.bytes : NULL;
}
