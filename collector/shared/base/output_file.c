#include "base/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

#define OWN_DESCRIPTORS "/proc/thread-self/fd"

enum { MAX_LINKS = 40 };

static bool names_descriptor(const char *path)
{
    return fnmatch("/dev/fd/*", path, 0) == 0 || fnmatch("/proc/*/fd/*", path, 0) == 0;
}

/* Replaces the last part of `path`, which has room for PATH_MAX bytes. */
static bool set_base_name(char *path, const char *name)
{
    size_t kept = *name == '/' ? 0 : (size_t)(file_base_name(path) - path);
    errno = ENAMETOOLONG;
    return (size_t)snprintf(path + kept, PATH_MAX - kept, "%s", name) < PATH_MAX - kept;
}

/* Unlike realpath, this also follows a link to a file that is yet to be made. */
static bool follow_links(char *path)
{
    for (int links = 0; links < MAX_LINKS && !names_descriptor(path); links++) {
        char target[PATH_MAX] = "";
        if (readlink(path, target, sizeof target - 1) < 0)
            break;
        if (!set_base_name(path, target))
            return false;
    }
    return true;
}

/* A file with no name leaves nothing behind if we are killed, but NFS cannot make one, and naming
 * it takes /proc. */
static int create_temporary(struct output_file *file, mode_t mode)
{
    char name[64];
    snprintf(name, sizeof name, ".hotspan-%d-%" PRIx64, getpid(), (uint64_t)clock_wall_ns());
    memcpy(file->temporary, file->path, sizeof file->path);
    if (!set_base_name(file->temporary, "."))
        return -1;
    int fd = access(OWN_DESCRIPTORS, F_OK) == 0
                 ? open(file->temporary, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode)
                 : -1;
    file->unnamed = fd >= 0;
    if (!set_base_name(file->temporary, name)) {
        if (fd >= 0)
            close(fd);
        return -1;
    }
    return fd >= 0 ? fd : open(file->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

bool output_file_open(struct output_file *file, const char *path)
{
    *file = (struct output_file){0};
    struct stat old;
    /* The kernel's own walk comes first, since it refuses a link that another user has planted. */
    bool exists = stat(path, &old) == 0;
    if ((!exists && errno != ENOENT) || !set_base_name(file->path, path) ||
        !follow_links(file->path))
        return false;
    if ((exists && !S_ISREG(old.st_mode)) || names_descriptor(file->path))
        return (file->stream = fopen(path, "we"));
    if (exists && faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0)
        return false;
    int fd = create_temporary(file, exists ? 0600 : 0666);
    if (fd < 0)
        return false;
    if (exists) {
        /* The old group's rights must not pass to another group. */
        bool same_group =
            fchown(fd, old.st_uid, old.st_gid) == 0 || fchown(fd, (uid_t)-1, old.st_gid) == 0;
        fchmod(fd, old.st_mode & (same_group ? 0777 : 0707));
    }
    if ((file->stream = fdopen(fd, "w")))
        return true;
    close(fd);
    output_file_discard(file);
    return false;
}

void output_file_discard(struct output_file *file)
{
    int cause = errno;
    if (file->stream)
        fclose(file->stream);
    file->stream = NULL;
    if (*file->temporary && !file->unnamed)
        unlink(file->temporary);
    errno = cause;
}

static bool give_name(struct output_file *file)
{
    char self[48];
    snprintf(self, sizeof self, OWN_DESCRIPTORS "/%d", fileno(file->stream));
    file->unnamed = linkat(AT_FDCWD, self, AT_FDCWD, file->temporary, AT_SYMLINK_FOLLOW) != 0;
    return !file->unnamed;
}

bool output_file_commit(struct output_file *file)
{
    bool whole =
        fflush(file->stream) == 0 && !ferror(file->stream) && (!file->unnamed || give_name(file));
    if (whole) {
        whole = fclose(file->stream) == 0;
        file->stream = NULL;
    }
    if (whole && (!*file->temporary || rename(file->temporary, file->path) == 0))
        return true;
    output_file_discard(file);
    return false;
}
