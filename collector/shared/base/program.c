#include "base/program.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"

static char *program_in(const char *folder, size_t folder_length, const char *name)
{
    char *path = memory_format("%.*s/%s", (int)folder_length, folder, name);
    if (folder_length && access(path, X_OK) == 0)
        return path;
    free(path);
    return NULL;
}

/* Reads this program's path into `self`, and returns the length of its folder, or 0. */
static size_t own_folder(char self[static PATH_MAX])
{
    ssize_t length = readlink("/proc/self/exe", self, PATH_MAX);
    const char *slash = length > 0 ? memrchr(self, '/', (size_t)length) : NULL;
    return slash ? (size_t)(slash - self) : 0;
}

char *program_share_folder(void)
{
    char self[PATH_MAX] = "";
    const char *slash = memrchr(self, '/', own_folder(self));
    return memory_format("%.*s/share", slash ? (int)(slash - self) : 0, self);
}

char *program_find(const char *name, struct error *error)
{
    char self[PATH_MAX] = "";
    char *path = program_in(self, own_folder(self), name);
    for (const char *folders = getenv("PATH"); !path && folders && *folders;) {
        size_t folder_length = strcspn(folders, ":");
        path = program_in(folders, folder_length, name);
        folders += folder_length + (folders[folder_length] == ':');
    }
    if (!path)
        error_set(error, "cannot find %s beside hotspan or on PATH; install the two together",
                  name);
    return path;
}

int program_read_output(const char *name, char **words, size_t limit_bytes, struct buffer *out,
                        struct error *error)
{
    char *path = program_find(name, error);
    if (!path)
        return -1;
    pid_t child = 0;
    int ends[2], status = 0;
    int cause = pipe2(ends, O_CLOEXEC) == 0 ? 0 : errno;
    if (!cause) {
        posix_spawn_file_actions_t actions;
        posix_spawn_file_actions_init(&actions);
        posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
        cause = posix_spawn(&child, path, &actions, NULL, words, environ);
        posix_spawn_file_actions_destroy(&actions);
        close(ends[1]);
        file_read_all(ends[0], limit_bytes, out);
        close(ends[0]);
    }
    if (cause)
        error_system(error, cause, "cannot run %s", path);
    else if (waitpid(child, &status, 0) == child && WIFSIGNALED(status))
        error_set(error, "%s was ended by a signal: %s", path, strsignal(WTERMSIG(status)));
    free(path);
    return cause || WIFSIGNALED(status) ? -1 : WEXITSTATUS(status);
}
