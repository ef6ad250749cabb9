#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

bool file_read_all(int fd, size_t limit_bytes, struct buffer *out)
{
    for (size_t start = out->count; out->count - start <= limit_bytes;) {
        array_reserve(out, out->count + 4096);
        ssize_t got = read(fd, out->items + out->count, out->capacity - out->count);
        if (got == 0)
            return true;
        if (got > 0)
            out->count += (size_t)got;
        else if (errno != EINTR)
            return false;
    }
    errno = EFBIG;
    return false;
}

int file_open_regular(int folder_fd, const char *path)
{
    struct stat status;
    /* Look first, since merely opening some devices has effects. */
    if (fstatat(folder_fd, path, &status, 0) != 0)
        return -1;
    if (S_ISREG(status.st_mode)) {
        int fd = openat(folder_fd, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
        if (fd < 0 || (fstat(fd, &status) == 0 && S_ISREG(status.st_mode)))
            return fd;
        close(fd);
    }
    errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
    return -1;
}

bool file_read(int folder_fd, const char *path, size_t limit_bytes, struct buffer *out)
{
    int fd = file_open_regular(folder_fd, path);
    if (fd < 0)
        return false;
    bool done = file_read_all(fd, limit_bytes, out);
    int code = errno;
    close(fd);
    errno = code;
    return done;
}

bool file_write_all(int fd, const void *bytes, size_t length)
{
    for (size_t written = 0; written < length;) {
        ssize_t put = write(fd, (const char *)bytes + written, length - written);
        if (put >= 0)
            written += (size_t)put;
        else if (errno != EINTR)
            return false;
    }
    return true;
}

bool file_copy(int from_fd, int64_t bytes, int to_fd)
{
    ssize_t copied = 1;
    for (off_t offset = 0; offset < bytes && copied > 0;) {
        /* The first can share blocks, but only within one file system. */
        copied = copy_file_range(from_fd, &offset, to_fd, NULL, (size_t)(bytes - offset), 0);
        if (copied <= 0)
            copied = sendfile(to_fd, from_fd, &offset, (size_t)(bytes - offset));
    }
    return copied >= 0;
}

mode_t file_withheld_mode(int folder_fd, const char *path)
{
    struct stat status;
    if (fstatat(folder_fd, path, &status, AT_EMPTY_PATH) != 0 ||
        !(S_ISDIR(status.st_mode) || S_ISREG(status.st_mode)))
        return 0;
    mode_t needed = S_ISDIR(status.st_mode) ? S_IXOTH : S_IROTH;
    bool others = status.st_mode & needed;
    /* The copy gets our own group, whose members are others to a file of a different one. */
    bool group = status.st_gid == getegid() ? status.st_mode & needed << 3 : others;
    return (group ? 0 : S_IRWXG) | (others ? 0 : S_IRWXO);
}

const char *file_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
