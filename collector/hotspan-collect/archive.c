#include "hotspan-collect/archive.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/string_pool.h"

/* A copy must not take the disk space that the samples need. */
#define SPARE_DISK_BYTES (INT64_C(16) << 20)

struct copy_job {
    struct archive_key key;
    char *path;
    int fd;
    struct stat status;
};

struct archive {
    const struct experiment *experiment;
    const struct owner *owner;
    enum archive_choice choice;
    int64_t limit_bytes;
    int64_t bytes;
    struct string_pool keys;
    pthread_t thread;
    bool has_thread; /* one that is yet to be joined */

    pthread_mutex_t lock; /* over what follows */
    ARRAY(struct copy_job) jobs;
    bool working;
    struct error failure;
};

struct archive *archive_create(const struct experiment *experiment, const struct owner *owner,
                               enum archive_choice choice, int64_t limit_bytes)
{
    struct archive *archive = memory_zeroed(1, sizeof *archive);
    archive->experiment = experiment;
    archive->owner = owner;
    archive->choice = choice;
    archive->limit_bytes = limit_bytes;
    pthread_mutex_init(&archive->lock, NULL);
    return archive;
}

static void join(struct archive *archive)
{
    if (archive->has_thread)
        pthread_join(archive->thread, NULL);
    archive->has_thread = false;
}

void archive_destroy(struct archive *archive)
{
    if (!archive)
        return;
    join(archive);
    pthread_mutex_destroy(&archive->lock);
    array_free(&archive->jobs);
    string_pool_free(&archive->keys);
    free(archive);
}

static void fail(struct archive *archive, const char *path, const char *reason)
{
    pthread_mutex_lock(&archive->lock);
    if (!archive->failure.kind)
        error_set(&archive->failure,
                  "%s is not archived (%s), so its names last only while it "
                  "stays in place",
                  path, reason);
    pthread_mutex_unlock(&archive->lock);
}

static bool has_room(int folder_fd, int64_t bytes)
{
    struct statvfs disk;
    if (fstatvfs(folder_fd, &disk) != 0 || !disk.f_blocks ||
        disk.f_bavail >= (uint64_t)(bytes + SPARE_DISK_BYTES) / MAX(disk.f_frsize, 1))
        return true;
    errno = ENOSPC;
    return false;
}

static bool copy_bytes(const struct copy_job *job, int out_fd)
{
    if (!file_copy(job->fd, job->status.st_size, out_fd))
        return false;
    struct stat now;
    if (fstat(job->fd, &now) == 0 && now.st_size == job->status.st_size &&
        memcmp(&now.st_mtim, &job->status.st_mtim, sizeof now.st_mtim) == 0)
        return true;
    errno = ETXTBSY;
    return false;
}

/* The copy appears whole or not at all, and is no more widely readable than the original. */
static bool copy_into(int folder_fd, const struct copy_job *job)
{
    if (faccessat(folder_fd, job->key.text, F_OK, AT_SYMLINK_NOFOLLOW) == 0)
        return true; /* another rank was first */
    char *name = memory_format(".%d-%" PRIx64, getpid(), (uint64_t)clock_wall_ns());
    mode_t mode = job->status.st_mode & S_IROTH ? 0666 : 0600;
    int fd = has_room(folder_fd, job->status.st_size)
                 ? openat(folder_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode)
                 : -1;
    bool copied = fd >= 0 && copy_bytes(job, fd);
    int cause = errno;
    if (fd >= 0 &&
        (close(fd) != 0 || !copied || renameat(folder_fd, name, folder_fd, job->key.text) != 0)) {
        cause = copied ? errno : cause;
        copied = false;
        unlinkat(folder_fd, name, 0);
    }
    free(name);
    errno = cause;
    return copied;
}

static void do_job(struct archive *archive, const struct copy_job *job)
{
    owner_enter(archive->owner);
    mkdirat(archive->experiment->folder_fd, EXPERIMENT_BINARIES, 0777);
    int folder_fd = folder_open(archive->experiment->folder_fd, EXPERIMENT_BINARIES);
    if (folder_fd < 0 || !copy_into(folder_fd, job))
        fail(archive, job->path, errno == ETXTBSY ? "it changed meanwhile" : strerror(errno));
    if (folder_fd >= 0)
        close(folder_fd);
    owner_leave(archive->owner);
    close(job->fd);
    free(job->path);
}

static void *work(void *context)
{
    struct archive *archive = context;
    pthread_mutex_lock(&archive->lock);
    while (archive->jobs.count) {
        struct copy_job job = archive->jobs.items[--archive->jobs.count];
        pthread_mutex_unlock(&archive->lock);
        do_job(archive, &job);
        pthread_mutex_lock(&archive->lock);
    }
    archive->working = false;
    pthread_mutex_unlock(&archive->lock);
    return NULL;
}

/* Asking dpkg or rpm would take longer than many a recording. What they install is root's, lies in
 * the system's folders and carries the package's time, in whole seconds; `make install` leaves a
 * finer one. The file must also be the one at that path here, and not only in a container. */
static bool is_packaged(const char *path, const struct stat *status)
{
    static const char *const folders[] = {"/usr/",   "/lib/", "/lib32/",
                                          "/lib64/", "/bin/", "/sbin/"};
    bool in_system = false;
    for (size_t at = 0; at < COUNT_OF(folders); at++)
        in_system |= strncmp(path, folders[at], strlen(folders[at])) == 0;
    struct stat here;
    return in_system && strncmp(path, "/usr/local/", strlen("/usr/local/")) != 0 &&
           status->st_uid == 0 && status->st_mtim.tv_nsec == 0 && stat(path, &here) == 0 &&
           here.st_dev == status->st_dev && here.st_ino == status->st_ino;
}

static void submit(struct archive *archive, const struct copy_job *job)
{
    pthread_mutex_lock(&archive->lock);
    array_push(&archive->jobs, *job);
    bool idle = !archive->working;
    archive->working = true;
    pthread_mutex_unlock(&archive->lock);
    if (!idle)
        return;
    join(archive);
    archive->has_thread = pthread_create(&archive->thread, NULL, work, archive) == 0;
    if (!archive->has_thread)
        work(archive);
}

void archive_offer(void *context, const struct object_record *object, int fd)
{
    struct archive *archive = context;
    struct copy_job job = {.key = experiment_archive_key(object)};
    if (archive->choice == ARCHIVE_NONE || fstat(fd, &job.status) != 0 ||
        string_pool_find(&archive->keys, job.key.text) != NO_ID ||
        (archive->choice == ARCHIVE_AUTO && is_packaged(object->path, &job.status)))
        return;
    string_pool_add(&archive->keys, job.key.text);
    if (archive->limit_bytes && job.status.st_size > archive->limit_bytes - archive->bytes) {
        fail(archive, object->path, "it would take too much of --max-size");
        return;
    }
    job.fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (job.fd < 0) {
        fail(archive, object->path, strerror(errno));
        return;
    }
    job.path = memory_string(object->path);
    archive->bytes += job.status.st_size;
    submit(archive, &job);
}

int64_t archive_bytes(const struct archive *archive)
{
    return archive ? archive->bytes : 0;
}

bool archive_finish(struct archive *archive, struct error *error)
{
    join(archive);
    *error = archive->failure;
    return !error->kind;
}
