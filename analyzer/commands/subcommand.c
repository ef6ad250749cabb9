#include "commands/subcommand.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"

bool subcommand_answers(const struct usage *usage, int option)
{
    if (option == OPTIONS_HELP)
        options_print_help(usage, stdout);
    else if (option == OPTIONS_VERSION)
        options_print_version(usage, stdout);
    return option == OPTIONS_HELP || option == OPTIONS_VERSION;
}

bool subcommand_flush_output(struct error *error)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return true;
    if (errno != EPIPE && !error->kind)
        error_system(error, errno, "cannot write to standard output");
    clearerr(stdout);
    return false;
}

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

char *subcommand_share_folder(void)
{
    char self[PATH_MAX] = "";
    const char *slash = memrchr(self, '/', own_folder(self));
    return memory_format("%.*s/share", slash ? (int)(slash - self) : 0, self);
}

char *subcommand_find_program(const char *name, struct error *error)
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
