/* The function, file and line of a location that no binary describes, from what was recorded. */
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

/* A JavaScript function from Node's perf map has its place in its name, and is one function in all
 * tiers of the compiler. The frame's strings may lie in `scratch`. */
struct symbol_frame recorded_name_of(const struct profile_location *location,
                                     struct buffer *scratch);
