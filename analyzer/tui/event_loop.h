/* The analyzer from its first screen to the user's leaving. */
#pragma once

#include "commands/session.h"

struct collector;

/* Opens the experiment, with progress, and runs the screen on the open terminal.
 * `collector` is the one recording it, or NULL. `command`, unless NULL, is the words of one to run
 * first, whose failure ends it. */
bool event_loop_run(const struct session_plan *plan, struct collector *collector,
                    const char *const *command, struct error *error);
