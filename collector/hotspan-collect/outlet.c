#include "hotspan-collect/outlet.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

enum { MAX_WAITING_MIB = 64 };

bool outlet_open(struct outlet *outlet, struct error *error)
{
    if (isatty(STDOUT_FILENO))
        return error_set(error, "-o - writes a binary stream, and standard output is a terminal; "
                                "redirect it, or pipe it to `hotspan import - -o EXP`");
    outlet->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
    return (outlet->fd >= 0 && dup2(STDERR_FILENO, STDOUT_FILENO) >= 0) ||
           error_system(error, errno, "cannot write to standard output");
}

void outlet_close(struct outlet *outlet)
{
    if (outlet->fd >= 0)
        close(outlet->fd);
    buffer_free(&outlet->waiting);
    *outlet = (struct outlet){.fd = -1};
}

struct pollfd outlet_poll(const struct outlet *outlet)
{
    return (struct pollfd){outlet->sent < outlet->waiting.count ? outlet->fd : -1, POLLOUT, 0};
}

/* O_NONBLOCK would change the file for everyone who shares it, but a pipe that polls as writable
 * takes PIPE_BUF bytes at once. */
bool outlet_push(struct outlet *outlet, struct error *error)
{
    struct buffer *waiting = &outlet->waiting;
    for (struct pollfd room; (room = outlet_poll(outlet)).fd >= 0 && poll(&room, 1, 0) > 0;) {
        ssize_t sent = write(outlet->fd, waiting->items + outlet->sent,
                             MIN(waiting->count - outlet->sent, PIPE_BUF));
        if (sent < 0 && (errno == EAGAIN || errno == EINTR))
            break;
        if (sent < 0) {
            outlet->sent = waiting->count = 0;
            return error_system(error, errno, "cannot write the stream to standard output");
        }
        outlet->sent += (size_t)sent;
    }
    if (outlet->sent > waiting->count / 2) {
        waiting->count -= outlet->sent;
        memmove(waiting->items, waiting->items + outlet->sent, waiting->count);
        outlet->sent = 0;
    }
    return true;
}

bool outlet_write(struct outlet *outlet, const void *bytes, size_t length, struct error *error)
{
    if (outlet->waiting.count - outlet->sent > (size_t)MAX_WAITING_MIB << 20)
        return error_set(error,
                         "the reader of standard output is %d MiB behind; record to a "
                         "folder instead",
                         MAX_WAITING_MIB);
    buffer_add(&outlet->waiting, bytes, length);
    return outlet_push(outlet, error);
}
