#include "base/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LINKS = 40, MAX_REMOVED_DEPTH = 8 };

int folder_open(int parent_fd, const char *name)
{
    return openat(parent_fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static void close_keeping_errno(int fd)
{
    int code = errno;
    close(fd);
    errno = code;
}

static int walk(int from_fd, const char *path, int *links_left);

static int step(int from_fd, const char *name, int *links_left)
{
    struct stat status;
    int fd = openat(from_fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &status) != 0 || !S_ISLNK(status.st_mode))
        return fd;
    char target[PATH_MAX] = "";
    ssize_t length = readlinkat(fd, "", target, sizeof target - 1);
    close(fd);
    bool trusted = status.st_uid == 0 || status.st_uid == (uid_t)setfsuid((uid_t)-1);
    errno = ELOOP;
    return length > 0 && trusted && (*links_left)-- > 0 ? walk(from_fd, target, links_left) : -1;
}

static int walk(int from_fd, const char *path, int *links_left)
{
    int fd = openat(from_fd, *path == '/' ? "/" : ".", O_PATH | O_CLOEXEC);
    char *copy = memory_string(path);
    for (char *rest = copy; rest && fd >= 0;) {
        const char *name = strsep(&rest, "/");
        int inner_fd = step(fd, *name ? name : ".", links_left);
        close_keeping_errno(fd);
        fd = inner_fd;
    }
    free(copy);
    return fd;
}

int folder_open_trusted(const char *path)
{
    if (geteuid() != 0)
        return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    int links_left = MAX_LINKS;
    return walk(AT_FDCWD, path, &links_left);
}

static int compare_names(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

bool folder_list(int folder_fd, struct folder_names *names)
{
    int fd = folder_open(folder_fd, ".");
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder) {
        if (fd >= 0)
            close_keeping_errno(fd);
        return false;
    }
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            array_push(names, memory_string(entry->d_name));
    closedir(folder);
    array_sort(names, compare_names);
    return true;
}

void folder_names_free(struct folder_names *names)
{
    array_each (name, names)
        free(*name);
    array_free(names);
}

static bool remove_below(int parent_fd, const char *name, int depth)
{
    int fd = folder_open(parent_fd, name);
    if (fd < 0)
        return unlinkat(parent_fd, name, 0) == 0;
    struct folder_names names = {0};
    if (depth < MAX_REMOVED_DEPTH && folder_list(fd, &names))
        array_each (inner, &names)
            remove_below(fd, *inner, depth + 1);
    folder_names_free(&names);
    close(fd);
    return unlinkat(parent_fd, name, AT_REMOVEDIR) == 0;
}

bool folder_remove(int parent_fd, const char *name)
{
    return remove_below(parent_fd, name, 0);
}
