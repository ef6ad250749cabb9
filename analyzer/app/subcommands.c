#include "app/subcommands.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/program.h"
#include "base/suggestion.h"
#include "tui/subcommands.h"

extern const struct subcommand doctor_subcommand;
extern const struct subcommand export_subcommand;
extern const struct subcommand import_subcommand;
extern const struct subcommand manual_subcommand;
extern const struct subcommand report_subcommand;
extern const struct subcommand shell_subcommand;
extern const struct subcommand snapshot_subcommand;

static int run_record(char **words, struct error *error);
static int run_label(char **words, struct error *error);

static const struct subcommand record_subcommand = {
    "record", "Record an experiment from a command or a running process", NULL, run_record};
static const struct subcommand label_subcommand = {
    "label", "Name stretches of a run; the same as er_label", NULL, run_label};

/* clang-format off */
const struct subcommand *const subcommands[] = {
    &record_subcommand,
    &top_subcommand,
    &view_subcommand,
    &diff_subcommand,
    &report_subcommand,
    &shell_subcommand,
    &label_subcommand,
    &export_subcommand,
    &import_subcommand,
    &snapshot_subcommand,
    &doctor_subcommand,
    &manual_subcommand,
    NULL,
};
/* clang-format on */

const struct subcommand *subcommands_find(const char *name, struct error *error)
{
    struct suggestion suggestion = {.typed = name};
    for (const struct subcommand *const *subcommand = subcommands; *subcommand; subcommand++) {
        if (strcmp((*subcommand)->name, name) == 0)
            return *subcommand;
        suggestion_offer(&suggestion, (*subcommand)->name);
    }
    error_malformed(error, "no command \"%.80s\"", name);
    if (!suggestion.best)
        error_append(error, "; `hotspan --help` lists them");
    suggestion_append(&suggestion, error);
    return NULL;
}

const char *subcommands_program(const struct subcommand *subcommand)
{
    return subcommand == &record_subcommand  ? "hotspan-collect"
           : subcommand == &label_subcommand ? "er_label"
                                             : NULL;
}

/* The program is told the name that the user typed, for its help and its messages. */
static int become_program(const struct subcommand *subcommand, char **words, struct error *error)
{
    char *path = program_find(subcommands_program(subcommand), error);
    if (!path)
        return ERROR_FAILED;
    ARRAY(char *) arguments = {0};
    array_push(&arguments, memory_format("hotspan %s", subcommand->name));
    do
        array_push(&arguments, *words);
    while (*words++);
    execv(path, arguments.items);
    error_system(error, errno, "cannot run %s", path);
    free(arguments.items[0]);
    array_free(&arguments);
    free(path);
    return ERROR_FAILED;
}

static int run_record(char **words, struct error *error)
{
    return become_program(&record_subcommand, words, error);
}

static int run_label(char **words, struct error *error)
{
    return become_program(&label_subcommand, words, error);
}
