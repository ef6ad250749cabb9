#include "experiment/stream_store.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "experiment/layout.h"

struct part {
    unsigned number;
    int64_t first_ns, last_ns;
    uint64_t bytes;
};

struct stream_store {
    const struct experiment *experiment;
    int folder_fd;
    int status_fd;
    int part_fd;
    bool rolling;
    bool locked;
    struct part current;
    ARRAY(struct part) finished;
    uint64_t bytes;
};

static int create_file(const struct stream_store *store, const char *name)
{
    return openat(store->folder_fd, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}

static bool fail(const struct stream_store *store, struct error *error)
{
    if (errno == ENOENT || errno == ESTALE) {
        error_set(error, "%s was deleted while it was being written", store->experiment->path);
        error->system_code = ENOENT;
        return false;
    }
    return error_system(error, errno, "cannot write to %s", store->experiment->path);
}

static bool begin_part(struct stream_store *store, struct error *error)
{
    char name[32];
    store->current = (struct part){.number = store->current.number + 1};
    snprintf(name, sizeof name, LAYOUT_PART_FORMAT, store->current.number);
    if (store->part_fd >= 0)
        close(store->part_fd);
    store->part_fd = create_file(store, name);
    return store->part_fd >= 0 || fail(store, error);
}

static bool make_folder(struct stream_store *store, const char *name, struct error *error)
{
    int streams_fd = folder_open(store->experiment->folder_fd, LAYOUT_STREAMS);
    if (streams_fd >= 0 && mkdirat(streams_fd, name, 0777) == 0)
        store->folder_fd = folder_open(streams_fd, name);
    bool made = store->folder_fd >= 0 || fail(store, error);
    if (streams_fd >= 0)
        close(streams_fd);
    return made;
}

static bool hold_status(struct stream_store *store, struct error *error)
{
    store->status_fd = create_file(store, LAYOUT_STATUS);
    if (store->status_fd < 0)
        return fail(store, error);
    store->locked = fcntl(store->status_fd, F_OFD_SETLK,
                          &(struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET}) == 0;
    return store->locked || dprintf(store->status_fd, STATUS_UNLOCKED "\n") > 0 ||
           fail(store, error);
}

struct stream_store *stream_store_create(const struct experiment *experiment, const char *name,
                                         bool rolling, struct error *error)
{
    struct stream_store *store = memory_zeroed(1, sizeof *store);
    store->experiment = experiment;
    store->folder_fd = store->status_fd = store->part_fd = -1;
    store->rolling = rolling;
    if (make_folder(store, name, error) && hold_status(store, error) && begin_part(store, error))
        return store;
    stream_store_destroy(store);
    return NULL;
}

void stream_store_destroy(struct stream_store *store)
{
    if (!store)
        return;
    const int fds[] = {store->part_fd, store->status_fd, store->folder_fd};
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        if (fds[i] >= 0)
            close(fds[i]);
    array_free(&store->finished);
    free(store);
}

/* Writing to a deleted file succeeds, so its name is looked for afterwards. */
static bool part_exists(const struct stream_store *store)
{
    char name[32];
    snprintf(name, sizeof name, LAYOUT_PART_FORMAT, store->current.number);
    return fstatat(store->folder_fd, name, &(struct stat){0}, AT_SYMLINK_NOFOLLOW) == 0 ||
           (errno != ENOENT && errno != ESTALE);
}

static bool write_block(void *context, const void *block, size_t length, struct error *error)
{
    struct stream_store *store = context;
    if (!file_write_all(store->part_fd, block, length) || !part_exists(store))
        return fail(store, error);
    store->current.bytes += length;
    store->bytes += length;
    if (!store->locked)
        futimens(store->status_fd, NULL);
    return true;
}

static bool end_segment(void *context, int64_t first_ns, int64_t last_ns, struct error *error)
{
    struct stream_store *store = context;
    store->current.first_ns = first_ns;
    store->current.last_ns = last_ns;
    array_push(&store->finished, store->current);
    return begin_part(store, error);
}

struct stream_sink stream_store_sink(struct stream_store *store)
{
    return (struct stream_sink){write_block, store->rolling ? end_segment : NULL, store};
}

void stream_store_discard(struct stream_store *store,
                          bool (*unwanted)(void *context, int64_t first_ns, int64_t last_ns),
                          void *context)
{
    size_t kept = 0;
    array_each (part, &store->finished) {
        char name[32];
        snprintf(name, sizeof name, LAYOUT_PART_FORMAT, part->number);
        if (unwanted(context, part->first_ns, part->last_ns) &&
            (unlinkat(store->folder_fd, name, 0) == 0 || errno == ENOENT))
            store->bytes -= part->bytes;
        else
            store->finished.items[kept++] = *part;
    }
    store->finished.count = kept;
}

uint64_t stream_store_bytes(const struct stream_store *store)
{
    return store->bytes;
}

void stream_store_finish(struct stream_store *store, int64_t end_ns)
{
    if (store->status_fd < 0)
        return;
    /* On a full disk this fails, and readers learn of the end from the lock alone. */
    if (lseek(store->status_fd, 0, SEEK_SET) == 0)
        dprintf(store->status_fd, STATUS_ENDED "%" PRId64 "\n", MAX(end_ns, 0));
    close(store->status_fd);
    store->status_fd = -1;
}
