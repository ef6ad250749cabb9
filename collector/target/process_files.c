#include "target/process_files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/capability.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/fsuid.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/compatibility.h"
#include "base/folder.h"
#include "proc/proc.h"

enum { NOBODY = 65534, MAX_SEARCHED_DESCRIPTORS = 4096 };

static bool shares_our_users(int32_t id)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/ns/user", id);
    struct stat ours, theirs;
    return stat("/proc/self/ns/user", &ours) != 0 ||
           (stat(path, &theirs) == 0 && ours.st_ino == theirs.st_ino);
}

void process_files_identify(struct process_files *files, int32_t pid, int32_t ancestor_pid)
{
    *files = (struct process_files){proc_living_thread(pid), .inner_pid = pid, .uid = NOBODY,
                                    .gid = NOBODY};
    char *status = files->id ? proc_read(files->id, "status") : NULL;
    if (!status) {
        files->relative_id = ancestor_pid ? proc_living_thread(ancestor_pid) : 0;
        return;
    }
    files->known = true;
    files->inner_pid = (int32_t)proc_status_last(status, "NStgid", (unsigned)pid);
    files->uid = (uid_t)proc_status_last(status, "Uid", NOBODY);
    files->gid = (gid_t)proc_status_last(status, "Gid", NOBODY);
    const char *field = proc_status_field(status, "Groups");
    for (char *end; *field >= '0' && *field <= '9'; field = end + strspn(end, " "))
        array_push(&files->groups, (gid_t)strtoul(field, &end, 10));
    uint64_t capabilities = strtoull(proc_status_field(status, "CapEff"), NULL, 16);
    files->reads_everything =
        capabilities & (1U << CAP_DAC_OVERRIDE) && shares_our_users(files->id);
    free(status);
}

void process_files_free(struct process_files *files)
{
    array_free(&files->groups);
}

/* What this thread was before it took on a process's rights. The system calls are made directly,
 * since the C library's would change every thread. */
struct own_rights {
    bool changed;
    uid_t uid;
    gid_t gid;
    ARRAY(gid_t) groups;
    struct __user_cap_data_struct capabilities[_LINUX_CAPABILITY_U32S_3];
};

static bool use_capabilities(long call, struct __user_cap_data_struct *capabilities)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
    return syscall(call, &header, capabilities) == 0;
}

/* Whatever this returns, `resume_own_rights` must follow. */
static bool assume_rights(const struct process_files *files, struct own_rights *own)
{
    *own = (struct own_rights){0};
    if (geteuid() != 0 || files->reads_everything)
        return true;
    int group_count = getgroups(0, NULL);
    array_resize(&own->groups, (size_t)MAX(group_count, 0));
    if (getgroups(group_count, own->groups.items) < 0 ||
        !use_capabilities(SYS_capget, own->capabilities))
        return false;
    own->changed = true;
    bool same_groups = files->groups.count == own->groups.count &&
                       (!own->groups.count || memcmp(files->groups.items, own->groups.items,
                                                     own->groups.count * sizeof(gid_t)) == 0);
    bool grouped =
        same_groups || syscall(SYS_setgroups, files->groups.count, files->groups.items) == 0;
    own->gid = (gid_t)setfsgid(files->gid);
    own->uid = (uid_t)setfsuid(files->uid);
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3];
    memcpy(none, own->capabilities, sizeof none);
    none[0].effective = none[1].effective = 0;
    return grouped && (gid_t)setfsgid((gid_t)-1) == files->gid &&
           (uid_t)setfsuid((uid_t)-1) == files->uid && use_capabilities(SYS_capset, none);
}

static void resume_own_rights(struct own_rights *own)
{
    if (own->changed) {
        use_capabilities(SYS_capset, own->capabilities);
        setfsuid(own->uid);
        setfsgid(own->gid);
        syscall(SYS_setgroups, own->groups.count, own->groups.items);
        use_capabilities(SYS_capset, own->capabilities);
    }
    array_free(&own->groups);
}

/* A handle, which grants nothing, on what a path names below `folder_fd`. Closes `folder_fd`. */
static int find_below(int folder_fd, const char *path)
{
    char *copy = memory_string(path), *rest = copy;
    for (const char *name; folder_fd >= 0 && (name = strsep(&rest, "/"));) {
        if (!*name)
            continue;
        int inner_fd =
            strcmp(name, "..") == 0 ? -1 : openat(folder_fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        close(folder_fd);
        folder_fd = inner_fd;
    }
    free(copy);
    return folder_fd;
}

static int open_root(int32_t id)
{
    return id ? proc_open(id, "root", O_PATH) : open("/", O_PATH | O_CLOEXEC);
}

/* Opens a handle's file for reading, and closes the handle. Devices and FIFOs are left alone. */
static int open_handle(int handle_fd)
{
    if (handle_fd < 0)
        return -1;
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", handle_fd);
    struct stat status;
    int fd = fstat(handle_fd, &status) == 0 && S_ISREG(status.st_mode)
                 ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)
                 : -1;
    close(handle_fd);
    return fd;
}

/* Takes `start_fd`, and opens what `path` names below it, which is itself for "". */
static int open_as(const struct process_files *files, int start_fd, const char *path)
{
    if (start_fd < 0)
        return -1;
    struct own_rights own;
    int fd = -1;
    if (assume_rights(files, &own))
        fd = open_handle(find_below(start_fd, path));
    else
        close(start_fd);
    resume_own_rights(&own);
    return fd;
}

