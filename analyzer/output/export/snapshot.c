#include "output/export/snapshot.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/quantity.h"
#include "experiment/binary_copy.h"
#include "experiment/labels/label_copy.h"
#include "experiment/stream_store.h"
#include "output/export/snapshot_stream.h"
#include "output/export/snapshot_tar.h"

#define FILTER_NOTE "This snapshot holds only what the filter"
#define REDACTED_FILTER_NOTE "This snapshot holds only what a filter kept of its original."

static struct clock_anchor zero_of(const struct profile *profile, bool redact)
{
    struct clock_anchor zero = {0};
    if (profile->experiment)
        zero = profile->experiment->zero;
    else if (profile->streams.count)
        zero = profile->streams.items[0].header.zero;
    if (redact)
        memset(zero.boot_id, 0, sizeof zero.boot_id);
    bool sane = zero.monotonic_ns >= 0 && zero.monotonic_ns <= QUANTITY_MAX_NS;
    return sane ? zero : (struct clock_anchor){.wall_ns = zero.wall_ns};
}

static void write_remarks(const struct snapshot_source *source, struct stream_writer *writer)
{
    const struct selection *selection = source->selection;
    const struct profile *profile = selection->profile;
    for (unsigned counter = 0; counter < COUNTER_COUNT; counter++)
        stream_writer_count(writer, counter, profile->counters[counter]);
    if (*selection->filter && source->redact) {
        stream_writer_note(writer, REDACTED_FILTER_NOTE);
    } else if (*selection->filter) {
        char *note =
            memory_format(FILTER_NOTE " `%s` kept of %s.", selection->filter, profile->path);
        stream_writer_note(writer, note);
        free(note);
    }
    /* That of an earlier snapshot quotes its filter. */
    array_each (note, &profile->notes)
        stream_writer_note(
            writer, source->redact && strstr(*note, FILTER_NOTE) ? REDACTED_FILTER_NOTE : *note);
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
    header.zero = zero_of(profile, source->redact);
    char *program = snapshot_stream_program(header.command);
    if (source->redact) {
        header.command = program;
        header.host = "";
    }
    header.traits &= ~(uint32_t)STREAM_WAITS_SAMPLED; /* the estimates are copied as they are */
    struct stream_writer *writer = stream_writer_create(&header, stream_store_sink(store), 0);
    free(program);
    if (!id)
        write_remarks(source, writer);
    snapshot_stream_write(source, id, writer);
    enum ending ending = stream->complete || stream->recording ? ENDING_COMPLETE : ENDING_CUT_SHORT;
    bool done = stream_writer_finish(writer, source->zero_ns + stream->end_ns, ending, error);
    stream_writer_destroy(writer);
    stream_store_finish(store, stream->end_ns);
    stream_store_destroy(store);
    return done;
}

