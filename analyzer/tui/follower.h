/* Says when to look at the experiment again. While it is recorded that is by the clock; afterwards
 * only when its folder changes, so that an idle screen never wakes. */
#pragma once

#include "profile/profile.h"

struct follower {
    int watch_fd;   /* inotify, or -1 where changes cannot be watched for */
    int64_t due_ns; /* monotonic; INT64_MAX if nothing is expected */
};

struct follower follower_begin(const struct profile *profile);
void follower_end(struct follower *follower);

/* What to wait on besides `due_ns`, or -1. */
int follower_fd(const struct follower *follower);
/* Call when that descriptor is readable. */
void follower_notice(struct follower *follower);
/* Call before looking, and after. */
void follower_rearm(struct follower *follower);
void follower_schedule(struct follower *follower, const struct profile *profile);
