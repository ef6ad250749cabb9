/* The command line that stands for a whole recording. */
#pragma once

#include "cli/record_options.h"

/* The launched command, or that of the first process attached to. The caller frees it. */
char *command_text_of(const struct record_request *request);
