/* Making an experiment appear in one step, and replacing an old one without harming anything else.
 */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/compatibility.h"
#include "base/file.h"
#include "base/folder.h"
#include "experiment/experiment.h"
#include "experiment/layout.h"
#include "experiment/metadata.h"

enum { NAMING_ATTEMPTS = 1000 };

static char *next_default_name(void)
{
    struct folder_names names = {0};
    folder_list(AT_FDCWD, &names);
    uint64_t highest = 0;
    array_each (name, &names) {
        if (strncmp(*name, "test.", 5) != 0 || !isdigit((unsigned char)(*name)[5]))
            continue;
        char *end;
        uint64_t number = strtoull(*name + 5, &end, 10);
        if (strcmp(end, ".er") == 0 && number < UINT64_MAX)
            highest = MAX(highest, number);
    }
    folder_names_free(&names);
    return memory_format("test.%" PRIu64 ".er", highest + 1);
}

static char *hidden_name(void)
{
    return memory_format(".hotspan-%d-%" PRIx64, getpid(), (uint64_t)clock_wall_ns());
}

static bool refuse(const struct experiment *experiment, const char *reason, struct error *error)
{
    error_set(error, "%s %s", experiment->path, reason);
    error->system_code = EEXIST;
    return false;
}

static bool is_ours(const char *name)
{
    static const char *const names[] = {LAYOUT_METADATA,   LAYOUT_STREAMS,    EXPERIMENT_BINARIES,
                                        EXPERIMENT_OUTPUT, EXPERIMENT_LABELS, EXPERIMENT_TOTALS};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return strncmp(name, "labels.", 7) == 0;
}

static bool holds_only_ours(const struct experiment *old, struct error *error)
{
    struct folder_names names = {0};
    bool only = folder_list(old->folder_fd, &names) ||
                error_system(error, errno, "cannot look into %s", old->path);
    array_each (name, &names) {
        if (only && !is_ours(*name)) {
            only = refuse(old, "is not replaced", error);
            error_append(
                error,
                ", since it holds %s, which is no part of an experiment; move that away first",
                *name);
        }
    }
    folder_names_free(&names);
    return only;
}

/* `old_fd` is the folder at the experiment's path, or -1 if something else is there. */
static bool may_replace(const struct experiment *experiment, bool force, int old_fd,
                        struct error *error)
{
    if (old_fd < 0 || !metadata_exists(old_fd))
        return refuse(
            experiment,
            "exists and is not an experiment, so it is never replaced; choose another name with -o",
            error);
    if (!force)
        return refuse(experiment,
                      "already exists; choose another name with -o, or replace it with --force",
                      error);
    struct experiment old = {.path = experiment->path, .folder_fd = old_fd};
    if (metadata_read(&old, error) && *experiment->job && strcmp(old.job, experiment->job) == 0)
        return refuse(experiment, "belongs to this same job", error);
    if (experiment_status(&old).recording)
        return refuse(experiment,
                      "is still being recorded; end that recording, or choose another name with -o",
                      error);
    return holds_only_ours(&old, error);
}

static bool is_free(const struct experiment *experiment)
{
    struct stat status;
    return fstatat(experiment->parent_fd, file_base_name(experiment->path), &status,
                   AT_SYMLINK_NOFOLLOW) != 0;
}

static bool check_place(const struct experiment *experiment, bool force, struct error *error)
{
    if (is_free(experiment))
        return errno == ENOENT || error_system(error, errno, "cannot create %s", experiment->path);
    int old_fd = folder_open(experiment->parent_fd, file_base_name(experiment->path));
    /* Another rank may be replacing it just now. */
    if (old_fd < 0)
        return errno == ENOENT || may_replace(experiment, force, -1, error);
    bool allowed = may_replace(experiment, force, old_fd, error);
    close(old_fd);
    return allowed;
}

