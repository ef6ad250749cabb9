#include "experiment/experiment.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/quantity.h"
#include "base/suggestion.h"
#include "experiment/layout.h"
#include "experiment/metadata.h"

/* Without locks, a collector counts as alive this long after it last touched its status. */
enum { SILENCE_SECONDS = 10 };

/* When the folder became an experiment, or -1 if it is none. */
static int64_t created_ns(int parent_fd, const char *name)
{
    int fd = *name == '.' ? -1 : openat(parent_fd, name, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return -1;
    struct stat status;
    bool found = metadata_exists(fd) && fstatat(fd, LAYOUT_METADATA, &status, 0) == 0;
    close(fd);
    return found ? MIN(MAX(status.st_mtim.tv_sec, 0), UINT32_MAX) * NS_PER_SECOND +
                       status.st_mtim.tv_nsec
                 : -1;
}

static char *newest_here(void)
{
    struct folder_names names = {0};
    folder_list(AT_FDCWD, &names);
    const char *newest = NULL;
    int64_t newest_ns = 0;
    array_each (name, &names) {
        int64_t time_ns = created_ns(AT_FDCWD, *name);
        if (time_ns >= newest_ns) {
            newest = *name;
            newest_ns = time_ns;
        }
    }
    char *path = newest ? memory_string(newest) : NULL;
    folder_names_free(&names);
    return path;
}

static void explain_absence(const char *path, struct error *error)
{
    struct suggestion suggestion = {.typed = file_base_name(path)};
    char *parent = memory_format("%.*s.", (int)(suggestion.typed - path), path);
    int parent_fd = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct folder_names names = {0};
    if (parent_fd >= 0) {
        folder_list(parent_fd, &names);
        array_each (name, &names)
            if (created_ns(parent_fd, *name) >= 0)
                suggestion_offer(&suggestion, *name);
        close(parent_fd);
    }
    error_set(error, "there is no experiment %s", path);
    error->system_code = ENOENT;
    if (suggestion.best)
        suggestion_append(&suggestion, error);
    else
        error_append(error, "; make one with `hotspan record -o %s`", path);
    folder_names_free(&names);
    free(parent);
}

static bool open_folder(struct experiment *experiment, struct error *error)
{
    const char *path = experiment->path;
    experiment->folder_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (experiment->folder_fd >= 0)
        return true;
    if (errno == ENOTDIR)
        return error_set(
            error,
            "%s is not an experiment, which is a folder; `hotspan import` makes one from a file",
            path);
    if (errno != ENOENT)
        return error_system(error, errno, "cannot open the experiment %s", path);
    explain_absence(path, error);
    return false;
}

struct experiment *experiment_open(const char *path, struct error *error)
{
    struct experiment *experiment = memory_zeroed(1, sizeof *experiment);
    experiment->folder_fd = experiment->parent_fd = -1;
    experiment->path = path ? memory_string(path) : newest_here();
    if (!experiment->path)
        error_set(error, "there is no experiment in the current folder; name one, or make one with "
                         "`hotspan record -- COMMAND`");
    else if (open_folder(experiment, error) && metadata_read(experiment, error))
        return experiment;
    experiment_close(experiment);
    return NULL;
}

void experiment_close(struct experiment *experiment)
{
    if (!experiment)
        return;
    if (experiment->staging_name)
        folder_remove(experiment->parent_fd, experiment->staging_name);
    if (experiment->folder_fd >= 0)
        close(experiment->folder_fd);
    if (experiment->parent_fd >= 0)
        close(experiment->parent_fd);
    free(experiment->staging_name);
    free(experiment->path);
    free(experiment);
}

static mode_t withheld_below(int parent_fd, const char *name, int levels)
{
    mode_t withheld = file_withheld_mode(parent_fd, name);
    int fd = levels ? folder_open(parent_fd, name) : -1;
    if (fd < 0)
        return withheld;
    struct folder_names names = {0};
    folder_list(fd, &names);
    array_each (inner, &names)
        withheld |= withheld_below(fd, *inner, levels - 1);
    folder_names_free(&names);
    close(fd);
    return withheld;
}

mode_t experiment_withheld_mode(const struct experiment *experiment)
{
    int fd = experiment->folder_fd;
    return file_withheld_mode(fd, ".") | file_withheld_mode(fd, LAYOUT_METADATA) |
           file_withheld_mode(fd, EXPERIMENT_LABELS) | withheld_below(fd, LAYOUT_STREAMS, 2);
}

int64_t experiment_now_ns(const struct experiment *experiment)
{
    struct clock_anchor now = clock_anchor_now();
    return clock_anchor_distance_ns(&experiment->zero, &now);
}

static bool is_held(int fd, const char *text)
{
    struct stat status;
    if (strcmp(text, STATUS_UNLOCKED) == 0)
        return fstat(fd, &status) == 0 && status.st_mtime > time(NULL) - SILENCE_SECONDS;
    struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET};
    return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

static bool read_status(int fd, char *text, size_t size)
{
    ssize_t length = pread(fd, text, size - 1, 0);
    text[MAX(length, 0)] = '\0';
    bool whole = strchr(text, '\n');
    text[strcspn(text, "\n")] = '\0';
    return whole;
}

struct experiment_status experiment_stream_status(int stream_fd)
{
    struct experiment_status status = {0};
    int fd = file_open_regular(stream_fd, LAYOUT_STATUS);
    if (fd < 0)
        return status;
    char text[64];
    read_status(fd, text, sizeof text);
    bool held = is_held(fd, text);
    /* Read again: the collector may have ended between the two looks. */
    struct error ignored;
    status.ended = read_status(fd, text, sizeof text) &&
                   strncmp(text, STATUS_ENDED, strlen(STATUS_ENDED)) == 0 &&
                   quantity_parse_integer(text + strlen(STATUS_ENDED), 0, QUANTITY_MAX_NS,
                                          &status.duration_ns, &ignored);
    status.recording = held && !status.ended;
    close(fd);
    return status;
}

struct experiment_status experiment_status(const struct experiment *experiment)
{
    struct folder_names names = {0};
    int streams_fd = folder_open(experiment->folder_fd, LAYOUT_STREAMS);
    if (streams_fd < 0)
        return (struct experiment_status){0};
    folder_list(streams_fd, &names);
    struct experiment_status whole = {.ended = names.count > 0};
    array_each (name, &names) {
        int fd = folder_open(streams_fd, *name);
        if (fd < 0)
            continue;
        struct experiment_status status = experiment_stream_status(fd);
        whole.recording |= status.recording;
        whole.ended &= status.ended;
        whole.duration_ns = MAX(whole.duration_ns, status.duration_ns);
        close(fd);
    }
    folder_names_free(&names);
    close(streams_fd);
    return whole;
}

struct archive_key experiment_archive_key(const struct object_record *object)
{
    struct archive_key key;
    const char *build_id = object->build_id ? object->build_id : "";
    size_t length = strlen(build_id);
    if (length && length < sizeof key.text && strspn(build_id, "0123456789abcdef") == length) {
        memcpy(key.text, build_id, length + 1);
        return key;
    }
    char *identity = memory_format("%" PRId64 " %" PRId64 " %s", object->size_bytes,
                                   object->modified_ns, object->path);
    snprintf(key.text, sizeof key.text, "%016" PRIx64,
             (uint64_t)XXH64(identity, strlen(identity), 0));
    free(identity);
    return key;
}
