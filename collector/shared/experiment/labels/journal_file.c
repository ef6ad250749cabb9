#include "experiment/labels/journal_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/file.h"
#include "experiment/labels/journal_record.h"

#define ACTION "change the labels of"

static int create_inside(const struct experiment *experiment, const char *name, int flags)
{
    int fd = openat(experiment->folder_fd, name, flags | O_CREAT | O_EXCL, 0666);
    struct stat folder;
    /* Where root may not give files away, as on NFS, the file is as good as it can be. */
    if (fd >= 0 && geteuid() == 0 && fstat(experiment->folder_fd, &folder) == 0)
        (void)!fchown(fd, folder.st_uid, folder.st_gid);
    return fd;
}

static int refusal(const struct stat *status, int flags)
{
    if (!S_ISREG(status->st_mode))
        return S_ISLNK(status->st_mode) ? ELOOP : EINVAL;
    return (flags & O_ACCMODE) != O_RDONLY && status->st_nlink > 1 ? EMLINK : 0;
}

static int open_existing(const struct experiment *experiment, const char *name, int flags)
{
    struct stat status;
    /* Look first, since merely opening some devices has effects. */
    if (fstatat(experiment->folder_fd, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return -1;
    int code = refusal(&status, flags);
    if (!code) {
        int fd = openat(experiment->folder_fd, name, flags);
        if (fd < 0)
            return -1;
        code = fstat(fd, &status) == 0 ? refusal(&status, flags) : errno;
        if (!code)
            return fd;
        close(fd);
    }
    errno = code;
    return -1;
}

int journal_file_open_inside(const struct experiment *experiment, const char *name, int flags)
{
    int plain = (flags & ~O_CREAT) | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY;
    int fd = open_existing(experiment, name, plain);
    if (fd >= 0 || errno != ENOENT || !(flags & O_CREAT))
        return fd;
    fd = create_inside(experiment, name, plain);
    return fd >= 0 || errno != EEXIST ? fd : open_existing(experiment, name, plain);
}

static const char *cause_and_remedy(int code, bool writing)
{
    switch (code) {
    case EACCES:
    case EPERM:
        return writing ? "it is read-only for you; ask its owner for write permission, "
                         "or label a copy (cp -r, then chmod -R u+w)"
                       : "permission denied; ask its owner for read permission";
    case EROFS:
        return "it is on a read-only file system; copy it elsewhere and label the copy";
    case ELOOP:
        return "its file \"" EXPERIMENT_LABELS "\" is a symbolic link, which is never followed; "
               "put a plain file there, or remove it";
    case EMLINK:
        return "its file \"" EXPERIMENT_LABELS
               "\" is hard-linked to another, which would change too; "
               "replace it with a copy";
    case EINVAL:
        return "its \"" EXPERIMENT_LABELS "\" is not a regular file; remove that";
    case EFBIG:
        return "its file \"" EXPERIMENT_LABELS
               "\" is too large; the limits are 1 GiB and `ulimit -f`";
    case ENOSPC:
    case EDQUOT:
        return "the disk or your quota is full; make room and try again";
    case ENOENT:
        return "it has been removed or replaced; open it again";
    case ETIMEDOUT:
        return "another writer has held the lock for too long; "
               "resume or end any er_label or hotspan that is stopped";
    default:
        return strerror(code);
    }
}

bool journal_file_explain(const struct experiment *experiment, const char *action, int code,
                          struct error *error)
{
    error_set(error, "cannot %s %s: %s", action, experiment->path,
              cause_and_remedy(code, strcmp(action, ACTION) == 0));
    error->system_code = code;
    return false;
}

/* The last line ends in its checksum, so the last bytes speak for all of it. */
static bool take_stamp(struct journal_file *file)
{
    struct stat status;
    if (fstat(file->fd, &status) != 0)
        return false;
    struct {
        int64_t size_bytes, seconds, nanoseconds;
        char last_bytes[24];
    } seen = {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
    int64_t length = MIN(status.st_size, (int64_t)sizeof seen.last_bytes);
    if (pread(file->fd, seen.last_bytes, (size_t)length, status.st_size - length) < 0)
        return false;
    file->size_bytes = status.st_size;
    file->stamp = XXH64(&seen, sizeof seen, status.st_ino);
    file->torn = length && seen.last_bytes[length - 1] != '\n';
    return true;
}

bool journal_file_open(struct journal_file *file, const struct experiment *experiment,
                       struct error *error)
{
    int fd = journal_file_open_inside(experiment, EXPERIMENT_LABELS, O_RDWR | O_APPEND | O_CREAT);
    *file = (struct journal_file){experiment, fd, {experiment->folder_fd, fd}};
    return (fd >= 0 && journal_lock_take(&file->lock) && take_stamp(file)) ||
           journal_file_explain(experiment, ACTION, errno, error);
}

void journal_file_close(struct journal_file *file)
{
    journal_lock_release(&file->lock);
    if (file->fd >= 0)
        close(file->fd);
    file->fd = -1;
}

/* On NFS, closing a descriptor is what sends the bytes and reports a full disk. */
static bool flush(int fd)
{
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    return copy < 0 || close(copy) == 0 || errno == EINTR;
}

bool journal_file_append(struct journal_file *file, const struct buffer *record,
                         struct error *error)
{
    size_t seal_bytes = file->torn ? strlen(JOURNAL_SEAL) : 0;
    if (file->size_bytes + (int64_t)(seal_bytes + record->count) > JOURNAL_MAX_BYTES)
        return journal_file_explain(file->experiment, ACTION, EFBIG, error);
    if (!file_write_all(file->fd, JOURNAL_SEAL, seal_bytes) ||
        !file_write_all(file->fd, record->items, record->count) || !flush(file->fd))
        return journal_file_explain(file->experiment, ACTION, errno, error);
    file->record_offset = lseek(file->fd, 0, SEEK_CUR) - (int64_t)record->count;
    int64_t expected_bytes = file->size_bytes + (int64_t)(seal_bytes + record->count);
    /* If some writer ignored the lock, nothing may claim to be in step with the file. */
    if (!take_stamp(file) || file->size_bytes != expected_bytes)
        file->stamp = 0;
    return true;
}
