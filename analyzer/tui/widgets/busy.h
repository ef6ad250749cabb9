/* Progress on the last row during long work, which Esc, q or Ctrl-C interrupts.
 * Other keys are kept for afterwards. */
#pragma once

#include "base/progress.h"

struct busy {
    struct progress progress;
    int64_t next_ns;
    bool interrupted;
};

/* Work that is over within a moment shows nothing. */
struct busy busy_begin(void);