static bool open_parent(struct experiment *experiment, struct error *error)
{
    char *path = experiment->path;
    for (size_t length = strlen(path); length > 1 && path[length - 1] == '/';)
        path[--length] = '\0';
    if (!*path)
        return error_malformed(error, "the experiment's name is empty; give one, such as run.er");
    char *parent = memory_format("%.*s.", (int)(file_base_name(path) - path), path);
    experiment->parent_fd = folder_open_trusted(parent);
    free(parent);
    if (experiment->parent_fd < 0 && errno == ELOOP)
        return error_set(error,
                         "cannot create %s: the way there leads through a loop or another user's "
                         "symbolic link; give the real path",
                         path);
    return experiment->parent_fd >= 0 || error_system(error, errno, "cannot create %s", path);
}

static bool make_staging(struct experiment *experiment, mode_t mode, struct error *error)
{
    char *name = hidden_name();
    if (mkdirat(experiment->parent_fd, name, mode) != 0) {
        error_system(error, errno, "cannot create %s", experiment->path);
        free(name);
        return error_append(error, "; choose a place that you can write to with -o");
    }
    experiment->staging_name = name;
    experiment->folder_fd = folder_open(experiment->parent_fd, name);
    return (experiment->folder_fd >= 0 &&
            mkdirat(experiment->folder_fd, LAYOUT_STREAMS, 0777) == 0) ||
           error_system(error, errno, "cannot create %s", experiment->path);
}

/* Waits until the pipe's only writer has ended, however it did, as after `hotspan report | head`.
 */
static _Noreturn void remove_after_exit(const struct experiment *experiment, int pipe_fd)
{
    setsid();
    int parent_fd = fcntl(experiment->parent_fd, F_DUPFD, STDERR_FILENO);
    dup2(pipe_fd, STDIN_FILENO);
    dup2(parent_fd, STDOUT_FILENO);
    closefrom(STDERR_FILENO);
    while (read(STDIN_FILENO, &(char){0}, 1) < 0 && errno == EINTR)
        continue;
    folder_remove(STDOUT_FILENO, experiment->staging_name);
    _exit(0);
}

void experiment_remove_if_killed(const struct experiment *experiment)
{
    int ends[2];
    if (!experiment || pipe2(ends, O_CLOEXEC) != 0)
        return;
    pid_t child = fork();
    if (child == 0 && fork() == 0)
        remove_after_exit(experiment, ends[0]);
    if (child == 0)
        _exit(0);
    if (child > 0)
        waitpid(child, NULL, 0);
    close(ends[0]);
}

struct experiment *experiment_create(const struct experiment_plan *plan, struct error *error)
{
    struct experiment *experiment = memory_zeroed(1, sizeof *experiment);
    experiment->folder_fd = experiment->parent_fd = -1;
    experiment->path = plan->path ? memory_string(plan->path) : next_default_name();
    if (plan->job)
        snprintf(experiment->job, sizeof experiment->job, "%.*s", (int)strcspn(plan->job, "\n"),
                 plan->job);
    if (open_parent(experiment, error) &&
        (!plan->path || check_place(experiment, plan->force, error)) &&
        make_staging(experiment, 0777, error))
        return experiment;
    experiment_close(experiment);
    return NULL;
}

struct experiment *experiment_create_temporary(const char *path, struct error *error)
{
    const char *folder = getenv("TMPDIR");
    folder = folder && *folder ? folder : P_tmpdir;
    struct experiment *experiment = memory_zeroed(1, sizeof *experiment);
    experiment->path = memory_string(path);
    experiment->folder_fd = -1;
    experiment->parent_fd = folder_open_trusted(folder);
    int cause = errno;
    if (experiment->parent_fd >= 0 && make_staging(experiment, 0700, error))
        return experiment;
    error_system(error, experiment->parent_fd < 0 ? cause : error->system_code,
                 "cannot make a folder for %s in %s", path, folder);
    error_append(error, "; name another place in TMPDIR");
    experiment_close(experiment);
    return NULL;
}

/* Fails with EEXIST rather than replace anything. */
static bool take_name(const struct experiment *experiment)
{
    int parent_fd = experiment->parent_fd;
    const char *name = file_base_name(experiment->path);
    if (renameat2(parent_fd, experiment->staging_name, parent_fd, name, RENAME_NOREPLACE) == 0)
        return true;
    if (errno != EINVAL && errno != ENOSYS)
        return false;
    /* NFS has no such flag, but a plain rename never replaces a folder that holds something. */
    bool vacant = is_free(experiment);
    if (vacant && renameat(parent_fd, experiment->staging_name, parent_fd, name) == 0)
        return true;
    if (!vacant || errno == ENOTEMPTY)
        errno = EEXIST;
    return false;
}

