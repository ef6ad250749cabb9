#include "experiment/experiment_files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"

int experiment_files_open(int folder_fd, const char *name)
{
    struct stat status;
    if (fstatat(folder_fd, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return -1;
    errno = EINVAL;
    return S_ISREG(status.st_mode)
               ? openat(folder_fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)
               : -1;
}

/* The copy is no more widely readable than the original. */
static bool copy_into(int folder_fd, const char *name, int fd)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return false;
    int out_fd = openat(folder_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                        status.st_mode & S_IROTH ? 0666 : 0600);
    if (out_fd < 0)
        return errno == EEXIST;
    bool copied = file_copy(fd, status.st_size, out_fd);
    int cause = errno;
    if (close(out_fd) != 0)
        return false;
    errno = cause;
    return copied;
}

bool experiment_files_add(const struct experiment *experiment, const char *name, int fd,
                          struct error *error)
{
    return copy_into(experiment->folder_fd, name, fd) ||
           error_system(error, errno, "cannot write %s/%s", experiment->path, name);
}

bool experiment_files_archive(const struct experiment *experiment,
                              const struct object_record *object, int fd, struct error *error)
{
    mkdirat(experiment->folder_fd, EXPERIMENT_BINARIES, 0777);
    int folder_fd = folder_open(experiment->folder_fd, EXPERIMENT_BINARIES);
    bool copied =
        (folder_fd >= 0 && copy_into(folder_fd, experiment_archive_key(object).text, fd)) ||
        error_system(error, errno, "cannot copy %s into %s", object->path, experiment->path);
    if (folder_fd >= 0)
        close(folder_fd);
    return copied;
}
