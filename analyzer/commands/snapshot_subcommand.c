/* hotspan snapshot */
#include <sys/stat.h>

#include "base/quantity.h"
#include "base/text.h"
#include "commands/open_options.h"
#include "commands/printing.h"
#include "commands/subcommand.h"
#include "output/export/snapshot.h"
#include "output/export/snapshot_tar.h"

enum { OUTPUT = 1, FORCE, ARCHIVE, REDACT };

static const struct option_entry options[] = {
    {OUTPUT, 'o', "output", "OUT",
     "The new experiment's folder, or one file if it ends in .tar.zst"},
    {FORCE, 0, "force", NULL, "Replace an experiment of that name"},
    {ARCHIVE, 0, "archive", SNAPSHOT_BINARIES_NAMES,
     "Which binaries to take: those archived (auto), or also the system's and debug files (all, "
     "the default for .tar.zst)"},
    {REDACT, 0, "redact", NULL, "Leave out arguments, hosts, paths waited on, peers and texts"},
    {0},
};

static const struct usage usage = {
    .program = "hotspan snapshot",
    .synopsis = "[EXP] -o OUT [OPTIONS]",
    .summary = "Copy an experiment, or what a filter keeps of it, with its labels and "
               "binaries. The recording may go on meanwhile.",
    .options = options,
    .more_options = open_options,
    .examples = "hotspan snapshot test.1.er -o spike.er --include spike\n"
                "hotspan snapshot test.1.er -o incident.tar.zst --redact",
};

static void take_snapshot(struct session_plan *plan, const struct snapshot_plan *snapshot,
                          struct error *error)
{
    struct printing printing = {.program = usage.program};
    plan->only_filtered_segments = plan->for_copy = true;
    plan->without_symbols = snapshot->binaries != SNAPSHOT_ALL;
    if (printing_open(&printing, plan, error)) {
        const struct selection *selection = printing.session->selection;
        enum metric metric = profile_default_metric(selection->profile);
        umask(umask(0777) | profile_withheld_mode(selection->profile));
        bool written = snapshot_write(selection, snapshot, &printing.line.progress, error);
        progress_line_end(&printing.line);
        if (written)
            text_notice(
                usage.program, "%s of %s samples in %s",
                quantity_count((int64_t)selection_of_metric(selection, metric)->cpu.count).text,
                quantity_count((int64_t)selection->profile->metrics.items[metric].total_samples)
                    .text,
                snapshot->output.path);
    }
    session_close(printing.session);
}

static int run(char **words, struct error *error)
{
    struct option_parser parser = {.usage = &usage, .next = words};
    struct session_plan plan = {0};
    struct snapshot_plan snapshot = {0};
    int option, binaries = -1;
    while ((option = open_options_next(&plan, &parser, error)) > 0) {
        if (option == OUTPUT)
            snapshot.output.path = parser.value;
        else if (option == FORCE)
            snapshot.output.force = true;
        else if (option == REDACT)
            snapshot.redact = true;
        else if ((binaries = options_choice(&parser, error)) < 0)
            break;
    }
    if (option == OPTIONS_END && !snapshot.output.path) {
        error_malformed(error, "name the copy with -o, as in -o part.er or -o part.tar.zst");
    } else if (option == OPTIONS_END) {
        snapshot.binaries = binaries >= 0 ? (enum snapshot_binaries)binaries
                            : snapshot_tar_is_named(snapshot.output.path) ? SNAPSHOT_ALL
                                                                          : SNAPSHOT_ARCHIVED;
        take_snapshot(&plan, &snapshot, error);
    }
    session_plan_free(&plan);
    return 0;
}

const struct subcommand snapshot_subcommand = {
    "snapshot", "Copy an experiment, or part of it, while it is recorded", &usage, run};
