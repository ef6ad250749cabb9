/* Inside this folder: adds a segment's blocks to the profile, turning its ids into the profile's.
 * What a missing block defined is unknown, and whatever depends on it is marked or left out. */
#pragma once

#include "profile/loader.h"

/* In place of a location that stacks are to pass over. */
#define LOCATION_LEFT_OUT (NO_ID - 1)

struct id_list {
    ARRAY_OF(uint32_t);
};

struct lane_ids {
    uint32_t thread;
    uint32_t weight;
};

/* Zeroed but for the first two fields, it is ready. */
struct segment {
    uint32_t stream;
    int64_t offset_ns;               /* from the experiment's zero to the stream's */
    struct id_list ids[TABLE_COUNT]; /* NO_ID where unknown */
    struct id_list stack_locations;  /* the profile's location for each of the segment's stacks */
    ARRAY(struct lane_ids) lanes;
    struct id_list metrics; /* the profile's, for each of the block's */
    struct id_list threads; /* those that may be in some state */
    uint64_t unknown_ids;
    uint64_t stackless_samples;
    uint64_t nameless_events;
};

/* Forgets the ids, for the next segment. */
void segment_begin(struct segment *segment);
void segment_free(struct segment *segment);

/* A time of the stream, from the experiment's zero. */
int64_t segment_time_ns(const struct segment *segment, int64_t stream_ns);

/* False, with nothing added, if the block does not fit the segment or would bring the unknown ids
 * past `unknown_limit`. */
bool segment_add(struct segment *segment, struct profile *profile,
                 const struct block_records *records, uint64_t unknown_limit);
/* For a gap in the stream: from `time_ns` on, no thread's state is known. */
void segment_lose_states(struct segment *segment, struct profile *profile, int64_t time_ns);
