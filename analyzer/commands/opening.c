#include "commands/opening.h"

#include <fcntl.h>

#include "base/file.h"

struct profile *opening_open(const char *path, const char *program,
                             const struct profile_options *options, struct progress *progress,
                             struct error *error)
{
    (void)program;
    int fd = path ? file_open_regular(AT_FDCWD, path) : -1;
    if (fd >= 0)
        return profile_open_stream(fd, path, options, progress, error);
    return profile_open(path, options, progress, error);
}
