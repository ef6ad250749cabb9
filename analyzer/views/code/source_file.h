/* The source files that one listing quotes. Their paths come from debug information, and are
 * trusted no more than it is. */
#pragma once

#include "base/buffer.h"
#include "views/view.h"

enum { SOURCE_MAX_BYTES = 64 << 20, SOURCE_MAX_LINE_BYTES = 4096 };

struct source_file {
    char *recorded_path;
    char *path; /* where it was found, or NULL */
    struct buffer text;
    ARRAY(uint32_t) line_starts;
};

/* Zeroed but for the first three members, it is ready. */
struct source_files {
    struct table *table; /* is told of files that are missing or newer than the binary */
    const struct path_maps *path_maps; /* or NULL */
    int64_t built_ns;                  /* 0 if unknown */
    ARRAY(struct source_file *) files;
    size_t loaded_bytes;
    unsigned note_count;
};

/* Never NULL: a file that cannot be read has no lines. */
const struct source_file *source_files_get(struct source_files *files, const char *recorded_path);
void source_files_free(struct source_files *files);

/* Counted from 1, without its ending. NULL if the file has no such line. */
const char *source_file_line(const struct source_file *file, uint32_t line);
