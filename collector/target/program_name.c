#include "target/program_name.h"

#include <elf.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "proc/proc.h"

static bool runs_file(int32_t pid, const char *path)
{
    char link[32], program[PATH_MAX];
    snprintf(link, sizeof link, "/proc/%d/exe", pid);
    ssize_t length = readlink(link, program, sizeof program - 1);
    program[MAX(length, 0)] = '\0';
    size_t known = strlen(path);
    return strncmp(program, path, known) == 0 &&
           (!program[known] || strcmp(program + known, " (deleted)") == 0);
}

/* The path that exec was given stays on the stack, also when a server rewrites its arguments. */
static char *read_exec_path(int32_t pid, size_t word_bytes)
{
    char path[PATH_MAX] = "";
    proc_read_memory(pid, proc_auxiliary_value(pid, AT_EXECFN, word_bytes), path, sizeof path - 1);
    return memory_string(path);
}

/* For when memory cannot be read: the process's name, taken for a link beside the file. */
static char *guess_exec_path(int32_t pid, const char *path)
{
    char *name = proc_read(pid, "comm");
    char *guess = memory_format("%.*s%.*s", (int)(file_base_name(path) - path), path,
                                name ? (int)strcspn(name, "\n") : 0, name ? name : "");
    free(name);
    return guess;
}

static bool find_file(int32_t pid, const char *path, struct stat *status)
{
    char *seen = memory_format("/proc/%d/%s/%s", pid, path[0] == '/' ? "root" : "cwd", path);
    bool found = stat(seen, status) == 0;
    free(seen);
    return found;
}

static char *name_if_same_file(int32_t pid, char *link, const char *path)
{
    struct stat linked, file;
    /* `/proc/self/exe` and `/dev/fd/3` are no names. */
    bool same = strncmp(link, "/proc/", 6) != 0 && strncmp(link, "/dev/", 5) != 0 &&
                find_file(pid, link, &linked) && find_file(pid, path, &file) &&
                file_is_same(&linked, &file);
    char *name = same ? memory_string(file_base_name(link)) : NULL;
    free(link);
    return name;
}

char *program_name_find(int32_t pid, const char *path, size_t word_bytes)
{
    if (!runs_file(pid, path))
        return NULL;
    char *name = name_if_same_file(pid, read_exec_path(pid, word_bytes), path);
    return name ? name : name_if_same_file(pid, guess_exec_path(pid, path), path);
}
