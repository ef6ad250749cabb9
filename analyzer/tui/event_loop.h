/* The analyzer from its first screen to the user's leaving. */
#pragma once

#include "commands/session.h"

struct collector;

/* Opens the experiment, with progress, and runs the screen on the open terminal.
 * `collector` is the one recording it, or NULL. */
bool event_loop_run(const struct session_plan *plan, struct collector *collector,
                    struct error *error);
