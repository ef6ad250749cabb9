#include "experiment/metadata.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/quantity.h"
#include "experiment/layout.h"

#define SIGNATURE "hotspan experiment "

enum { MAX_BYTES = 64 << 10 };

static bool read_signed(int folder_fd, struct buffer *text)
{
    if (!file_read(folder_fd, LAYOUT_METADATA, MAX_BYTES, text))
        return false;
    errno = EINVAL;
    return strncmp(buffer_text(text), SIGNATURE, strlen(SIGNATURE)) == 0;
}

bool metadata_exists(int folder_fd)
{
    struct buffer text = {0};
    bool found = read_signed(folder_fd, &text);
    buffer_free(&text);
    return found;
}

static bool parse_line(struct experiment *experiment, char *line, struct error *error)
{
    const char *key = strsep(&line, " ");
    if (!line)
        return true;
    if (strcmp(key, "zero_monotonic_ns") == 0)
        return quantity_parse_integer(line, INT64_MIN, INT64_MAX, &experiment->zero.monotonic_ns,
                                      error);
    if (strcmp(key, "zero_wall_ns") == 0)
        return quantity_parse_integer(line, INT64_MIN, INT64_MAX, &experiment->zero.wall_ns, error);
    if (strcmp(key, "boot_id") == 0)
        snprintf(experiment->zero.boot_id, sizeof experiment->zero.boot_id, "%s", line);
    else if (strcmp(key, "job") == 0)
        snprintf(experiment->job, sizeof experiment->job, "%s", line);
    return true;
}

static bool parse(struct experiment *experiment, char *text, struct error *error)
{
    int64_t version = 0;
    bool intact = quantity_parse_integer(strsep(&text, "\n"), 1, INT32_MAX, &version, error);
    if (version > EXPERIMENT_VERSION)
        return error_set(error,
                         "%s is in format version %" PRId64
                         ", and hotspan %s reads up to version %d; use a newer hotspan",
                         experiment->path, version, HOTSPAN_VERSION, EXPERIMENT_VERSION);
    bool ended = false;
    while (intact && text && !ended) {
        char *line = strsep(&text, "\n");
        ended = strcmp(line, "end") == 0;
        intact = parse_line(experiment, line, error);
    }
    return (intact && ended) ||
           error_set(
               error,
               "%s/" LAYOUT_METADATA
               " is damaged; `hotspan import` can still read the files under %s/" LAYOUT_STREAMS,
               experiment->path, experiment->path);
}

bool metadata_read(struct experiment *experiment, struct error *error)
{
    struct buffer text = {0};
    bool done;
    if (read_signed(experiment->folder_fd, &text))
        done = parse(experiment, buffer_text(&text) + strlen(SIGNATURE), error);
    else if (errno == EACCES || errno == EIO)
        done = error_system(error, errno, "cannot read the experiment %s", experiment->path);
    else
        done = error_set(error, "%s is not an experiment; name a folder that `hotspan record` made",
                         experiment->path);
    buffer_free(&text);
    return done;
}

bool metadata_write(const struct experiment *experiment, struct error *error)
{
    const struct clock_anchor *zero = &experiment->zero;
    struct buffer text = {0};
    buffer_format(&text,
                  SIGNATURE "%d\nzero_monotonic_ns %" PRId64 "\nzero_wall_ns %" PRId64
                            "\nboot_id %.*s\njob %s\nend\n",
                  EXPERIMENT_VERSION, zero->monotonic_ns, zero->wall_ns,
                  (int)strcspn(zero->boot_id, "\n"), zero->boot_id, experiment->job);
    int fd = openat(experiment->folder_fd, LAYOUT_METADATA, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                    0666);
    bool done = (fd >= 0 && file_write_all(fd, text.items, text.count)) ||
                error_system(error, errno, "cannot create %s", experiment->path);
    if (fd >= 0)
        close(fd);
    buffer_free(&text);
    return done;
}
