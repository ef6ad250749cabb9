/* The one-byte locks by which a ring's writer and readers show that they are alive. A lock belongs
 * to the open file, so a mapping keeps it even after the descriptor is closed. */
#pragma once

#include <fcntl.h>
#include <stdbool.h>

static inline bool ring_lock_set(int fd, unsigned byte, bool held)
{
    struct flock lock = {.l_type = held ? F_WRLCK : F_UNLCK, .l_start = byte, .l_len = 1};
    return fcntl(fd, F_OFD_SETLK, &lock) == 0;
}

/* Whether another open file holds the lock. In doubt, it does. */
static inline bool ring_lock_is_held(int fd, unsigned byte)
{
    struct flock lock = {.l_type = F_WRLCK, .l_start = byte, .l_len = 1};
    return fcntl(fd, F_OFD_GETLK, &lock) != 0 || lock.l_type != F_UNLCK;
}
