/* Folders, reached by descriptor. Failures leave the cause in errno. */
#pragma once

#include "base/array.h"

struct folder_names {
    ARRAY_OF(char *);
};

/* Opens a folder inside another, and never through a symbolic link in the last place. */
int folder_open(int parent_fd, const char *name);
/* Opens a folder by path. For root, a link on the way is followed only if it belongs to root or
 * to the file-system user, since anyone else may have planted it; otherwise errno is ELOOP. */
int folder_open_trusted(const char *path);

/* Adds the names in the folder, in version order (2 before 10). */
bool folder_list(int folder_fd, struct folder_names *names);
void folder_names_free(struct folder_names *names);

/* Removes a file, or a folder with what is in it, following no link. */
bool folder_remove(int parent_fd, const char *name);
