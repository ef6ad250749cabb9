/* Whole-file reads and writes that retry short transfers. Failures leave the cause in errno. */
#pragma once

#include <sys/stat.h>

#include "base/buffer.h"

/* Adds the rest of `fd` to `out`; more than `limit_bytes` is EFBIG. */
bool file_read_all(int fd, size_t limit_bytes, struct buffer *out);
/* Opens a regular file for reading. Never blocks on a FIFO or device: those are EINVAL. */
int file_open_regular(int folder_fd, const char *path);
/* The two above together. `folder_fd` may be AT_FDCWD. */
bool file_read(int folder_fd, const char *path, size_t limit_bytes, struct buffer *out);
bool file_write_all(int fd, const void *bytes, size_t length);
/* Writes the first `bytes` of `from_fd`, or all if there are fewer, to `to_fd`. */
bool file_copy(int from_fd, int64_t bytes, int to_fd);
/* The permissions that a copy of this file or folder must not give, as bits of a umask: those of
 * the group and of others, wherever they cannot read the original. */
mode_t file_withheld_mode(int folder_fd, const char *path);
/* What follows the last slash. */
const char *file_base_name(const char *path);

static inline bool file_is_same(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}
