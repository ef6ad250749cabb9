/* Under sudo, the experiment is written with the rights of the user who ran sudo. That makes it
 * theirs, and a link planted in it leads nowhere that they could not go themselves. */
#pragma once

#include <sys/types.h>

#include "base/array.h"

struct group_list {
    ARRAY_OF(gid_t);
};

/* A zeroed owner is whoever runs the collector. */
struct owner {
    uid_t uid;
    gid_t gid;
    struct group_list groups;
    struct group_list root_groups;
};

void owner_detect(struct owner *owner);
void owner_free(struct owner *owner);

/* Between these, the calling thread reaches files as the owner. They do not nest. */
void owner_enter(const struct owner *owner);
void owner_leave(const struct owner *owner);
