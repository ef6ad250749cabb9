/* What the shell's prompt and the screen's share of readline: completion and the history. */
#pragma once

#include "commands/session.h"

/* Names the application for .inputrc, installs completion from the session, and reads the history
 * file. Call it before readline is first used. It leaves the terminal and signals alone. */
void prompt_begin(struct session *session);
/* Adds a line to the history and to its file. */
void prompt_remember(const char *line);
void prompt_end(void);
