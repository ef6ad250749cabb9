#include "target/image_source.h"

#include <unistd.h>

#include "proc/proc.h"
#include "target/maps_text.h"
#include "target/process_files.h"

static bool open_memory(struct image_source *source, int32_t id,
                        const struct target_mapping *wanted)
{
    char *maps = proc_read(id, "maps"), *rest = maps;
    struct target_mapping mapping;
    bool executable;
    while (source->piece_count < IMAGE_SOURCE_MAX_PIECES &&
           maps_text_next(&rest, &mapping, &executable)) {
        /* The path tells apart the files of different devices: the number may be an overlay's. */
        if (mapping.inode == wanted->inode &&
            strncmp(mapping.path, wanted->path, strlen(wanted->path)) == 0)
            source->pieces[source->piece_count++] =
                (struct image_piece){mapping.file_offset, mapping.start, mapping.length};
    }
    free(maps);
    char first;
    source->memory_id = id;
    return image_source_read(source, 0, &first, 1) == 1;
}

static struct elf_build_id build_id_of(struct image_source *source)
{
    struct loaded_elf elf;
    return loaded_elf_parse(image_source_for_parsing(source), &elf) ? loaded_elf_build_id(&elf)
                                                                    : (struct elf_build_id){""};
}

/* Another inode at the same path may still be the same build: one that was installed again, or that
 * overlayfs has copied up. Unlike memory, it has all the symbols. */
static void prefer_same_build(struct image_source *memory, const struct process_files *files,
                              const char *path)
{
    struct image_source file = {process_files_open(files, path)};
    if (file.fd < 0)
        return;
    struct elf_build_id loaded = build_id_of(memory);
    if (loaded.text[0] && strcmp(loaded.text, build_id_of(&file).text) == 0)
        *memory = file;
    else
        image_source_close(&file);
}

bool image_source_open(struct image_source *source, struct image_user user)
{
    struct process_files files;
    process_files_identify(&files, user.pid, user.ancestor_pid);
    *source = (struct image_source){process_files_open_mapped(&files, user.mapping)};
    if (source->fd < 0 && files.id && open_memory(source, files.id, user.mapping))
        prefer_same_build(source, &files, user.mapping->path);
    else if (source->fd < 0)
        *source = IMAGE_SOURCE_CLOSED;
    process_files_free(&files);
    return image_source_is_open(source);
}

void image_source_close(struct image_source *source)
{
    if (source->fd >= 0)
        close(source->fd);
    *source = IMAGE_SOURCE_CLOSED;
}

size_t image_source_read(const struct image_source *source, uint64_t offset, void *out,
                         size_t length)
{
    if (source->fd >= 0) {
        ssize_t done = pread(source->fd, out, length, (off_t)offset);
        return done > 0 ? (size_t)done : 0;
    }
    for (unsigned i = 0; i < source->piece_count; i++) {
        const struct image_piece *piece = &source->pieces[i];
        uint64_t inside = offset - piece->offset;
        size_t done = inside >= piece->length
                          ? 0
                          : proc_read_memory(source->memory_id, piece->address + inside, out,
                                             MIN(length, piece->length - inside));
        if (done)
            return done;
    }
    return 0;
}

static size_t read_source(void *source, uint64_t offset, void *out, size_t length)
{
    return image_source_read(source, offset, out, length);
}

struct elf_source image_source_for_parsing(struct image_source *source)
{
    return (struct elf_source){read_source, source};
}
