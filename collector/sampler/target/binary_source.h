/* Where a binary's bytes come from: its file or, when that is deleted or out of reach, the memory
 * of a process that has it mapped. */
#pragma once

#include <sys/stat.h>

#include "sampler/target/target.h"

enum { BINARY_SOURCE_MAX_PIECES = 16 };

/* A process that has the binary mapped. */
struct binary_user {
    int32_t pid;
    int32_t ancestor_pid;
    const struct target_mapping *mapping;
};

struct binary_piece {
    uint64_t offset;
    uint64_t address;
    uint64_t length;
};

struct binary_source {
    int fd;            /* -1 unless it is a file */
    int32_t memory_id; /* 0 unless it is memory */
    unsigned piece_count;
    struct binary_piece pieces[BINARY_SOURCE_MAX_PIECES];
};

#define BINARY_SOURCE_CLOSED ((struct binary_source){.fd = -1})

/* On failure `source` is left closed. */
bool binary_source_open(struct binary_source *source, struct binary_user user);
void binary_source_close(struct binary_source *source);

static inline bool binary_source_is_open(const struct binary_source *source)
{
    return source->fd >= 0 || source->memory_id;
}

/* Returns how many of the bytes could be read. */
size_t binary_source_read(const struct binary_source *source, uint64_t offset, void *out,
                          size_t length);
