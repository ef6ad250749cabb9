/* The ways into the full-screen analyzer. */
#pragma once

#include "commands/subcommand.h"

extern const struct subcommand view_subcommand;
extern const struct subcommand top_subcommand;
extern const struct subcommand diff_subcommand;
