/* The one way in which a path that a user gave becomes a profile. */
#pragma once

#include "profile/profile.h"

/* `path` is an experiment or a file that can be imported; NULL is the newest experiment here.
 * `program` is the binary that a mon.out or gmon.out is of, or NULL. */
struct profile *opening_open(const char *path, const char *program,
                             const struct profile_options *options, struct progress *progress,
                             struct error *error);
