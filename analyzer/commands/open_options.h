/* The options of every subcommand that opens an experiment: -f, --include, --exclude, --program,
 * --pathmap, --native and --fetch-symbols, and the operand EXP. */
#pragma once

#include "base/options.h"
#include "commands/session.h"

/* For `more_options`. Its ids are 1000 and above. */
extern const struct option_entry open_options[];

/* Takes what options_next returned and the subcommand has no case for: one of these options, the
 * operand, `--`, or a failure (which it passes on). */
bool open_options_take(struct session_plan *plan, struct option_parser *parser, int option,
                       struct error *error);

/* Like options_next, but it takes these options and the operand itself, and answers --help and
 * --version. So a result above 0 is one of the subcommand's own options. */
int open_options_next(struct session_plan *plan, struct option_parser *parser, struct error *error);
