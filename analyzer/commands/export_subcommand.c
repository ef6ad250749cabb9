/* hotspan export, and the prompt's command of that name */
#include <readline/tilde.h>
#include <string.h>
#include <unistd.h>

#include "commands/actions.h"
#include "commands/open_options.h"
#include "commands/printing.h"
#include "commands/subcommand.h"
#include "output/export/export.h"
#include "views/caveats.h"

enum { FORMAT = 1, OUTPUT, METRIC };

static const struct option_entry options[] = {
    {FORMAT, 0, "format", EXPORT_FORMAT_NAMES,
     "The format; by default, what the file's name implies"},
    {OUTPUT, 'o', "output", "FILE", "Write to FILE instead of standard output"},
    {METRIC, 0, "metric", "cpu|wall", "Count CPU time (the default), or running plus waiting"},
    {0},
};

static const struct usage usage = {
    .program = "hotspan export",
    .synopsis = "[EXP] --format FORMAT [-o FILE] [OPTIONS]",
    .summary = "Write an experiment, or what a filter keeps of it, in another tool's format.",
    .options = options,
    .more_options = open_options,
    .examples = "hotspan export --format svg -o flame.svg\n"
                "hotspan export test.1.er --include load --format pprof -o load.pb.gz",
};

struct export_request {
    const char *format;
    const char *path;
    enum metric metric;
};

/* Other formats have no header in which to own up to what is missing. */
static void warn(const struct session *session)
{
    struct caveats caveats = {0};
    caveats_collect(&caveats, session->selection, NULL);
    array_each (caveat, &caveats)
        if (caveat->grave)
            session_notice(session, NOTICE_WARNING, "%s", caveat->text);
    caveats_free(&caveats);
    if (!session->selection->cpu.count && *session->selection->filter)
        session_notice(session, NOTICE_WARNING, "the filter keeps no samples");
}

bool action_export(struct session *session, const struct command_call *call, struct error *error)
{
    if (call->count != 2)
        return command_misused(call, error);
    const struct export_format *format = export_find(call->operands[0], NULL, error);
    if (!format)
        return false;
    if (strcmp(call->operands[1], "-") == 0)
        return session->front_end.show_screen
                   ? error_malformed(error, "the screen has no standard output; name a file")
                   : export_write(format, session->selection, METRIC_CPU, NULL, error);
    char *path = tilde_expand_word(call->operands[1]);
    const char *deed = access(path, F_OK) == 0 ? "replaced" : "wrote";
    bool written = export_write(format, session->selection, METRIC_CPU, path, error);
    if (written)
        session_notice(session, NOTICE_DONE, "%s %.900s", deed, path);
    free(path);
    return written;
}

static void write_export(struct session_plan *plan, const struct export_request *request,
                         struct error *error)
{
    const struct export_format *format = export_find(request->format, request->path, error);
    struct printing printing = {.program = usage.program};
    plan->only_filtered_segments = true;
    if (format && printing_open(&printing, plan, error) &&
        export_write(format, printing.session->selection, request->metric, request->path, error) &&
        subcommand_flush_output(error))
        warn(printing.session);
    session_close(printing.session);
}

static bool take(struct export_request *request, const struct option_parser *parser, int option,
                 struct error *error)
{
    if (option == OUTPUT) {
        request->path = strcmp(parser->value, "-") == 0 ? NULL : parser->value;
        return true;
    }
    int choice = options_choice(parser, error);
    if (option == FORMAT)
        request->format = parser->value;
    else
        request->metric = choice == METRIC_WALL ? METRIC_WALL : METRIC_CPU;
    return choice >= 0;
}

static int run(char **words, struct error *error)
{
    struct option_parser parser = {.usage = &usage, .next = words};
    struct session_plan plan = {0};
    struct export_request request = {0};
    for (bool more = true; more;) {
        int option = options_next(&parser, error);
        more = false;
        if (option == OPTIONS_END)
            write_export(&plan, &request, error);
        else if (option >= FORMAT && option <= METRIC)
            more = take(&request, &parser, option, error);
        else if (!subcommand_answers(&usage, option))
            more = open_options_take(&plan, &parser, option, error);
    }
    session_plan_free(&plan);
    return 0;
}

const struct subcommand export_subcommand = {
    "export", "Write a flame graph, or another profiler's format", &usage, run};
