/* Where a binary's bytes come from: its file or, when that is deleted or out of reach, the memory
 * of a process that has it mapped. */
#pragma once

#include <sys/stat.h>

#include "target/loaded_elf.h"
#include "target/target.h"

enum { IMAGE_SOURCE_MAX_PIECES = 16 };

/* A process that has the binary mapped. */
struct image_user {
    int32_t pid;
    int32_t ancestor_pid;
    const struct target_mapping *mapping;
};

struct image_piece {
    uint64_t offset;
    uint64_t address;
    uint64_t length;
};

struct image_source {
    int fd;            /* -1 unless it is a file */
    int32_t memory_id; /* 0 unless it is memory */
    unsigned piece_count;
    struct image_piece pieces[IMAGE_SOURCE_MAX_PIECES];
};

#define IMAGE_SOURCE_CLOSED ((struct image_source){.fd = -1})

/* On failure `source` is left closed. */
bool image_source_open(struct image_source *source, struct image_user user);
void image_source_close(struct image_source *source);

static inline bool image_source_is_open(const struct image_source *source)
{
    return source->fd >= 0 || source->memory_id;
}

/* Returns how many of the bytes could be read. */
size_t image_source_read(const struct image_source *source, uint64_t offset, void *out,
                         size_t length);
struct elf_source image_source_for_parsing(struct image_source *source);
