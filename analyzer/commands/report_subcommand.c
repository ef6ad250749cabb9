/* hotspan report */
#include <string.h>

#include "base/text.h"
#include "commands/open_options.h"
#include "commands/printing.h"
#include "commands/subcommand.h"
#include "commands/view_options.h"

static const struct usage usage = {
    .program = "hotspan report",
    .synopsis = "[EXP] [--view VIEW] [OPTIONS]",
    .summary = "Print one view of an experiment, by default the newest in this folder, as text, "
               "CSV or JSON.",
    .options = view_options,
    .more_options = open_options,
    .examples = "hotspan report\n"
                "hotspan report test.1.er --include load --exclude warmup\n"
                "hotspan report --view callers --function main\n"
                "hotspan report --view lines -f 'time in 1.5..2:00' --format json",
};

static void print_views(void)
{
    puts("\nViews:");
    for (const struct view *const *view = view_catalog; *view; view++)
        printf("  %-11s%s\n", (*view)->name, (*view)->summary);
}

/* The blocks' headers count only the samples of CPU time, so none can be skipped for the others. */
static bool names_counted_metric(const char *name)
{
    return name && strcmp(name, "cpu") != 0 && strcmp(name, "wall") != 0;
}

static void print_report(const char *program, struct session_plan *plan, struct view_choice *choice,
                         struct error *error)
{
    if (!view_options_finish(choice, error))
        return;
    const struct option_entry *unheeded = view_options_unheeded(choice);
    if (unheeded)
        text_notice(program, "--%s has no effect on the %s view; choose another with --view",
                    unheeded->name, choice->view->name);
    plan->without_symbols = !(choice->view->needs & NEEDS_SYMBOLS);
    plan->only_filtered_segments =
        !(choice->view->needs & NEEDS_ALL_SEGMENTS) && !names_counted_metric(choice->metric);
    struct printing printing = {.program = program};
    if (printing_open(&printing, plan, error) &&
        profile_find_metric(printing.session->profile, choice->metric, &choice->request.metric,
                            error))
        printing.session->front_end.show_view(&printing, choice->view, &choice->request, error);
    session_close(printing.session);
}

void report_run(const char *program, char **words, struct error *error)
{
    struct option_parser parser = {.usage = &usage, .next = words};
    struct session_plan plan = {0};
    struct view_choice choice = {0};
    int option;
    while ((option = open_options_next(&plan, &parser, error)) > 0)
        if (!view_options_take(&choice, &parser, error))
            break;
    if (option == OPTIONS_END)
        print_report(program, &plan, &choice, error);
    else if (option == OPTIONS_HELP)
        print_views();
    session_plan_free(&plan);
}

static int run(char **words, struct error *error)
{
    report_run(usage.program, words, error);
    return 0;
}

const struct subcommand report_subcommand = {
    "report",
    "Print one view as text, CSV or JSON",
    &usage,
    run,
};
