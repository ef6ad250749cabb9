#include "hotspan-collect/archive.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/string_pool.h"
#include "experiment/binary_copy.h"
#include "experiment/block_decoder.h"

/* Code compresses better in batches. */
#define FLUSH_INTERVAL_NS NS_PER_SECOND

struct archived_binary {
    struct archive *archive;
    struct archive_key key;
    char *path;
    int fd;                   /* until it is copied */
    struct binary_copy *copy; /* from then on, unless that failed */
    int64_t bytes;
};

/* A binary to copy, or else a block to read. */
struct archive_job {
    struct archived_binary *binary;
    void *block;
};

struct archive {
    const struct experiment *experiment;
    const struct owner *owner;
    const struct record_request *request;
    bool shared;
    _Atomic int64_t bytes, other_bytes;
    atomic_int wanting_blocks; /* binaries that take functions, or may once they are copied */
    struct string_pool keys;
    pthread_t thread;
    bool has_thread; /* one that is yet to be joined */

    /* The thread's own. */
    ARRAY(struct archived_binary *) binaries;
    ARRAY(struct binary_copy *) copies; /* by the object's id in the segment, or NULL */
    uint32_t segment;
    struct block_codec codec;
    int64_t flushed_ns;

    pthread_mutex_t lock; /* over what follows */
    ARRAY(struct archive_job) jobs;
    bool working;
    struct error failure;
};

struct archive *archive_create(const struct experiment *experiment, const struct owner *owner,
                               const struct record_request *request, bool shared)
{
    struct archive *archive = memory_zeroed(1, sizeof *archive);
    archive->experiment = experiment;
    archive->owner = owner;
    archive->request = request;
    archive->shared = shared;
    pthread_mutex_init(&archive->lock, NULL);
    return archive;
}

static void join(struct archive *archive)
{
    if (archive->has_thread)
        pthread_join(archive->thread, NULL);
    archive->has_thread = false;
}

void archive_destroy(struct archive *archive)
{
    if (!archive)
        return;
    archive_finish(archive, &(struct error){0});
    array_each (binary, &archive->binaries) {
        free((*binary)->path);
        free(*binary);
    }
    array_free(&archive->binaries);
    array_free(&archive->copies);
    block_codec_free(&archive->codec);
    pthread_mutex_destroy(&archive->lock);
    array_free(&archive->jobs);
    string_pool_free(&archive->keys);
    free(archive);
}

/* The cause is in errno. */
static void fail(struct archive *archive, const char *path, const char *extent, const char *loss)
{
    const char *reason = errno == ETXTBSY ? "it changed meanwhile"
                         : errno == EDQUOT && archive->request->max_bytes
                             ? "it would take too much of --max-size"
                             : strerror(errno);
    pthread_mutex_lock(&archive->lock);
    if (!archive->failure.kind)
        error_set(&archive->failure,
                  "%s is %s archived (%s), so its %s last only while it stays in place", path,
                  extent, reason, loss);
    pthread_mutex_unlock(&archive->lock);
}

/* The stream and the archive each declare their bytes before they look at the other's. */
static bool claim(void *context, int64_t bytes)
{
    struct archived_binary *binary = context;
    struct archive *archive = binary->archive;
    int64_t limit_bytes = archive->request->max_bytes;
    int64_t total_bytes = atomic_fetch_add(&archive->bytes, bytes) + bytes;
    if (bytes > 0 && limit_bytes &&
        (total_bytes > limit_bytes / 2 || total_bytes + archive->other_bytes > limit_bytes)) {
        archive->bytes -= bytes;
        return false;
    }
    binary->bytes += bytes;
    return true;
}

static void copy_binary(struct archive *archive, struct archived_binary *binary)
{
    array_push(&archive->binaries, binary);
    /* The first rank's copy must serve ranks that run other functions. */
    struct binary_copy_plan plan = {binary->key.text,
                                    binary->path,
                                    binary->fd,
                                    archive->shared ? COPY_ALL_CODE : COPY_SAMPLED_CODE,
                                    claim,
                                    binary};
    owner_enter(archive->owner);
    binary->copy = binary_copy_create(archive->experiment, &plan);
    if (!binary->copy)
        fail(archive, binary->path, "not", "names");
    owner_leave(archive->owner);
    close(binary->fd);
    if (!binary->copy || !binary_copy_takes_functions(binary->copy))
        archive->wanting_blocks--;
}

static struct binary_copy *copy_of(const struct archive *archive,
                                   const struct object_record *object)
{
    struct archive_key key = experiment_archive_key(object);
    array_each (binary, &archive->binaries)
        if (object->kind == OBJECT_ELF && strcmp((*binary)->key.text, key.text) == 0)
            return (*binary)->copy;
    return NULL;
}

/* A binary is offered before any block defines it, so the blocks that were passed over define only
 * objects that take no functions. */
