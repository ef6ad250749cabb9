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

enum { FORMAT = 1, OUTPUT, METRIC, FOLD_RECURSION, BASE, BASE_EXPERIMENT, PER };

static const struct option_entry options[] = {
    {FORMAT, 0, "format", EXPORT_FORMAT_NAMES,
     "The format; by default, what the file's name implies"},
    {OUTPUT, 'o', "output", "FILE", "Write to FILE instead of standard output"},
    {METRIC, 0, "metric", "cpu|wall[|NAME]", "CPU time, running plus waiting, or another metric"},
    {FOLD_RECURSION, 0, "fold-recursion", NULL, "Merge recursive calls"},
    {BASE, 0, "base", "EXPR", "The selection to compare with, in svg or folded"},
    {BASE_EXPERIMENT, 0, "base-experiment", "EXP", "The experiment to compare with"},
    {PER, 0, "per", "total|second|interval", "Compare totals, or time per second or per interval"},
    {0},
};

static const struct usage usage = {
    .program = "hotspan export",
    .synopsis = "[EXP] --format FORMAT [-o FILE] [OPTIONS]",
    .summary = "Write an experiment, or what a filter keeps of it, in another tool's format.",
    .options = options,
    .more_options = open_options,
    .examples = "hotspan export --format svg -o flame.svg\n"
                "hotspan export test.1.er --include load --format pprof -o load.pb.gz\n"
                "hotspan export new.er --base-experiment old.er -o diff.svg",
};

struct export_request {
    const char *format;
    const char *path;
    const char *metric; /* as typed, or NULL */
    struct view_request view;
};

/* Other formats have no header in which to say what is missing. */
static void warn(const struct session *session, enum metric metric)
{
    const struct selection *kept = selection_of_metric(session->selection, metric);
    struct caveats caveats = {0};
    caveats_collect(&caveats, kept, NULL);
    array_each (caveat, &caveats)
        if (caveat->grave)
            session_notice(session, NOTICE_WARNING, "%s", caveat->text);
    caveats_free(&caveats);
    if (!kept->cpu.count && *kept->filter)
        session_notice(session, NOTICE_WARNING, "the filter keeps no samples");
}

static bool take(struct export_request *request, const struct option_parser *parser, int option,
                 struct error *error)
{
    int choice = option == FORMAT || option == PER ? options_choice(parser, error) : 0;
    if (choice < 0)
        return false;
    switch (option) {
    case FORMAT:
        request->format = parser->value;
        break;
    case OUTPUT:
        request->path = strcmp(parser->value, "-") == 0 ? NULL : parser->value;
        break;
    case METRIC:
        request->metric = parser->value;
        break;
    case FOLD_RECURSION:
        request->view.fold_recursion = true;
        break;
    case BASE:
        request->view.base = parser->value;
        return filter_state_check_expression(parser->value, error) || options_blame(parser, error);
    case BASE_EXPERIMENT:
        request->view.base_experiment = parser->value;
        break;
    default:
        request->view.per = PER_TOTAL + choice;
    }
    return true;
}

static bool is_comparison(const struct view_request *request)
{
    return request->base || request->base_experiment;
}

static bool export_session(struct session *session, const struct export_format *format,
                           struct export_request *request, struct error *error)
{
    return (!request->metric ||
            profile_find_metric(session->profile, request->metric, &request->view.metric, error)) &&
           session_open_base(session, &request->view, error) &&
           export_write(format, session->selection, &request->view, request->path, error);
}

/* The operands are the format and the file, among the options that follow --output in the table. */
static bool parse_command(struct export_request *request, const struct command_call *call,
                          struct error *error)
{
    const struct usage command = {.program = call->command->name, .options = options + OUTPUT};
    struct option_parser parser = {.usage = &command, .next = call->operands};
    for (int option; (option = options_next(&parser, error)) != OPTIONS_END;) {
        if (option == OPTIONS_OPERAND && !request->path)
            *(request->format ? &request->path : &request->format) = parser.value;
        else if (option < METRIC || option > PER)
            return option != OPTIONS_FAILED && command_misused(call, error);
        else if (!take(request, &parser, option, error))
            return false;
    }
    return request->path || command_misused(call, error);
}

/* On the screen, what was not asked for is as it is shown. */
static void follow_screen(const struct session *session, const struct export_format *format,
                          struct view_request *request)
{
    struct view_request shown = {.metric = profile_default_metric(session->profile)};
    if (session->front_end.describe_shown)
        session->front_end.describe_shown(session->front_end.context, &shown);
    request->metric = shown.metric;
    request->fold_recursion |= shown.fold_recursion;
    if (!format->compares || is_comparison(request))
        return;
    request->base = shown.base;
    request->base_experiment = shown.base_experiment;
    request->per = request->per ? request->per : shown.per;
}

bool action_export(struct session *session, const struct command_call *call, struct error *error)
{
    struct export_request request = {0};
    const struct export_format *format =
        parse_command(&request, call, error) ? export_find(request.format, NULL, error) : NULL;
    if (!format)
        return false;
    follow_screen(session, format, &request.view);
    if (strcmp(request.path, "-") == 0) {
        request.path = NULL;
        return session->front_end.show_screen
                   ? error_malformed(error, "the screen has no standard output; name a file")
                   : export_session(session, format, &request, error);
    }
    char *path = tilde_expand_word(request.path);
    const char *deed = access(path, F_OK) == 0 ? "replaced" : "wrote";
    request.path = path;
    bool written = export_session(session, format, &request, error);
    /* Opening a base closes the one before, from which the screen may have borrowed. */
    session->generation += request.view.base_experiment != NULL;
    if (written)
        session_notice(session, NOTICE_DONE, "%s %.900s%s", deed, path,
                       is_comparison(&request.view) ? " with the comparison" : "");
    free(path);
    return written;
}

static void write_export(struct session_plan *plan, struct export_request *request,
                         struct error *error)
{
    const struct export_format *format = export_find(request->format, request->path, error);
    struct printing printing = {.program = usage.program};
    plan->only_filtered_segments = !request->view.base || request->view.base_experiment;
    if (format && printing_open(&printing, plan, error)) {
        request->view.metric = profile_default_metric(printing.session->profile);
        if (export_session(printing.session, format, request, error) &&
            subcommand_flush_output(error))
            warn(printing.session, request->view.metric);
    }
    session_close(printing.session);
}

static int run(char **words, struct error *error)
{
    struct option_parser parser = {.usage = &usage, .next = words};
    struct session_plan plan = {0};
    struct export_request request = {0};
    int option;
    while ((option = open_options_next(&plan, &parser, error)) > 0)
        if (!take(&request, &parser, option, error))
            break;
    if (option == OPTIONS_END)
        write_export(&plan, &request, error);
    session_plan_free(&plan);
    return 0;
}

const struct subcommand export_subcommand = {
    "export", "Write a flame graph, or another profiler's format", &usage, run};