int process_files_open(const struct process_files *files, const char *path)
{
    return open_as(files, open_root(files->id ? files->id : files->relative_id), path);
}

/* Overlay file systems and btrfs report another device to stat than in a mapping. */
static bool device_may_differ(int fd)
{
    struct statfs system;
    return fstatfs(fd, &system) == 0 &&
           (system.f_type == OVERLAYFS_SUPER_MAGIC || system.f_type == BTRFS_SUPER_MAGIC ||
            system.f_type == FUSE_SUPER_MAGIC);
}

static bool is_exactly(int fd, const struct target_mapping *mapping)
{
    struct stat status;
    return fstat(fd, &status) == 0 && status.st_ino == mapping->inode &&
           status.st_dev == makedev(mapping->device_major, mapping->device_minor);
}

/* ext4 gives a deleted file's inode number to the next file made, with a new generation. */
static bool is_later_generation(int fd, const struct target_mapping *mapping)
{
    struct statfs system;
    long generation = 0;
    return mapping->inode_generation && fstatfs(fd, &system) == 0 &&
           (system.f_type == EXT4_SUPER_MAGIC || system.f_type == XFS_SUPER_MAGIC) &&
           ioctl(fd, FS_IOC_GETVERSION, &generation) == 0 &&
           (uint32_t)generation != (uint32_t)mapping->inode_generation;
}

/* Before Linux 6.8, a file that overlayfs has copied up is mapped under another inode number than
 * stat reports. It is the same file if it has not changed since well before it was seen there. */
static bool is_copied_up(int fd, const struct target_mapping *mapping)
{
    struct statfs system;
    struct stat status;
    return fstatfs(fd, &system) == 0 && system.f_type == OVERLAYFS_SUPER_MAGIC &&
           fstat(fd, &status) == 0 &&
           status.st_ctim.tv_sec + 2 < mapping->seen_wall_ns / NS_PER_SECOND;
}

/* Passes `fd` on if it is the mapping's file, and otherwise closes it. */
static int if_mapped(int fd, const struct target_mapping *mapping)
{
    if (fd < 0)
        return -1;
    struct stat status;
    /* An overlay may put the layer's number in the inode's high bits. */
    if (is_exactly(fd, mapping) ? !is_later_generation(fd, mapping)
                                : device_may_differ(fd) && fstat(fd, &status) == 0 &&
                                      (uint32_t)status.st_ino == (uint32_t)mapping->inode)
        return fd;
    close(fd);
    return -1;
}

static int open_by_path(const struct process_files *files, int32_t root_id,
                        const struct target_mapping *mapping)
{
    int fd = open_as(files, open_root(root_id), mapping->path);
    if (fd >= 0 && !(root_id && is_copied_up(fd, mapping)))
        fd = if_mapped(fd, mapping);
    if (fd >= 0 || geteuid() != 0)
        return fd;
    /* A process that has given up its rights may no longer reach a file that it has mapped.
     * Only that very file may be looked up for it, and it must still be allowed to read it. */
    int handle_fd = find_below(open_root(root_id), mapping->path);
    if (handle_fd >= 0 && !is_exactly(handle_fd, mapping)) {
        close(handle_fd);
        return -1;
    }
    return if_mapped(open_as(files, handle_fd, ""), mapping);
}

static int open_by_link(const struct process_files *files, const char *link,
                        const struct target_mapping *mapping)
{
    return if_mapped(open_as(files, proc_open(files->id, link, O_PATH), ""), mapping);
}

/* A memfd or a deleted file can be reached for as long as the process keeps it open. */
static int open_by_descriptor(const struct process_files *files,
                              const struct target_mapping *mapping)
{
    int folder_fd = proc_open(files->id, "fd", O_RDONLY | O_DIRECTORY), fd = -1;
    struct folder_names names = {0};
    if (folder_fd < 0)
        return -1;
    folder_list(folder_fd, &names);
    for (size_t i = 0; i < MIN(names.count, MAX_SEARCHED_DESCRIPTORS) && fd < 0; i++) {
        char path[PATH_MAX] = "";
        if (readlinkat(folder_fd, names.items[i], path, sizeof path - 1) > 0 &&
            strncmp(path, mapping->path, strlen(mapping->path)) == 0)
            fd = if_mapped(
                open_as(files, openat(folder_fd, names.items[i], O_PATH | O_CLOEXEC), ""), mapping);
    }
    folder_names_free(&names);
    close(folder_fd);
    return fd;
}

int process_files_open_mapped(const struct process_files *files,
                              const struct target_mapping *mapping)
{
    int32_t root_id = files->id ? files->id : files->relative_id;
    int fd = root_id ? open_by_path(files, root_id, mapping) : -1;
    /* /proc/PID/maps gives the paths of a process under chroot from our own root. */
    if (fd < 0)
        fd = open_by_path(files, 0, mapping);
    if (fd < 0 && files->id)
        fd = open_by_link(files, "exe", mapping);
    if (fd < 0 && files->id) {
        char link[64];
        snprintf(link, sizeof link, "map_files/%" PRIx64 "-%" PRIx64, mapping->start,
                 mapping->start + mapping->length);
        fd = open_by_link(files, link, mapping);
    }
    return fd < 0 && files->id ? open_by_descriptor(files, mapping) : fd;
}
