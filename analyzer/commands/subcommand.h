/* A subcommand of `hotspan`. Each is defined beside its code, as
 * `const struct subcommand NAME_subcommand`, and listed in app/subcommands.c. */
#pragma once

#include "base/options.h"

struct subcommand {
    const char *name;
    const char *summary;       /* one line, with no full stop */
    const struct usage *usage; /* for the shells' completion */
    /* `words` follow the name and end with NULL. LC_CTYPE is set already. Returns the exit status;
     * if `error->kind` is set, main prints the error and ends with that status instead. Main also
     * flushes standard output and reports a failure to write it. */
    int (*run)(char **words, struct error *error);
};

/* Runs `hotspan report`, with notes in the name of `program`. */
void report_run(const char *program, char **words, struct error *error);

/* Answers OPTIONS_HELP and OPTIONS_VERSION; false for any other option. */
bool subcommand_answers(const struct usage *usage, int option);

/* Flushes standard output; call it straight after printing. False if that has failed, though with
 * no error for a reader that has seen enough, as `head` has. */
bool subcommand_flush_output(struct error *error);
