/* The lines of /proc/PID/maps. */
#pragma once

#include "target/target.h"

/* Parses the line at `*text`, which it alters and the path then points into, and moves on to the
 * next. Skips malformed lines, and returns false at the end. */
bool maps_text_next(char **text, struct target_mapping *mapping, bool *executable);