static void add_sampled_functions(struct archive *archive, const struct block_records *records)
{
    array_resize(&archive->copies, records->first_ids[TABLE_OBJECTS]);
    array_each (object, &records->objects)
        array_push(&archive->copies, copy_of(archive, object));
    array_each (location, &records->locations)
        if (archive->copies.items[location->object])
            binary_copy_add_function(archive->copies.items[location->object], location->address);
    if (clock_monotonic_ns() - archive->flushed_ns < FLUSH_INTERVAL_NS)
        return;
    archive->flushed_ns = clock_monotonic_ns();
    array_each (binary, &archive->binaries)
        if ((*binary)->copy)
            binary_copy_flush((*binary)->copy);
}

static void read_block(struct archive *archive, char *block)
{
    struct block_header header;
    struct buffer payload = {0};
    struct block_records records = {0};
    if (block_header_decode(block, &header) &&
        block_unpack(&archive->codec, &header, block + BLOCK_HEADER_BYTES, &payload) &&
        block_decode(&header, payload.items, payload.count, &records)) {
        if (header.segment != archive->segment)
            archive->copies.count = 0;
        archive->segment = header.segment;
        add_sampled_functions(archive, &records);
    }
    block_records_free(&records);
    buffer_free(&payload);
    free(block);
}

static void *work(void *context)
{
    struct archive *archive = context;
    pthread_mutex_lock(&archive->lock);
    for (size_t next = 0; next < archive->jobs.count; next++) {
        struct archive_job job = archive->jobs.items[next];
        pthread_mutex_unlock(&archive->lock);
        if (job.binary)
            copy_binary(archive, job.binary);
        else
            read_block(archive, job.block);
        pthread_mutex_lock(&archive->lock);
    }
    archive->jobs.count = 0;
    archive->working = false;
    pthread_mutex_unlock(&archive->lock);
    return NULL;
}

/* Asking dpkg or rpm would take longer than many a recording. What they install is root's, lies in
 * the system's folders and carries the package's time, in whole seconds; `make install` leaves a
 * finer one. The file must also be the one at that path here, and not only in a container. */
static bool is_packaged(const char *path, const struct stat *status)
{
    static const char *const folders[] = {"/usr/",   "/lib/", "/lib32/",
                                          "/lib64/", "/bin/", "/sbin/"};
    bool in_system = false;
    for (size_t at = 0; at < COUNT_OF(folders); at++)
        in_system |= strncmp(path, folders[at], strlen(folders[at])) == 0;
    struct stat here;
    return in_system && strncmp(path, "/usr/local/", strlen("/usr/local/")) != 0 &&
           status->st_uid == 0 && status->st_mtim.tv_nsec == 0 && stat(path, &here) == 0 &&
           file_is_same(&here, status);
}

static void submit(struct archive *archive, struct archive_job job)
{
    pthread_mutex_lock(&archive->lock);
    array_push(&archive->jobs, job);
    bool idle = !archive->working;
    archive->working = true;
    pthread_mutex_unlock(&archive->lock);
    if (!idle)
        return;
    join(archive);
    archive->has_thread = pthread_create(&archive->thread, NULL, work, archive) == 0;
    if (!archive->has_thread)
        work(archive);
}

void archive_offer(void *context, const struct object_record *object, int fd)
{
    struct archive *archive = context;
    enum archive_choice choice = archive->request->archive;
    struct archived_binary binary = {archive, experiment_archive_key(object)};
    struct stat status;
    if (choice == ARCHIVE_NONE || fstat(fd, &status) != 0 ||
        string_pool_find(&archive->keys, binary.key.text) != NO_ID ||
        (choice == ARCHIVE_AUTO && is_packaged(object->path, &status)))
        return;
    string_pool_add(&archive->keys, binary.key.text);
    binary.fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (binary.fd < 0) {
        fail(archive, object->path, "not", "names");
        return;
    }
    binary.path = memory_string(object->path);
    archive->wanting_blocks++;
    submit(archive, (struct archive_job){memory_copy(&binary, sizeof binary)});
}

void archive_follow(struct archive *archive, const void *block, size_t length)
{
    if (archive->wanting_blocks)
        submit(archive, (struct archive_job){.block = memory_copy(block, length)});
}

void archive_leave_room(struct archive *archive, int64_t other_bytes)
{
    archive->other_bytes = other_bytes;
}

int64_t archive_bytes(const struct archive *archive)
{
    return archive ? archive->bytes : 0;
}

bool archive_finish(struct archive *archive, struct error *error)
{
    join(archive);
    archive->copies.count = 0;
    array_each (binary, &archive->binaries) {
        if ((*binary)->copy && !binary_copy_close((*binary)->copy))
            fail(archive, (*binary)->path, "only partly", "instructions");
        (*binary)->copy = NULL;
    }
    *error = archive->failure;
    return !error->kind;
}

struct archive_summary archive_summarize(const struct archive *archive)
{
    struct archive_summary summary = {0};
    array_each (binary, &archive->binaries) {
        summary.count += (*binary)->bytes > 0;
        if ((*binary)->bytes > summary.largest_bytes) {
            summary.largest_path = (*binary)->path;
            summary.largest_bytes = (*binary)->bytes;
        }
    }
    return summary;
}
