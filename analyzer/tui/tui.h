/* The full-screen analyzer's two programs. `argv[0]` is the subcommand's name, and the words end
 * with NULL. Each returns the exit status; where that comes of a failure, `error` is filled. */
#pragma once

#include "base/options.h"

extern const struct usage tui_view_usage;
extern const struct usage tui_top_usage;

int tui_view_main(char **argv, struct error *error);
int tui_top_main(char **argv, struct error *error);
