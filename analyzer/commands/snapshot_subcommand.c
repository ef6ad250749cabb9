/* hotspan snapshot */
#include <sys/stat.h>

#include "base/quantity.h"
#include "base/text.h"
#include "commands/open_options.h"
#include "commands/printing.h"
#include "commands/subcommand.h"
#include "output/export/snapshot.h"

enum { OUTPUT = 1, FORCE };

static const struct option_entry options[] = {
    {OUTPUT, 'o', "output", "OUT", "The new experiment's folder"},
    {FORCE, 0, "force", NULL, "Replace an experiment of that name"},
    {0},
};

static const struct usage usage = {
    .program = "hotspan snapshot",
    .synopsis = "[EXP] -o OUT [OPTIONS]",
    .summary = "Copy an experiment, or what a filter keeps of it, with its labels and archived "
               "binaries. The recording may go on meanwhile.",
    .options = options,
    .more_options = open_options,
    .examples = "hotspan snapshot test.1.er -o spike.er --include spike",
};

static void take_snapshot(struct session_plan *plan, const struct experiment_plan *output,
                          struct error *error)
{
    struct printing printing = {.program = usage.program};
    plan->only_filtered_segments = plan->without_symbols = true;
    if (!output->path) {
        error_malformed(error, "name the copy with -o, as in -o part.er");
    } else if (printing_open(&printing, plan, error)) {
        const struct selection *selection = printing.session->selection;
        umask(umask(0777) | profile_withheld_mode(selection->profile));
        char *path = snapshot_write(selection, output, &printing.line.progress, error);
        progress_line_end(&printing.line);
        if (path)
            text_notice(usage.program, "%s of %s samples in %s",
                        quantity_count((int64_t)selection->cpu.count).text,
                        quantity_count((int64_t)selection->profile->total_samples).text, path);
        free(path);
    }
    session_close(printing.session);
}

static int run(char **words, struct error *error)
{
    struct option_parser parser = {.usage = &usage, .next = words};
    struct session_plan plan = {0};
    struct experiment_plan output = {0};
    int option;
    while ((option = options_next(&parser, error)) != OPTIONS_END) {
        if (option == OUTPUT)
            output.path = parser.value;
        else if (option == FORCE)
            output.force = true;
        else if (subcommand_answers(&usage, option) ||
                 !open_options_take(&plan, &parser, option, error))
            break;
    }
    if (option == OPTIONS_END)
        take_snapshot(&plan, &output, error);
    session_plan_free(&plan);
    return 0;
}

const struct subcommand snapshot_subcommand = {
    "snapshot", "Copy an experiment, or part of it, while it is recorded", &usage, run};
