#include "experiment/binary_copy.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/folder.h"
#include "experiment/binary_excerpt.h"

enum {
    LARGEST_WHOLE_BYTES = 4 << 20,
    SPARE_DISK_BYTES = 16 << 20, /* a copy must not take the space that the samples need */
};

struct binary_copy {
    struct binary_copy_plan plan; /* with a descriptor of its own; its strings are not kept */
    struct stat original;
    int fd;
    struct binary_excerpt *excerpt; /* while it takes functions */
    int64_t claimed_bytes;
    int failure;
};

static bool claim(struct binary_copy *copy, int64_t bytes)
{
    struct statvfs disk;
    if (fstatvfs(copy->fd, &disk) == 0 && disk.f_blocks &&
        disk.f_bavail < (uint64_t)(bytes + SPARE_DISK_BYTES) / MAX(disk.f_frsize, 1)) {
        errno = ENOSPC;
        return false;
    }
    if (copy->plan.claim && !copy->plan.claim(copy->plan.context, bytes)) {
        errno = EDQUOT;
        return false;
    }
    copy->claimed_bytes += bytes;
    return true;
}

static bool is_unchanged(const struct binary_copy *copy)
{
    struct stat now;
    if (fstat(copy->plan.fd, &now) == 0 && now.st_size == copy->original.st_size &&
        memcmp(&now.st_mtim, &copy->original.st_mtim, sizeof now.st_mtim) == 0)
        return true;
    errno = ETXTBSY;
    return false;
}

static bool write_frame(void *context, const void *bytes, size_t length)
{
    struct binary_copy *copy = context;
    return is_unchanged(copy) && claim(copy, (int64_t)length) &&
           file_write_all(copy->fd, bytes, length);
}

/* A folder on the way, such as a home folder, can hide a file whatever its own mode. */
static mode_t withheld_mode(const struct binary_copy_plan *plan)
{
    mode_t withheld = file_withheld_mode(plan->fd, "");
    char *path = memory_string(plan->path ? plan->path : "");
    for (char *slash; (slash = strrchr(path, '/')) && slash > path;) {
        *slash = '\0';
        withheld |= file_withheld_mode(AT_FDCWD, path);
    }
    free(path);
    return withheld;
}

static bool write_copy(struct binary_copy *copy, int folder_fd, const char *name)
{
    char hidden[64];
    snprintf(hidden, sizeof hidden, ".%d-%" PRIx64, getpid(), (uint64_t)clock_wall_ns());
    copy->fd = openat(folder_fd, hidden, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                      0666 & ~withheld_mode(&copy->plan));
    if (copy->fd < 0)
        return false;
    int64_t size_bytes = copy->original.st_size;
    bool whole = copy->excerpt
                     ? binary_excerpt_add_tables(copy->excerpt, copy->plan.extent == COPY_ALL_CODE)
                     : claim(copy, size_bytes) && file_copy(copy->plan.fd, size_bytes, copy->fd) &&
                           is_unchanged(copy);
    /* NFS reports a failed write when a descriptor is closed. */
    if (whole && close(fcntl(copy->fd, F_DUPFD_CLOEXEC, 0)) == 0 &&
        renameat(folder_fd, hidden, folder_fd, name) == 0)
        return true;
    int cause = errno;
    unlinkat(folder_fd, hidden, 0);
    if (copy->plan.claim)
        copy->plan.claim(copy->plan.context, -copy->claimed_bytes);
    errno = cause;
    return false;
}

static void stop_taking_functions(struct binary_copy *copy)
{
    binary_excerpt_destroy(copy->excerpt);
    copy->excerpt = NULL;
    if (copy->fd >= 0)
        close(copy->fd);
    if (copy->plan.fd >= 0)
        close(copy->plan.fd);
    copy->fd = copy->plan.fd = -1;
}

/* Returns whether it made the file. */
static bool store(struct binary_copy *copy, int folder_fd)
{
    if (copy->plan.extent != COPY_EXACTLY && copy->original.st_size > LARGEST_WHOLE_BYTES)
        copy->excerpt = binary_excerpt_create(copy->plan.fd, copy->original.st_size,
                                              (struct excerpt_sink){write_frame, copy});
    char *name = memory_format("%s%s", copy->plan.name, copy->excerpt ? EXCERPT_SUFFIX : "");
    bool is_new = faccessat(folder_fd, name, F_OK, AT_SYMLINK_NOFOLLOW) != 0;
    if (is_new && !write_copy(copy, folder_fd, name))
        copy->failure = errno;
    free(name);
    return is_new && !copy->failure;
}

struct binary_copy *binary_copy_create(const struct experiment *experiment,
                                       const struct binary_copy_plan *plan)
{
    struct binary_copy *copy = memory_zeroed(1, sizeof *copy);
    *copy = (struct binary_copy){*plan, .fd = -1};
    copy->plan.fd = fcntl(plan->fd, F_DUPFD_CLOEXEC, 0);
    mkdirat(experiment->folder_fd, EXPERIMENT_BINARIES, 0777);
    int folder_fd = folder_open(experiment->folder_fd, EXPERIMENT_BINARIES);
    if (folder_fd < 0 || fstat(copy->plan.fd, &copy->original) != 0)
        copy->failure = errno;
    if (copy->failure || !store(copy, folder_fd) || !copy->excerpt ||
        plan->extent != COPY_SAMPLED_CODE)
        stop_taking_functions(copy);
    if (folder_fd >= 0)
        close(folder_fd);
    if (!copy->failure)
        return copy;
    binary_copy_close(copy);
    return NULL;
}

bool binary_copy_close(struct binary_copy *copy)
{
    binary_copy_flush(copy);
    stop_taking_functions(copy);
    int failure = copy->failure;
    free(copy);
    errno = failure;
    return !failure;
}

bool binary_copy_takes_functions(const struct binary_copy *copy)
{
    return copy->excerpt;
}

static void give_up(struct binary_copy *copy)
{
    copy->failure = errno;
    stop_taking_functions(copy);
}

void binary_copy_add_function(struct binary_copy *copy, uint64_t address)
{
    if (copy->excerpt && !binary_excerpt_add_function(copy->excerpt, address))
        give_up(copy);
}

void binary_copy_flush(struct binary_copy *copy)
{
    if (copy->excerpt && !binary_excerpt_flush(copy->excerpt))
        give_up(copy);
}
