#include "output/export/export.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/recursion.h"
#include "base/output_file.h"
#include "base/suggestion.h"

#ifdef HAVE_PPROF
#define PPROF_WRITER export_pprof
#else
#define PPROF_WRITER NULL
#endif

static const struct export_format formats[] = {
    {"folded", {".folded"}, .compares = true, .write = export_folded},
    {"pprof", {".pprof", ".pb.gz"}, .binary = true, .write = PPROF_WRITER},
    {"speedscope", {".speedscope.json"}, .write = export_speedscope},
    {"trace", {".trace.json"}, .needs_times = true, .write = export_trace},
    {"svg", {".svg"}, .compares = true, .write = export_svg},
};

static bool implies(const char *path, const struct export_format *format)
{
    for (const char *const *ending = format->endings; path && *ending; ending++)
        if (strlen(path) >= strlen(*ending) &&
            strcmp(path + strlen(path) - strlen(*ending), *ending) == 0)
            return true;
    return false;
}

const struct export_format *export_find(const char *name, const char *path, struct error *error)
{
    struct suggestion suggestion = {.typed = name ? name : ""};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (name ? strcmp(name, formats[i].name) == 0 : implies(path, &formats[i]))
            return &formats[i];
        suggestion_offer(&suggestion, formats[i].name);
    }
    if (name)
        error_malformed(error, "\"%.80s\" is not one of " EXPORT_FORMAT_NAMES, name);
    else
        error_malformed(error, "say which format with --format " EXPORT_FORMAT_NAMES);
    suggestion_append(&suggestion, error);
    return NULL;
}

static bool is_possible(const struct export_format *format, const struct profile *profile,
                        enum metric metric, struct error *error)
{
    if (!format->write)
        return error_set(error,
                         "this hotspan was built without the %s export; build it with -D%s=enabled",
                         format->name, format->name);
    if (format->needs_times && profile->traits & STREAM_TIMELESS)
        return error_set(error, "%s holds no times, which a %s needs; export it in another format",
                         profile->path, format->name);
    return metric != METRIC_WALL || profile->traits & STREAM_STATES ||
           error_set(error,
                     "%s holds no waits, which --metric wall needs; record without --no-waits",
                     profile->path);
}

static bool write_job(const struct export_format *format, struct export_job job, const char *path,
                      struct error *error)
{
    if (!path && format->binary && isatty(STDOUT_FILENO))
        return error_set(error, "%s is a binary format; name a file with -o", format->name);
    struct output_file file = {stdout};
    mode_t usual_mask = umask(0777);
    umask(usual_mask | profile_withheld_mode(job.selection->profile) |
          (job.comparison ? profile_withheld_mode(job.comparison->base->profile) : 0));
    bool opened = !path || output_file_open(&file, path);
    umask(usual_mask);
    if (!opened)
        return error_system(error, errno, "cannot create %s", path);
    job.out = file.stream;
    struct profile *folded = job.fold_recursion ? recursion_fold(job.selection->profile) : NULL;
    job.profile = folded ? folded : job.selection->profile;
    format->write(&job);
    recursion_destroy(folded);
    return !path || output_file_commit(&file) ||
           error_system(error, errno, "cannot write %s", path);
}

bool export_write(const struct export_format *format, const struct selection *selection,
                  const struct view_request *request, const char *path, struct error *error)
{
    bool compares = request->base || request->base_profile;
    if (compares && !format->compares)
        return error_malformed(error, "the %s format cannot hold a comparison; use svg or folded",
                               format->name);
    if (!is_possible(format, selection->profile, request->metric, error))
        return false;
    struct comparison *comparison =
        compares ? comparison_create(selection, view_request_comparison(request), error) : NULL;
    if (comparison && request->fold_recursion)
        comparison_fold_recursion(comparison);
    bool written = (comparison || !compares) &&
                   write_job(format,
                             (struct export_job){selection, request->metric, NULL, comparison,
                                                 request->fold_recursion},
                             path, error);
    comparison_destroy(comparison);
    return written;
}
