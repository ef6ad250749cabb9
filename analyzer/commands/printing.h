/* The front end of `report` and the shell: views and help on standard output, the rest on
 * standard error. */
#pragma once

#include "commands/session.h"

struct printing {
    struct session *session;
    const char *program;
    bool confirms; /* whether to say what a command did */
    bool has_printed;
    struct progress_line line; /* cleared before anything is printed */
};

/* Opens the session and becomes its front end; `printing` must stay where it is meanwhile. */
bool printing_open(struct printing *printing, const struct session_plan *plan, struct error *error);
