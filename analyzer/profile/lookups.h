/* Inside this folder: looks many addresses up, each binary's on a thread of its own. */
#pragma once

#include "base/array.h"
#include "symbols/symbolizer.h"

struct lookup {
    uint64_t address;
    uint32_t object;
    uint32_t location;
    uint32_t frame_count; /* 0 until it is looked up */
};

/* Lookups of one object, by ascending address. */
struct lookup_batch {
    struct binary *binary; /* with none, nothing is looked up */
    struct lookup *lookups;
    size_t count;
    ARRAY(struct symbol_frame) frames; /* of one lookup after another; the caller frees them */
};

/* False if `progress` interrupted it. */
bool lookups_run(struct lookup_batch *batches, size_t count, struct progress *progress);
