#include "experiment/labels/journal_follower.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/compatibility.h"
#include "experiment/labels/journal_record.h"

enum { CHUNK_BYTES = 128 * 1024 };

bool journal_follower_is_current(const struct journal_follower *follower, const struct stat *status)
{
    const struct stat *seen = &follower->seen;
    return seen->st_ino == status->st_ino && seen->st_size == status->st_size &&
           seen->st_mtim.tv_sec == status->st_mtim.tv_sec &&
           seen->st_mtim.tv_nsec == status->st_mtim.tv_nsec;
}

void journal_follower_restart(struct journal_follower *follower)
{
    uint64_t generation = follower->model.set.generation;
    label_model_free(&follower->model);
    *follower = (struct journal_follower){
        .model.set.generation = generation + 1,
        .restarts = follower->restarts + 1,
    };
}

static bool read_last_bytes(const struct journal_follower *follower, int fd, char *bytes)
{
    int64_t length = MIN(follower->model.offset, (int64_t)sizeof follower->last_bytes);
    memset(bytes, 0, sizeof follower->last_bytes);
    return pread(fd, bytes, (size_t)length, follower->model.offset - length) == length;
}

static bool was_rewritten(const struct journal_follower *follower, int fd)
{
    char bytes[sizeof follower->last_bytes];
    return follower->model.offset && (!read_last_bytes(follower, fd, bytes) ||
                                      memcmp(bytes, follower->last_bytes, sizeof bytes) != 0);
}

/* Applies the lines that the last `fresh` bytes of `pending` complete. */
static void consume(struct label_model *model, struct buffer *pending, size_t fresh)
{
    const char *chunk = pending->items + pending->count - fresh;
    size_t used = 0;
    if (memchr(chunk, '\n', fresh)) {
        used = label_model_read(model, pending->items, pending->count);
    } else if (fresh == CHUNK_BYTES && chunk[0] == '\0') {
        /* No record holds a zero. This is a hole, which may be far larger than the disk it takes;
         * what remains of its line will count as damaged. */
        used = pending->count;
        model->offset += (int64_t)used;
    }
    if (used)
        memmove(pending->items, pending->items + used, pending->count - used);
    pending->count -= used;
}

static bool read_up_to(struct label_model *model, int fd, int64_t size_bytes)
{
    struct buffer pending = {0};
    ssize_t got = 1;
    for (int64_t at = model->offset; at < size_bytes && got > 0; at += got) {
        size_t wanted = (size_t)MIN(size_bytes - at, CHUNK_BYTES);
        array_reserve(&pending, pending.count + wanted);
        got = TEMP_FAILURE_RETRY(pread(fd, pending.items + pending.count, wanted, at));
        if (got > 0) {
            pending.count += (size_t)got;
            consume(model, &pending, (size_t)got);
        }
    }
    int code = errno;
    buffer_free(&pending);
    errno = code;
    return got >= 0;
}

bool journal_follower_read(struct journal_follower *follower, int fd)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return false;
    if (!S_ISREG(status.st_mode) || status.st_size > JOURNAL_MAX_BYTES) {
        errno = S_ISREG(status.st_mode) ? EFBIG : EINVAL;
        return false;
    }
    if (was_rewritten(follower, fd))
        journal_follower_restart(follower);
    bool done = read_up_to(&follower->model, fd, status.st_size);
    int code = errno;
    read_last_bytes(follower, fd, follower->last_bytes);
    if (done)
        follower->seen = status;
    errno = code;
    return done;
}
