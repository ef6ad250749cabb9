/* Opens files on a process's behalf: in its view of the file system and, when we are root, with no
 * more right than it has itself. Symbolic links in a path are never followed. */
#pragma once

#include <sys/types.h>

#include "base/array.h"
#include "target/target.h"

struct process_files {
    int32_t id;          /* of a living thread; 0 if the process is gone */
    int32_t relative_id; /* likewise of an ancestor, which probably sees the same files */
    int32_t inner_pid;   /* as the process's own PID namespace numbers it */
    bool known;          /* the rest is; otherwise it is that of the user nobody */
    bool reads_everything;
    uid_t uid;
    gid_t gid;
    ARRAY(gid_t) groups;
};

/* `ancestor_pid` may be 0. */
void process_files_identify(struct process_files *files, int32_t pid, int32_t ancestor_pid);
void process_files_free(struct process_files *files);

/* A regular file by its absolute path, open for reading; or -1. */
int process_files_open(const struct process_files *files, const char *path);
/* The very file behind a mapping, even if it has been deleted or replaced; or -1. */
int process_files_open_mapped(const struct process_files *files,
                              const struct target_mapping *mapping);
