#include "tui/follower.h"

#include <linux/magic.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "base/clock.h"

enum { LIVE_MS = 400, UNWATCHED_MS = 800, SETTLE_MS = 100 };

/* On any other, such as a shared folder, another host may write unnoticed. */
static bool is_local(int folder_fd)
{
    enum { ZFS_MAGIC = 0x2fc12fc1 };
    static const uint32_t local[] = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC,       BTRFS_SUPER_MAGIC,
                                     TMPFS_MAGIC,      OVERLAYFS_SUPER_MAGIC, F2FS_SUPER_MAGIC,
                                     RAMFS_MAGIC,      SQUASHFS_MAGIC,        ZFS_MAGIC};
    struct statfs system;
    if (fstatfs(folder_fd, &system) != 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(local); i++)
        if ((uint32_t)system.f_type == local[i])
            return true;
    return false;
}

struct follower follower_begin(const struct profile *profile)
{
    /* The first look catches what changed before the watch began. */
    struct follower follower = {-1, clock_monotonic_ns() + SETTLE_MS * NS_PER_MS};
    if (!profile->experiment || !is_local(profile->experiment->folder_fd))
        return follower;
    char path[40];
    snprintf(path, sizeof path, "/proc/self/fd/%d", profile->experiment->folder_fd);
    follower.watch_fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    if (follower.watch_fd >= 0 &&
        inotify_add_watch(follower.watch_fd, path,
                          IN_MODIFY | IN_CREATE | IN_DELETE | IN_MOVED_TO) < 0)
        follower_end(&follower);
    return follower;
}

void follower_end(struct follower *follower)
{
    if (follower->watch_fd >= 0)
        close(follower->watch_fd);
    follower->watch_fd = -1;
}

int follower_fd(const struct follower *follower)
{
    return follower->due_ns == INT64_MAX ? follower->watch_fd : -1;
}

void follower_notice(struct follower *follower)
{
    follower->due_ns = MIN(follower->due_ns, clock_monotonic_ns() + SETTLE_MS * NS_PER_MS);
}

void follower_rearm(struct follower *follower)
{
    char events[4096];
    while (follower->watch_fd >= 0 && read(follower->watch_fd, events, sizeof events) > 0)
        continue;
}

void follower_schedule(struct follower *follower, const struct profile *profile)
{
    follower->due_ns = INT64_MAX;
    if (profile->recording || (profile->symbolizer && symbolizer_is_fetching(profile->symbolizer)))
        follower->due_ns = clock_monotonic_ns() + LIVE_MS * NS_PER_MS;
    else if (profile->experiment && follower->watch_fd < 0)
        follower->due_ns = clock_monotonic_ns() + UNWATCHED_MS * NS_PER_MS;
}
