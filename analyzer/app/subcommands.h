/* The table of subcommands, which dispatch, help and the shells' completion all read. */
#pragma once

#include "commands/subcommand.h"

/* In the order of help; ends with NULL. */
extern const struct subcommand *const subcommands[];

/* Fails as ERROR_MALFORMED, with a suggestion. */
const struct subcommand *subcommands_find(const char *name, struct error *error);
/* The separate program that does a subcommand's work, or NULL. */
const char *subcommands_program(const struct subcommand *subcommand);
