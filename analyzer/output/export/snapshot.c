#include "output/export/snapshot.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/folder.h"
#include "base/quantity.h"
#include "experiment/experiment_files.h"
#include "experiment/labels/label_copy.h"
#include "experiment/stream_store.h"
#include "output/export/snapshot_stream.h"

static struct clock_anchor zero_of(const struct profile *profile)
{
    struct clock_anchor zero = {0};
    if (profile->experiment)
        zero = profile->experiment->zero;
    else if (profile->streams.count)
        zero = profile->streams.items[0].header.zero;
    bool sane = zero.monotonic_ns >= 0 && zero.monotonic_ns <= QUANTITY_MAX_NS;
    return sane ? zero : (struct clock_anchor){.wall_ns = zero.wall_ns};
}

static void write_remarks(const struct selection *selection, struct stream_writer *writer)
{
    const struct profile *profile = selection->profile;
    for (unsigned counter = 0; counter < COUNTER_COUNT; counter++)
        stream_writer_count(writer, counter, profile->counters[counter]);
    if (*selection->filter) {
        char *note = memory_format("This snapshot holds only what the filter `%s` kept of %s.",
                                   selection->filter, profile->path);
        stream_writer_note(writer, note);
        free(note);
    }
    array_each (note, &profile->notes)
        stream_writer_note(writer, *note);
}

static bool write_stream(const struct snapshot_source *source, uint32_t id,
                         const struct experiment *copy, struct error *error)
{
    const struct profile *profile = source->selection->profile;
    const struct profile_stream *stream = &profile->streams.items[id];
    char name[16];
    snprintf(name, sizeof name, "%u", id);
    struct stream_store *store = stream_store_create(copy, name, false, error);
    if (!store)
        return false;
    struct stream_header header = stream->header;
    header.zero = zero_of(profile);
    struct stream_writer *writer = stream_writer_create(&header, stream_store_sink(store), 0);
    if (!id)
        write_remarks(source->selection, writer);
    snapshot_stream_write(source, id, writer);
    enum ending ending = stream->complete || stream->recording ? ENDING_COMPLETE : ENDING_CUT_SHORT;
    bool done = stream_writer_finish(writer, source->zero_ns + stream->end_ns, ending, error);
    stream_writer_destroy(writer);
    stream_store_finish(store, stream->end_ns);
    stream_store_destroy(store);
    return done;
}

/* One that is absent is no failure. */
static bool copy_inner_file(int from_fd, const struct experiment *copy, const char *name,
                            const struct object_record *object, struct error *error)
{
    int fd = experiment_files_open(from_fd, name);
    if (fd < 0)
        return errno == ENOENT || error_system(error, errno, "cannot copy the experiment's %s",
                                               object ? object->path : name);
    bool done = object ? experiment_files_archive(copy, object, fd, error)
                       : experiment_files_add(copy, name, fd, error);
    close(fd);
    return done;
}

static bool copy_files(const struct snapshot_source *source, const struct experiment *copy,
                       struct error *error)
{
    const struct profile *profile = source->selection->profile;
    int folder_fd = profile->experiment->folder_fd;
    bool done = true;
    int binaries_fd = folder_open(folder_fd, EXPERIMENT_BINARIES);
    if (binaries_fd < 0)
        return done;
    for (size_t id = 0; done && id < profile->objects.count; id++) {
        const struct object_record *object = &profile->objects.items[id].record;
        done =
            !source->used_objects[id] ||
            copy_inner_file(binaries_fd, copy, experiment_archive_key(object).text, object, error);
    }
    close(binaries_fd);
    return done;
}

char *snapshot_write(const struct selection *selection, const struct experiment_plan *plan,
                     struct progress *progress, struct error *error)
{
    const struct profile *profile = selection->profile;
    struct experiment *copy = experiment_create(plan, error);
    if (!copy)
        return NULL;
    struct clock_anchor zero = zero_of(profile);
    struct snapshot_source source = {selection, thread_time_of(selection), zero.monotonic_ns,
                                     memory_zeroed(profile->objects.count, sizeof(bool))};
    bool done = true;
    for (uint32_t id = 0; done && id < profile->streams.count; id++) {
        progress_report(progress, "Writing the snapshot", id, profile->streams.count);
        done = write_stream(&source, id, copy, error);
    }
    done = done && label_copy(profile->labels, true, copy, error) &&
           (!profile->experiment || copy_files(&source, copy, error)) &&
           experiment_publish(copy, plan, &zero, error);
    char *path = done ? memory_string(copy->path) : NULL;
    thread_time_free(&source.samples);
    free(source.used_objects);
    experiment_close(copy);
    return path;
}
