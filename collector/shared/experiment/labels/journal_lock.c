#include "experiment/labels/journal_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"

#define LOCK_FILE "labels.lock"
/* A writer holds the lock for far less than this, so a lock file that lasts was left behind. */
#define ABANDONED_AFTER_NS (3 * NS_PER_SECOND)
#define FIRST_PAUSE_NS (50 * NS_PER_US)
#define LONGEST_PAUSE_NS (10 * NS_PER_MS)

/* Judged by the waiter's own clock, since hosts need not agree on the time. */
struct sighting {
    struct stat status;
    int64_t since_ns;
};

/* The lock belongs to the descriptor, so a reader in the same process cannot drop it. */
static bool set_fcntl_lock(int fd, short type)
{
    struct flock whole = {.l_type = type, .l_whence = SEEK_SET};
    return fcntl(fd, F_OFD_SETLK, &whole) == 0;
}

static void clear_if_abandoned(int folder_fd, struct sighting *sighting)
{
    struct stat status;
    if (fstatat(folder_fd, LOCK_FILE, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return;
    if (status.st_ino != sighting->status.st_ino ||
        status.st_ctim.tv_sec != sighting->status.st_ctim.tv_sec ||
        status.st_ctim.tv_nsec != sighting->status.st_ctim.tv_nsec)
        *sighting = (struct sighting){status, clock_monotonic_ns()};
    else if (clock_monotonic_ns() - sighting->since_ns > ABANDONED_AFTER_NS)
        unlinkat(folder_fd, LOCK_FILE, 0);
}

/* False on a failure that waiting will not cure. */
static bool try_once(struct journal_lock *lock, struct sighting *sighting)
{
    if (set_fcntl_lock(lock->journal_fd, F_WRLCK)) {
        lock->held = LOCK_BY_FCNTL;
        return true;
    }
    if (errno == EAGAIN || errno == EACCES || errno == EINTR)
        return true;
    int fd = openat(lock->folder_fd, LOCK_FILE, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd >= 0) {
        close(fd);
        lock->held = LOCK_BY_FILE;
        return true;
    }
    if (errno != EEXIST)
        return false;
    clear_if_abandoned(lock->folder_fd, sighting);
    return true;
}

/* Polls, because a writer that was stopped with Ctrl-Z must not hang the others for ever. */
bool journal_lock_take(struct journal_lock *lock)
{
    struct sighting sighting = {0};
    int64_t deadline_ns = clock_monotonic_ns() + JOURNAL_LOCK_PATIENCE_SECONDS * NS_PER_SECOND;
    for (int64_t pause_ns = FIRST_PAUSE_NS; try_once(lock, &sighting);
         pause_ns = MIN(pause_ns * 2, LONGEST_PAUSE_NS)) {
        if (lock->held != LOCK_NOT_HELD)
            return true;
        if (clock_monotonic_ns() > deadline_ns) {
            errno = ETIMEDOUT;
            break;
        }
        nanosleep(&(struct timespec){.tv_nsec = pause_ns}, NULL);
    }
    return false;
}

void journal_lock_release(struct journal_lock *lock)
{
    if (lock->held == LOCK_BY_FCNTL)
        set_fcntl_lock(lock->journal_fd, F_UNLCK);
    if (lock->held == LOCK_BY_FILE)
        unlinkat(lock->folder_fd, LOCK_FILE, 0);
    lock->held = LOCK_NOT_HELD;
}
