/* The options of a subcommand, even of one that is a separate program. */
#pragma once

#include "base/string_pool.h"
#include "commands/subcommand.h"

struct program_options {
    ARRAY_OF(struct option_entry); /* without their ids and help */
    struct string_pool strings;
};

/* Empty if the program cannot be run. */
struct program_options program_options_of(const struct subcommand *subcommand);
void program_options_free(struct program_options *options);
