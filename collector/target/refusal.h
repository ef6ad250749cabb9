/* Why this machine will not let us look at a process, and what would change that. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

enum refused { REFUSED_PERF_EVENT, REFUSED_PTRACE };

/* Sets "cannot attach to PID: CAUSE; REMEDY" for a call that failed with `code`. Returns false. */
bool refusal_explain(pid_t pid, enum refused what, int code, struct error *error);
