#include "profile/profile.h"

#include <fcntl.h>
#include <malloc.h>
#include <string.h>

#include "base/file.h"
#include "base/suggestion.h"
#include "experiment/labels/label_reader.h"
#include "profile/mpi.h"
#include "profile/names.h"
#include "profile/openmp.h"
#include "profile/processes.h"
#include "profile/repeats.h"
#include "profile/stream_loader.h"
#include "profile/summary.h"
#include "profile/tables.h"
#include "profile/time_order.h"
#include "profile/waits.h"

static const struct profile_change no_change = {INT64_MAX, INT64_MAX, INT64_MAX};

static struct profile *create(const char *path, struct experiment *experiment,
                              const struct profile_options *options)
{
    static const struct label_set no_labels;
    struct profile *profile = memory_zeroed(1, sizeof *profile);
    struct profile_loader *loader = profile->loader = memory_zeroed(1, sizeof *loader);
    if (options)
        loader->options = *options;
    profile->path = catalog_text(&loader->catalog, path);
    profile->experiment = experiment;
    profile->symbolizer = symbolizer_create(&(struct symbolizer_options){
        .archive_fd = experiment ? experiment->folder_fd : -1,
        .fetch_in_background = loader->options.fetch_in_background,
    });
    loader->label_reader = experiment ? label_reader_create(experiment) : NULL;
    profile->labels = experiment ? label_reader_labels(loader->label_reader) : &no_labels;
    profile->repeats = memory_zeroed(1, sizeof *profile->repeats);
    tables_begin(profile);
    return profile;
}

void profile_close(struct profile *profile)
{
    if (!profile)
        return;
    struct profile_loader *loader = profile->loader;
    array_each (stream, &loader->streams)
        stream_loader_destroy(*stream);
    array_free(&loader->streams);
    string_pool_free(&loader->stream_names);
    string_pool_free(&loader->recorded_notes);
    if (loader->label_reader)
        label_reader_destroy(loader->label_reader);
    symbolizer_destroy(profile->symbolizer);
    time_order_free(profile);
    openmp_free(profile);
    waits_free(profile);
    tables_free(profile);
    array_free(&profile->streams);
    array_free(&profile->calls);
    array_free(&profile->notes);
    array_free(profile->repeats);
    free(profile->repeats);
    experiment_close(profile->experiment);
    free(loader);
    free(profile);
}

static struct profile *load(struct profile *profile, struct progress *progress, struct error *error)
{
    if (profile_refresh(profile, progress, error))
        return profile;
    profile_close(profile);
    return NULL;
}

struct profile *profile_open(const char *path, const struct profile_options *options,
                             struct progress *progress, struct error *error)
{
    struct experiment *experiment = experiment_open(path, error);
    return experiment ? profile_open_experiment(experiment, options, progress, error) : NULL;
}

struct profile *profile_open_experiment(struct experiment *experiment,
                                        const struct profile_options *options,
                                        struct progress *progress, struct error *error)
{
    return load(create(experiment->path, experiment, options), progress, error);
}

struct profile *profile_open_stream(int fd, const char *name, const struct profile_options *options,
                                    struct progress *progress, struct error *error)
{
    struct profile *profile = create(name, NULL, options);
    array_push(&profile->loader->streams, stream_loader_create(stream_reader_create_on_file(fd)));
    return load(profile, progress, error);
}

bool profile_has_ranks(const struct profile *profile)
{
    array_each (stream, &profile->streams)
        if (stream->header.rank != RECORD_NO_RANK)
            return true;
    return false;
}

uint32_t profile_program_object(const struct profile *profile)
{
    array_each (object, &profile->objects)
        if (*object->name && *object->name != '[' && !strstr(object->name, ".so"))
            return (uint32_t)(object - profile->objects.items);
    return OBJECT_ID_NONE;
}