static bool is_still_named(const struct experiment *experiment, int old_fd)
{
    struct stat held;
    struct stat named;
    return fstat(old_fd, &held) == 0 &&
           fstatat(experiment->parent_fd, file_base_name(experiment->path), &named,
                   AT_SYMLINK_NOFOLLOW) == 0 &&
           file_is_same(&held, &named);
}

static bool set_aside(int parent_fd, const char *path, struct experiment_backup *backup)
{
    char *name = hidden_name();
    int fd = fcntl(parent_fd, F_DUPFD_CLOEXEC, 0);
    if (fd >= 0 && renameat(fd, file_base_name(path), fd, name) == 0) {
        experiment_backup_remove(backup);
        *backup = (struct experiment_backup){fd, name};
        return true;
    }
    int cause = errno;
    if (fd >= 0)
        close(fd);
    free(name);
    errno = cause;
    return false;
}

static void forget_backup(struct experiment_backup *backup)
{
    close(backup->parent_fd);
    free(backup->name);
    *backup = (struct experiment_backup){0};
}

void experiment_backup_remove(struct experiment_backup *backup)
{
    if (!backup->name)
        return;
    folder_remove(backup->parent_fd, backup->name);
    forget_backup(backup);
}

bool experiment_backup_restore(struct experiment_backup *backup, const char *path)
{
    if (!backup->name)
        return false;
    int fd = backup->parent_fd;
    struct experiment_backup newer = {0};
    set_aside(fd, path, &newer);
    bool restored = renameat(fd, backup->name, fd, file_base_name(path)) == 0;
    experiment_backup_remove(&newer);
    forget_backup(backup);
    return restored;
}

/* Clears the path if that is allowed. The ranks of a job all try at once, so they take turns by a
 * lock on the old experiment, and one that finds it gone leaves the new one alone. */
static bool make_way(const struct experiment *experiment, bool force,
                     struct experiment_backup *backup, struct error *error)
{
    int old_fd = folder_open(experiment->parent_fd, file_base_name(experiment->path));
    if (old_fd < 0)
        return errno == ENOENT || may_replace(experiment, force, -1, error);
    int lock_fd =
        force ? openat(old_fd, LAYOUT_METADATA, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC) : -1;
    if (lock_fd >= 0)
        fcntl(lock_fd, F_OFD_SETLKW, &(struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET});
    bool allowed = may_replace(experiment, force, old_fd, error);
    bool cleared = !is_still_named(experiment, old_fd) ||
                   (allowed && (set_aside(experiment->parent_fd, experiment->path, backup) ||
                                error_system(error, errno, "cannot replace %s", experiment->path)));
    if (lock_fd >= 0)
        close(lock_fd);
    close(old_fd);
    return cleared;
}

static bool take_place(struct experiment *experiment, const struct experiment_plan *plan,
                       struct experiment_backup *backup, struct error *error)
{
    for (int attempt = 0; !take_name(experiment); attempt++) {
        if (errno != EEXIST || attempt == NAMING_ATTEMPTS)
            return error_system(error, errno, "cannot create %s", experiment->path);
        if (!plan->path) {
            free(experiment->path);
            experiment->path = next_default_name();
        } else if (!make_way(experiment, plan->force, backup, error)) {
            return false;
        }
    }
    return true;
}

bool experiment_publish(struct experiment *experiment, const struct experiment_plan *plan,
                        const struct clock_anchor *zero, struct error *error)
{
    experiment->zero = *zero;
    struct experiment_backup own = {0}, *backup = plan->backup ? plan->backup : &own;
    bool placed = metadata_write(experiment, error) && take_place(experiment, plan, backup, error);
    if (!placed && is_free(experiment))
        experiment_backup_restore(backup, experiment->path);
    experiment_backup_remove(&own);
    if (!placed)
        return false;
    free(experiment->staging_name);
    experiment->staging_name = NULL;
    close(experiment->parent_fd);
    experiment->parent_fd = -1;
    return true;
}