/* The original's copies of a binary and of its debug files all begin with its key. */
static bool copy_archived(const struct experiment *original, const struct object_record *object,
                          const struct experiment *copy, struct error *error)
{
    int folder_fd = original ? folder_open(original->folder_fd, EXPERIMENT_BINARIES) : -1;
    if (folder_fd < 0)
        return true;
    struct archive_key key = experiment_archive_key(object);
    struct folder_names names = {0};
    folder_list(folder_fd, &names);
    bool done = true;
    array_each (name, &names) {
        struct stat status;
        if (!done || strcspn(*name, ".") != strlen(key.text) ||
            strncmp(*name, key.text, strlen(key.text)) != 0)
            continue;
        /* A link in a stranger's experiment could lead to any file of ours. */
        if (fstatat(folder_fd, *name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
            !S_ISREG(status.st_mode))
            continue;
        int fd = openat(folder_fd, *name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
        struct binary_copy *made =
            fd < 0 ? NULL
                   : binary_copy_create(copy,
                                        &(struct binary_copy_plan){*name, NULL, fd, COPY_EXACTLY});
        done = (made && binary_copy_close(made)) ||
               error_system(error, errno, "cannot copy the archived %s into %s", object->path,
                            copy->path);
        if (fd >= 0)
            close(fd);
    }
    folder_names_free(&names);
    close(folder_fd);
    return done;
}

/* A binary that was run under two paths is two objects, and has one copy. */
static bool is_same_file(const struct profile *profile, uint32_t first, uint32_t second)
{
    const char *build_id = profile->objects.items[first].record.build_id;
    return first == second ||
           (*build_id && strcmp(build_id, profile->objects.items[second].record.build_id) == 0);
}

static bool copy_file(const struct snapshot_source *source, uint32_t object,
                      const struct binary_file *file, const struct experiment *copy,
                      struct error *error)
{
    const struct profile *profile = source->selection->profile;
    struct binary *binary = profile->objects.items[object].binary;
    int fd = file_open_regular(AT_FDCWD, file->path);
    struct binary_copy *made =
        fd < 0 ? NULL
               : binary_copy_create(copy, &(struct binary_copy_plan){file->archive_name, file->path,
                                                                     fd, COPY_SAMPLED_CODE});
    bool takes_code = made && file->is_code && binary_copy_takes_functions(made);
    for (size_t id = 0; takes_code && id < profile->locations.count; id++) {
        const struct profile_location *location = &profile->locations.items[id];
        uint64_t address;
        if (source->used_locations[id] && is_same_file(profile, location->object, object) &&
            binary_virtual_address(binary, location->address, &address))
            binary_copy_add_function(made, address);
    }
    bool done = (made && binary_copy_close(made)) ||
                error_system(error, errno, "cannot copy %s into %s", file->path, copy->path);
    if (fd >= 0)
        close(fd);
    return done;
}

static bool copy_binaries(const struct snapshot_source *source, enum snapshot_binaries binaries,
                          const struct experiment *copy, struct progress *progress,
                          struct error *error)
{
    const struct profile *profile = source->selection->profile;
    bool *used = memory_zeroed(profile->objects.count, sizeof *used);
    for (size_t id = 0; id < profile->locations.count; id++)
        used[profile->locations.items[id].object] |= source->used_locations[id];
    array_each (lock, &profile->wait_objects)
        if (lock->object != NO_ID)
            used[lock->object] = true;
    bool done = true;
    for (uint32_t id = 0; done && binaries != SNAPSHOT_NO_BINARIES && id < profile->objects.count;
         id++) {
        const struct profile_object *object = &profile->objects.items[id];
        if (!used[id])
            continue;
        progress_report(progress, "Copying binaries", id, profile->objects.count);
        struct binary_file file;
        for (size_t next = 0; done && binaries == SNAPSHOT_ALL && object->binary &&
                              binary_next_file(object->binary, &next, &file);)
            done = copy_file(source, id, &file, copy, error);
        /* These come second, since a live recording's excerpts lack its latest functions. */
        done = done && copy_archived(profile->experiment, &object->record, copy, error);
    }
    free(used);
    return done;
}

static struct experiment *create_copy(const struct experiment_plan *plan, struct error *error)
{
    if (!snapshot_tar_is_named(plan->path))
        return experiment_create(plan, error);
    if (plan->force || access(plan->path, F_OK) != 0)
        return experiment_create_temporary(plan->path, error);
    error_set(error, "%s already exists; choose another name with -o, or replace it with --force",
              plan->path);
    return NULL;
}

bool snapshot_write(const struct selection *selection, const struct snapshot_plan *plan,
                    struct progress *progress, struct error *error)
{
    const struct profile *profile = selection->profile;
    struct experiment *copy = create_copy(&plan->output, error);
    if (!copy)
        return false;
    experiment_remove_if_killed(copy);
    copy->zero = zero_of(profile, plan->redact);
    struct snapshot_source source = {selection, thread_time_of(selection), copy->zero.monotonic_ns,
                                     memory_zeroed(profile->locations.count, sizeof(bool)),
                                     plan->redact};
    bool done = true;
    for (uint32_t id = 0; done && id < profile->streams.count; id++) {
        progress_report(progress, "Writing the snapshot", id, profile->streams.count);
        done = write_stream(&source, id, copy, error);
    }
    done = done && label_copy(profile->labels, !plan->redact, copy, error) &&
           copy_binaries(&source, plan->binaries, copy, progress, error) &&
           (snapshot_tar_is_named(plan->output.path)
                ? snapshot_tar_pack(copy, error)
                : experiment_publish(copy, &plan->output, &copy->zero, error));
    thread_time_free(&source.samples);
    free(source.used_locations);
    experiment_close(copy);
    return done;
}