mode_t profile_withheld_mode(const struct profile *profile)
{
    return profile_is_folder(profile) ? experiment_withheld_mode(profile->experiment)
                                      : file_withheld_mode(AT_FDCWD, profile->path);
}

bool profile_refresh_labels(struct profile *profile, struct error *error)
{
    struct profile_loader *loader = profile->loader;
    if (!loader->label_reader)
        return true;
    if (!label_reader_refresh(loader->label_reader, error))
        return false;
    profile->labels = label_reader_labels(loader->label_reader);
    loader->damaged_labels = label_reader_damaged(loader->label_reader);
    return true;
}

static void find_new_streams(struct profile *profile)
{
    struct profile_loader *loader = profile->loader;
    struct folder_names names = {0};
    stream_reader_list(profile->experiment, &names);
    array_each (name, &names)
        if (string_pool_add(&loader->stream_names, *name) == loader->streams.count)
            array_push(&loader->streams,
                       stream_loader_create(stream_reader_create(profile->experiment, *name)));
    folder_names_free(&names);
}

/* False if `progress` interrupted it. */
static bool interpret_stacks(struct profile *profile, struct progress *progress)
{
    bool finished = names_resolve(profile, progress);
    if (openmp_settle(profile))
        finished &= names_resolve(profile, progress);
    mpi_settle(profile);
    return finished;
}

bool profile_refresh(struct profile *profile, struct progress *progress, struct error *error)
{
    struct profile_loader *loader = profile->loader;
    if (!profile_refresh_labels(profile, error))
        return false;
    if (profile->experiment)
        find_new_streams(profile);

    loader->change = no_change;
    bool changed = !profile->generation;
    bool done = true;
    array_each (stream, &loader->streams)
        done = done && stream_loader_catch_up(*stream, profile, &changed, progress, error);
    if (!done && error->system_code != EINTR)
        error_context(error, "%s", profile->path);
    time_order_settle(profile);
    if (changed)
        processes_settle(profile);
    if (changed && profile->has_programs)
        tables_add_programs(profile);
    waits_settle(profile);
    /* Which threads a filter keeps then depends on the names in their stacks. */
    if (loader->options.without_symbols && (openmp_is_loaded(profile) || mpi_is_loaded(profile)))
        loader->options.without_symbols = false;
    if (!loader->options.without_symbols)
        waits_name_locks(profile, progress);

    uint64_t symbol_generation = profile->symbol_generation;
    if (!loader->options.without_symbols && !interpret_stacks(profile, progress) && done)
        done = loader_interrupted(error);
    if (changed || profile->symbol_generation != symbol_generation)
        loader->changes[++profile->generation % CHANGES_REMEMBERED] = loader->change;
    summary_update(profile);
    return done;
}

static bool holds_much_that_is_discarded(const struct profile *profile)
{
    uint64_t found_bytes = 0, discarded_bytes = 0;
    array_each (stream, &profile->loader->streams) {
        struct stream_account account = stream_loader_account(*stream);
        found_bytes += account.found_bytes;
        discarded_bytes += account.discarded_bytes;
    }
    return discarded_bytes > (profile->recording ? found_bytes / 3 : 0);
}

#define MOVE(to, from, field) \
    ((to)->field = (from)->field, memset(&(from)->field, 0, sizeof(typeof((from)->field))))

