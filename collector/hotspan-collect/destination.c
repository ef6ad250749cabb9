#include "hotspan-collect/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "experiment/labels/label_editor.h"
#include "experiment/layout.h"

enum { JOIN_ATTEMPTS = 5, JOIN_PAUSE_US = 20000 };

static struct experiment_plan plan_of(struct destination *destination)
{
    return (struct experiment_plan){
        .path = destination->request->output,
        .force = destination->request->force,
        .job = destination->job->present ? destination->job->name : NULL,
        .backup = &destination->backup,
    };
}

static bool give_away(const struct destination *destination, const char *name, struct error *error)
{
    const struct owner *owner = &destination->owner;
    return fchownat(destination->experiment->folder_fd, name, owner->uid, owner->gid,
                    AT_SYMLINK_NOFOLLOW) == 0 ||
           error_system(error, errno, "cannot give %s to user %u", destination->experiment->path,
                        owner->uid);
}

/* In a root shell from `sudo -i`, the current folder is often root's alone. */
static bool create(struct destination *destination, struct error *error)
{
    struct experiment_plan plan = plan_of(destination);
    owner_enter(&destination->owner);
    destination->experiment = experiment_create(&plan, error);
    owner_leave(&destination->owner);
    if (destination->experiment || !destination->owner.uid || error->system_code != EACCES)
        return destination->experiment;
    destination->root_only_place = true;
    destination->experiment = experiment_create(&plan, error);
    return destination->experiment && give_away(destination, LAYOUT_STREAMS, error);
}

static bool publish(struct destination *destination, const struct clock_anchor *zero,
                    struct error *error)
{
    struct experiment_plan plan = plan_of(destination);
    if (destination->root_only_place)
        return experiment_publish(destination->experiment, &plan, zero, error) &&
               give_away(destination, LAYOUT_METADATA, error) && give_away(destination, ".", error);
    owner_enter(&destination->owner);
    bool published = experiment_publish(destination->experiment, &plan, zero, error);
    owner_leave(&destination->owner);
    return published;
}

static void close_experiment(struct destination *destination)
{
    if (!destination->root_only_place)
        owner_enter(&destination->owner);
    experiment_close(destination->experiment);
    owner_leave(&destination->owner);
    destination->experiment = NULL;
}

static bool join(struct destination *destination)
{
    struct error ignored;
    owner_enter(&destination->owner);
    destination->experiment = experiment_open(destination->request->output, &ignored);
    owner_leave(&destination->owner);
    if (destination->experiment &&
        strcmp(destination->experiment->job, destination->job->name) != 0)
        close_experiment(destination);
    return destination->experiment;
}

/* All the ranks try to make the experiment, and those that lose join it. With --force, one may
 * look just as another is taking the old experiment away. */
static bool create_or_join(struct destination *destination, struct error *error)
{
    for (int attempt = 1;; attempt++) {
        struct clock_anchor zero = clock_anchor_now();
        if (create(destination, error) && publish(destination, &zero, error))
            return true;
        close_experiment(destination);
        if (error->system_code != EEXIST)
            return false;
        if (join(destination))
            return true;
        if (!destination->request->force || attempt == JOIN_ATTEMPTS)
            return false;
        usleep(JOIN_PAUSE_US);
    }
}

static bool open_store(struct destination *destination, struct error *error)
{
    const struct mpi_job *job = destination->job;
    char *name = job->present ? memory_format("rank-%d", job->rank) : memory_string("main");
    owner_enter(&destination->owner);
    destination->store =
        stream_store_create(destination->experiment, name, destination->request->keep_ns, error);
    owner_leave(&destination->owner);
    free(name);
    if (destination->store) {
        destination->store_sink = stream_store_sink(destination->store);
    } else if (error->system_code == EEXIST) {
        error_set(error, "%s already holds a rank %d; remove it, or choose another name with -o",
                  destination->experiment->path, job->rank);
        error->system_code = EEXIST;
    }
    return destination->store;
}

bool destination_open(struct destination *destination, const struct record_request *request,
                      const struct mpi_job *job, struct error *error)
{
    *destination = (struct destination){.request = request, .job = job, .outlet.fd = -1};
    if (record_request_streams(request))
        return outlet_open(&destination->outlet, error);
    owner_detect(&destination->owner);
    if (!(job->present ? create_or_join(destination, error) : create(destination, error)) ||
        !open_store(destination, error))
        return false;
    destination->archive =
        archive_create(destination->experiment, &destination->owner, request, job->present);
    return true;
}

bool destination_settle_backup(struct destination *destination, bool restore)
{
    if (!destination->backup.name)
        return false;
    if (!destination->root_only_place)
        owner_enter(&destination->owner);
    bool restored = restore && destination->experiment &&
                    experiment_backup_restore(&destination->backup, destination->experiment->path);
    experiment_backup_remove(&destination->backup);
    owner_leave(&destination->owner);
    return restored;
}

