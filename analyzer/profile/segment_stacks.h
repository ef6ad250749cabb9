/* Inside this folder: the part of segment.h that finds the profile's ids for a block's stacks. */
#pragma once

#include "profile/segment.h"

/* The block's locations must have their ids already. */
void segment_stacks_add(struct segment *segment, struct profile *profile,
                        const struct block_records *records);