/* Stacks and threads pile up as samples do, so starting again is the one way to drop them all. */
bool profile_forget_discarded(struct profile *profile)
{
    if (!holds_much_that_is_discarded(profile))
        return false;
    struct profile *old = memory_copy(profile, sizeof *profile);
    *profile = (struct profile){
        .path = old->path,
        .labels = old->labels,
        .generation = old->generation + CHANGES_REMEMBERED + 1,
        .symbol_generation = old->symbol_generation + 1,
        .reloads = old->reloads + 1,
        .repeats = memory_zeroed(1, sizeof *profile->repeats),
        .loader = memory_zeroed(1, sizeof *profile->loader),
    };
    MOVE(profile, old, experiment);
    MOVE(profile, old, symbolizer);
    MOVE(profile, old, objects);
    MOVE(profile, old, files);
    MOVE(profile, old, functions);
    MOVE(profile->loader, old->loader, options);
    MOVE(profile->loader, old->loader, label_reader);
    MOVE(profile->loader, old->loader, catalog);
    MOVE(profile->loader, old->loader, function_index);
    MOVE(profile->loader, old->loader, file_names);
    tables_begin(profile);
    array_each (timer, &old->timers)
        array_push(&profile->timers, (struct profile_timer){timer->record});
    for (enum metric metric = METRIC_BUILTIN_COUNT; metric < old->metrics.count; metric++)
        tables_metric(profile, &old->metrics.items[metric].record);
    profile_close(old);
#ifdef __GLIBC__
    /* Left to itself, glibc would now grow large arrays inside the heap, which they fragment. */
    mallopt(M_MMAP_THRESHOLD, 128 << 10);
    malloc_trim(0);
#endif
    return true;
}

static struct profile_change change_since(const struct profile *profile, uint64_t generation)
{
    if (profile->generation - generation > CHANGES_REMEMBERED)
        return (struct profile_change){0};
    struct profile_change all = no_change;
    while (generation++ < profile->generation) {
        const struct profile_change *one =
            &profile->loader->changes[generation % CHANGES_REMEMBERED];
        all = (struct profile_change){MIN(all.samples_ns, one->samples_ns),
                                      MIN(all.spans_ns, one->spans_ns),
                                      MIN(all.events_ns, one->events_ns)};
    }
    return all;
}

int64_t profile_changed_from_ns(const struct profile *profile, uint64_t generation)
{
    struct profile_change change = change_since(profile, generation);
    return MIN(change.samples_ns, change.spans_ns);
}

int64_t profile_samples_changed_from_ns(const struct profile *profile, uint64_t generation)
{
    return change_since(profile, generation).samples_ns;
}

int64_t profile_events_changed_from_ns(const struct profile *profile, uint64_t generation)
{
    return change_since(profile, generation).events_ns;
}

bool profile_has_metric(const struct profile *profile, enum metric metric)
{
    return metric == METRIC_CPU    ? !(profile->traits & STREAM_NO_CPU_TIME)
           : metric == METRIC_WALL ? profile->traits & STREAM_STATES
                                   : metric < profile->metrics.count;
}

enum metric profile_default_metric(const struct profile *profile)
{
    bool has_others = profile_has_metric(profile, METRIC_BUILTIN_COUNT);
    return has_others && !profile_has_metric(profile, METRIC_CPU) ? METRIC_BUILTIN_COUNT
                                                                  : METRIC_CPU;
}

bool profile_find_metric(const struct profile *profile, const char *name, enum metric *metric,
                         struct error *error)
{
    if (!name) {
        *metric = profile_default_metric(profile);
        return true;
    }
    /* From the end, since an imported profile may have a wall time of its own. */
    for (size_t id = profile->metrics.count; id-- > 0;) {
        *metric = (enum metric)id;
        if (strcmp(profile->metrics.items[id].record.name, name) == 0 &&
            (id == METRIC_WALL || profile_has_metric(profile, *metric)))
            return true;
    }
    struct suggestion suggestion = {.typed = name};
    error_malformed(error, "%s has no metric \"%.80s\"", profile->path, name);
    const char *separator = ", only ";
    for (enum metric known = METRIC_CPU; known < profile->metrics.count; known++) {
        if (!profile_has_metric(profile, known))
            continue;
        error_append(error, "%s%.80s", separator, profile->metrics.items[known].record.name);
        suggestion_offer(&suggestion, profile->metrics.items[known].record.name);
        separator = ", ";
    }
    return suggestion_append(&suggestion, error);
}
