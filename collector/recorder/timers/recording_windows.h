/* When recording was on. Rings stay on through a pause, so that nothing is missed at its end, and
 * their events are kept or discarded by time. Zeroed windows have always been on. */
#pragma once

#include <stdint.h>

#include "base/array.h"

struct recording_switch {
    int64_t time_ns;
    bool on;
};

struct recording_windows {
    ARRAY_OF(struct recording_switch); /* by time */
    bool began_off;
};

void recording_windows_switch(struct recording_windows *windows, bool on, int64_t time_ns);
bool recording_windows_hold(const struct recording_windows *windows, int64_t time_ns);
/* Whether recording was on at any time since `time_ns`. */
bool recording_windows_reach(const struct recording_windows *windows, int64_t time_ns);
