/* LeakSanitizer ends a program by tracing its threads from a helper task, and fails the program if
 * one of them already has a tracer. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Whether the process has the memory of AddressSanitizer or LeakSanitizer. */
bool leak_checker_is_in(pid_t pid);
/* Whether a new child of `parent` is that helper. */
bool leak_checker_is_helper(pid_t child, pid_t parent);
