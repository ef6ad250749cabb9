#include "commands/opening.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "output/export/snapshot_tar.h"
#include "profile/import/import.h"

/* A stream in memory, or -1. */
static int import_to_memory(const struct import_source *source, struct error *error)
{
    int fd = memfd_create("import", MFD_CLOEXEC);
    if (fd < 0) {
        error_system(error, errno, "cannot import %s", source->name);
    } else if (!import_run(source, &(struct import_target){stream_sink_on_descriptor(&fd)},
                           error)) {
        close(fd);
        fd = -1;
    }
    return fd;
}

static struct profile *open_tar(int fd, const char *path, const struct profile_options *options,
                                struct progress *progress, struct error *error)
{
    struct experiment *experiment = experiment_create_temporary(path, error);
    experiment_remove_if_killed(experiment);
    bool unpacked = experiment && snapshot_tar_unpack(fd, path, experiment, error);
    close(fd);
    if (unpacked)
        return profile_open_experiment(experiment, options, progress, error);
    experiment_close(experiment);
    return NULL;
}

struct profile *opening_open(const char *path, const char *program,
                             const struct profile_options *options, struct progress *progress,
                             struct error *error)
{
    int fd = path ? file_open_regular(AT_FDCWD, path) : -1;
    if (fd < 0 && path && errno == EACCES) {
        error_system(error, errno, "cannot read %s", path);
        return NULL;
    }
    if (fd < 0)
        return profile_open(path, options, progress, error);
    if (snapshot_tar_is_named(path) || snapshot_tar_recognises(fd))
        return open_tar(fd, path, options, progress, error);
    if (!import_is_stream(fd)) {
        int source_fd = fd;
        fd = import_to_memory(&(struct import_source){source_fd, path, program, progress}, error);
        close(source_fd);
    }
    return fd < 0 ? NULL : profile_open_stream(fd, path, options, progress, error);
}