void destination_close(struct destination *destination)
{
    destination_settle_backup(destination, false);
    archive_destroy(destination->archive);
    retention_free(&destination->retention);
    if (destination->labels)
        label_editor_destroy(destination->labels);
    if (destination->store)
        stream_store_destroy(destination->store);
    close_experiment(destination);
    outlet_close(&destination->outlet);
    owner_free(&destination->owner);
}

int destination_open_output(struct destination *destination, struct error *error)
{
    if (!destination->root_only_place)
        owner_enter(&destination->owner);
    int fd = openat(destination->experiment->folder_fd, EXPERIMENT_OUTPUT,
                    O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0666);
    int cause = errno;
    owner_leave(&destination->owner);
    if (fd < 0)
        error_system(error, cause, "cannot store the output in %s", destination->experiment->path);
    else if (destination->root_only_place)
        give_away(destination, EXPERIMENT_OUTPUT, error);
    return fd;
}

static bool write_block(void *context, const void *block, size_t length, struct error *error)
{
    struct destination *destination = context;
    destination->written_bytes += (int64_t)length;
    if (!destination->store)
        return outlet_write(&destination->outlet, block, length, error);
    owner_enter(&destination->owner);
    bool written =
        destination->store_sink.write(destination->store_sink.context, block, length, error);
    owner_leave(&destination->owner);
    archive_follow(destination->archive, block, length);
    return written;
}

static bool end_segment(void *context, int64_t first_ns, int64_t last_ns, struct error *error)
{
    struct destination *destination = context;
    const struct stream_sink *sink = &destination->store_sink;
    owner_enter(&destination->owner);
    bool ended = !sink->end_segment || sink->end_segment(sink->context, first_ns, last_ns, error);
    owner_leave(&destination->owner);
    return ended;
}

static bool has_room(void *context, size_t length)
{
    const struct destination *destination = context;
    enum { METADATA_BYTES = 512 };
    int64_t limit_bytes = destination->request->max_bytes;
    if (destination->archive)
        archive_leave_room(destination->archive,
                           (int64_t)(stream_store_bytes(destination->store) + length) +
                               METADATA_BYTES);
    return !limit_bytes ||
           destination_bytes(destination) + (int64_t)length + METADATA_BYTES <= limit_bytes;
}

struct stream_sink destination_sink(struct destination *destination)
{
    return (struct stream_sink){write_block, end_segment, destination, has_room};
}

bool destination_publish(struct destination *destination, const struct clock_anchor *zero,
                         struct error *error)
{
    destination->zero = *zero;
    return !destination->experiment || destination->job->present ||
           publish(destination, zero, error);
}

static int64_t experiment_time_ns(const struct destination *destination, int64_t monotonic_ns)
{
    return clock_anchor_distance_ns(&destination->experiment->zero, &destination->zero) +
           (monotonic_ns - destination->zero.monotonic_ns);
}

bool destination_label(struct destination *destination, const char *name, int64_t start_ns,
                       int64_t stop_ns, struct error *error)
{
    if (!destination->experiment)
        return error_set(error, "a stream on standard output carries no labels");
    struct label_addition addition = {
        .name = name,
        .start = {experiment_time_ns(destination, start_ns)},
        .stop = {experiment_time_ns(destination, stop_ns)},
    };
    if (!destination->labels)
        destination->labels = label_editor_create(destination->experiment, false);
    owner_enter(&destination->owner);
    bool added = label_editor_add(destination->labels, &addition, 1, error);
    owner_leave(&destination->owner);
    return added;
}

bool destination_discard_old(struct destination *destination, int64_t now_ns, struct error *error)
{
    struct retention *retention = &destination->retention;
    int64_t zero_ns = destination->zero.monotonic_ns;
    owner_enter(&destination->owner);
    if (!retention->reader)
        *retention = (struct retention){
            .keep_ns = destination->request->keep_ns,
            .offset_ns = experiment_time_ns(destination, zero_ns),
            .experiment = destination->experiment,
            .reader = label_reader_create(destination->experiment),
        };
    bool applied = retention_apply(retention, destination->store, now_ns - zero_ns, error);
    owner_leave(&destination->owner);
    return applied;
}

void destination_finish(struct destination *destination, int64_t end_ns)
{
    if (!destination->store)
        return;
    owner_enter(&destination->owner);
    stream_store_finish(destination->store, MAX(experiment_time_ns(destination, end_ns), 0));
    owner_leave(&destination->owner);
}

const char *destination_name(const struct destination *destination)
{
    return destination->experiment ? destination->experiment->path : "-";
}

int64_t destination_bytes(const struct destination *destination)
{
    if (!destination->store)
        return destination->written_bytes;
    return (int64_t)stream_store_bytes(destination->store) + archive_bytes(destination->archive);
}
