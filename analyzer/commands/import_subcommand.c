/* hotspan import */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/quantity.h"
#include "base/text.h"
#include "commands/subcommand.h"
#include "experiment/binary_copy.h"
#include "experiment/stream_store.h"
#include "output/export/snapshot_tar.h"
#include "profile/import/import.h"
#include "profile/profile.h"

enum { OUTPUT = 1, FORCE, PROGRAM };

static const struct option_entry options[] = {
    {OUTPUT, 'o', "output", "EXP", "The new experiment's folder; by default the next test.N.er"},
    {FORCE, 0, "force", NULL, "Replace an experiment of that name"},
    {PROGRAM, 0, "program", "BINARY", "The program that wrote a mon.out or gmon.out"},
    {0},
};

static const struct usage usage = {
    .program = "hotspan import",
    .synopsis = "FILE [-o EXP] [OPTIONS]",
    .summary =
        "Make an experiment from hotspan's stream, mon.out, gmon.out, folded stacks, a pprof "
        "profile, perf.data or the text of perf script. "
        "With FILE -, read standard input; a stream can then be viewed and labelled as it arrives.",
    .options = options,
    .examples = "hotspan import perf.data -o perf.er\n"
                "ssh host hotspan-collect -o - -p 7 | hotspan import - -o live.er",
};

struct importing {
    struct import_source source;
    struct experiment_plan plan;
    struct experiment *experiment;
    bool live; /* the input may go on for hours, so it is shown as it arrives */
    struct clock_anchor zero;
};

static bool publish(void *context, const struct clock_anchor *zero, struct error *error)
{
    struct importing *importing = context;
    importing->zero = *zero;
    return !importing->live ||
           experiment_publish(importing->experiment, &importing->plan, zero, error);
}

static bool archive(void *context, const struct object_record *object, int fd, struct error *error)
{
    const struct experiment *experiment = ((struct importing *)context)->experiment;
    struct archive_key key = experiment_archive_key(object);
    struct binary_copy *copy = binary_copy_create(
        experiment, &(struct binary_copy_plan){key.text, object->path, fd, COPY_ALL_CODE});
    return (copy && binary_copy_close(copy)) ||
           error_system(error, errno, "cannot copy %s into %s", object->path, experiment->path);
}

static bool wants_nothing(void *context, const struct profile *profile, int64_t first_ns,
                          int64_t last_ns)
{
    (void)context, (void)profile, (void)first_ns, (void)last_ns;
    return false;
}

/* Reads back what was stored, since a stream is copied without being decoded. */
static void conclude(const char *path, struct stream_store *store, struct error *error)
{
    struct profile *profile = profile_open(
        path, &(struct profile_options){.without_symbols = true, .wanted = wants_nothing}, NULL,
        error);
    if (!profile)
        return;
    if (store)
        stream_store_finish(store, profile->duration_ns);
    if (profile_refresh(profile, NULL, error)) {
        array_each (note, &profile->notes)
            text_notice(usage.program, "%s", *note);
        int64_t samples =
            (int64_t)profile->metrics.items[profile_default_metric(profile)].total_samples;
        text_notice(usage.program, "%s sample%s in %s\nnext: hotspan view %s",
                    quantity_count(samples).text, samples == 1 ? "" : "s", path, path);
    }
    profile_close(profile);
}

static void import_tar(struct importing *importing, struct error *error)
{
    struct experiment *experiment = importing->experiment;
    if (snapshot_tar_unpack(importing->source.fd, importing->source.name, experiment, error) &&
        experiment_publish(experiment, &importing->plan, &experiment->zero, error))
        conclude(experiment->path, NULL, error);
    experiment_close(experiment);
}

static void import_into_experiment(struct importing *importing, struct error *error)
{
    struct stat status;
    importing->live = fstat(importing->source.fd, &status) != 0 || !S_ISREG(status.st_mode);
    umask(umask(0777) | file_withheld_mode(importing->source.fd, ""));
    importing->experiment = experiment_create(&importing->plan, error);
    experiment_remove_if_killed(importing->experiment);
    if (importing->experiment && snapshot_tar_recognises(importing->source.fd)) {
        import_tar(importing, error);
        return;
    }
    struct stream_store *store =
        importing->experiment ? stream_store_create(importing->experiment, "import", false, error)
                              : NULL;
    if (store) {
        struct progress_line line = progress_line_begin();
        importing->source.progress = &line.progress;
        bool done = import_run(
            &importing->source,
            &(struct import_target){stream_store_sink(store), publish, archive, importing}, error);
        importing->source.progress = NULL;
        progress_line_end(&line);
        if (done && (importing->live || experiment_publish(importing->experiment, &importing->plan,
                                                           &importing->zero, error)))
            conclude(importing->experiment->path, store, error);
    }
    stream_store_destroy(store);
    experiment_close(importing->experiment);
}

static void import(struct importing *importing, struct error *error)
{
    struct import_source *source = &importing->source;
    if (!source->name) {
        error_malformed(error, "name the file to import, or - for standard input");
    } else if (strcmp(source->name, "-") == 0) {
        *source = (struct import_source){STDIN_FILENO, "standard input", source->program};
        import_into_experiment(importing, error);
    } else if ((source->fd = open(source->name, O_RDONLY | O_CLOEXEC | O_NOCTTY)) >= 0) {
        import_into_experiment(importing, error);
        close(source->fd);
    } else {
        error_system(error, errno, "cannot read %s", source->name);
    }
}

static bool take_file(struct import_source *source, const char *name, struct error *error)
{
    if (source->name)
        return error_malformed(error,
                               "one file at a time: both \"%.200s\" and \"%.200s\" were given",
                               source->name, name);
    source->name = name;
    return true;
}

static int run(char **words, struct error *error)
{
    struct option_parser parser = {.usage = &usage, .next = words};
    struct importing importing = {0};
    for (int option; !error->kind && (option = options_next(&parser, error)) != OPTIONS_END;) {
        if (subcommand_answers(&usage, option))
            return 0;
        if (option == OUTPUT)
            importing.plan.path = parser.value;
        else if (option == FORCE)
            importing.plan.force = true;
        else if (option == PROGRAM)
            importing.source.program = parser.value;
        else if (option == OPTIONS_OPERAND)
            take_file(&importing.source, parser.value, error);
        while (option == OPTIONS_REST && *parser.next)
            take_file(&importing.source, *parser.next++, error);
    }
    if (!error->kind)
        import(&importing, error);
    return 0;
}

const struct subcommand import_subcommand = {
    "import", "Make an experiment from a stream or another profiler's file", &usage, run};
