/* Runs the command whose time `er_label -- COMMAND` labels. */
#pragma once

#include "base/error.h"

/* Waits for the command and gives its status as a shell would. Whatever signal ends the command
 * leaves us alive to store its interval. Fails, with status 126 or 127, if it cannot be started. */
bool timed_command_run(char **words, int *status, struct error *error);
